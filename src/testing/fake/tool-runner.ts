import { asyncScheduler, catchError, concat, concatMap, defer, EMPTY, map, of, tap, type Observable } from 'rxjs';
import { messageOf } from '../../errors/claude-error.js';
import { deny } from '../../events/decisions.js';
import type { PermissionDecision, PermissionRequest } from '../../events/permissions.js';
import type { ToolResultBlock, ToolUseBlock } from '../../events/schemas/content.js';
import type { UserEvent } from '../../events/schemas/messages.js';
import type { PermissionDenial, ResultEvent } from '../../events/schemas/result.js';
import type { HookEvent, HookOutput, HookToolCall } from '../../options/hooks.js';
import { build } from '../builders/index.js';
import type { Cli } from './cli.js';
import { objection } from './link.js';
import type { FakeRun, FakeToolRun } from './log.js';

interface Call {
  readonly id: string;
  readonly name: string;
  /** For a subagent's call, the call that started the subagent. */
  readonly parentId: string | undefined;
  input: Record<string, unknown>;
  run?: FakeToolRun;
  /** Whether a hook has changed its input. */
  isChanged?: boolean;
  wasAsked?: boolean;
  wasDenied?: boolean;
  result?: ToolResultBlock;
}

/** Emits the `result` if the turn ends here, and completes when the script may go on. */
export type Step = Observable<ResultEvent>;

export const agentOf = (parentId: string | undefined): object =>
  parentId ? { agent_id: parentId, agent_type: 'general-purpose' } : {};

const toHookCall = ({ id, name, input }: Call): HookToolCall => ({
  tool_name: name,
  tool_input: input,
  tool_use_id: id,
});

const stoppedByHook = (): Step => of(build.result({ terminal_reason: 'hook_stopped' }));

/** Takes the tool calls of one turn through the hooks, the approvals and the host's tools, as the CLI does. */
export class ToolRunner {
  readonly denials: PermissionDenial[] = [];
  readonly #calls = new Map<string, Call>();
  /** The calls of each agent since its last request. */
  readonly #batches = new Map<string | undefined, Call[]>();

  /** `onRequest` is told when the main agent goes back to the model. */
  constructor(
    private readonly cli: Cli,
    private readonly run: FakeRun,
    private readonly onRequest: () => void,
  ) {}

  /** Whether the main agent is waiting for a tool. */
  get isBusy(): boolean {
    return this.#batches.has(undefined);
  }

  knows(id: string): boolean {
    return this.#calls.has(id);
  }

  wasDenied(id: string): boolean {
    return this.#calls.get(id)?.wasDenied ?? false;
  }

  call$({ id, name, input }: ToolUseBlock, parentId: string | undefined): Step {
    const call: Call = { id, name, input, parentId };
    this.#calls.set(id, call);
    this.#batches.set(parentId, [...(this.#batches.get(parentId) ?? []), call]);
    return this.#hooks$('PreToolUse', call).pipe(
      concatMap((answers) => {
        if (answers.some((answer) => answer.continue === false)) return stoppedByHook();
        const verdicts = answers.map((answer) => answer.hookSpecificOutput ?? {});
        const denial = verdicts.find(({ permissionDecision }) => permissionDecision === 'deny');
        const refusal = denial ? (denial.permissionDecisionReason ?? 'A hook denied the call.') : objection(answers);
        if (refusal !== undefined) return this.#refuse$(call, refusal);
        call.input = verdicts.findLast(({ updatedInput }) => updatedInput)?.updatedInput ?? input;
        call.isChanged = call.input !== input;
        const mustAsk =
          verdicts.some(({ permissionDecision }) => permissionDecision === 'ask') ||
          this.cli.link.setUp.settings?.permissions?.ask?.includes('*');
        return mustAsk ? this.ask$(build.permissionRequest(name, input, { toolUseId: id })) : this.#start$(call);
      }),
    );
  }

  ask$(request: PermissionRequest): Step {
    const call = this.#calls.get(request.toolUseId);
    if (!call || call.wasAsked || call.result) return EMPTY;
    call.wasAsked = true;
    // The CLI asks about the input as it will run, with its paths made whole.
    if (!call.isChanged && Object.keys(request.input).length > 0) call.input = request.input;
    // Only now does the script show that the call has not started.
    this.run.tools = this.run.tools.filter((each) => each !== call.run);
    return this.#decision$(call, request).pipe(
      concatMap((decision) => {
        this.run.answers.push({ toolName: call.name, decision, at: asyncScheduler.now() });
        if (decision.behavior === 'deny') return this.#refuse$(call, decision.message, decision.interrupt);
        call.input = decision.updatedInput ?? call.input;
        return this.#start$(call);
      }),
    );
  }

  /** Passes on a frame of tool results, but none for a call that was denied or that the host has answered. */
  results$(frame: UserEvent, blocks: readonly ToolResultBlock[]): Step {
    const fresh = blocks.filter(({ tool_use_id }) => !this.#calls.get(tool_use_id)?.result);
    if (fresh.length === 0) return EMPTY;
    const hooks = fresh.flatMap((result) => {
      const call = this.#calls.get(result.tool_use_id);
      if (call) call.result = result;
      if (!call || call.wasDenied) return [];
      const answers$ = result.is_error
        ? this.#hooks$('PostToolUseFailure', call, { error: result.content })
        : this.#hooks$('PostToolUse', call, { tool_response: frame.tool_use_result ?? result.content });
      return answers$.pipe(concatMap((answers) => (answers.some((a) => a.continue === false) ? stoppedByHook() : [])));
    });
    const deliver$ = defer(() => {
      this.cli.emit(fresh.length === blocks.length ? frame : { ...frame, message: { content: fresh } });
      return this.#endBatch$(frame.parent_tool_use_id ?? undefined);
    });
    return concat(...hooks, deliver$);
  }

  #decision$(call: Call, request: PermissionRequest): Observable<PermissionDecision> {
    const answer$ = this.cli.link.ask$<PermissionDecision>({
      subtype: 'can_use_tool',
      ...{ tool_name: call.name, input: call.input, tool_use_id: call.id, agent_id: call.parentId },
      ...{ permission_suggestions: request.suggestions, blocked_path: request.blockedPath },
      ...{ decision_reason: request.reason, title: request.title, display_name: request.displayName },
      description: request.description,
    });
    const announce = (state: string): void => this.cli.emit(build.system('session_state_changed', { state }));
    const asked$ = answer$.pipe(
      tap({
        subscribe: () => announce('requires_action'),
        next: () => announce('running'),
        unsubscribe: () => announce('running'),
      }),
    );
    return this.#hooks$('PermissionRequest', call).pipe(
      map((answers) => answers.find((answer) => answer.hookSpecificOutput?.decision)?.hookSpecificOutput?.decision),
      concatMap((decided) => (decided ? of(decided as PermissionDecision) : asked$)),
      catchError((error: unknown) => of(deny(messageOf(error)))),
    );
  }

  #start$(call: Call): Step {
    call.run = { name: call.name, input: call.input, at: asyncScheduler.now() };
    this.run.tools.push(call.run);
    return this.cli.link
      .callTool$(call.name, call.input, call.id)
      .pipe(concatMap(({ content, isError = false }) => this.#answer$(call, content, isError)));
  }

  #refuse$(call: Call, reason: string, endsTurn = false): Step {
    call.wasDenied = true;
    this.denials.push(toHookCall(call));
    if (!endsTurn) return this.#answer$(call, reason, true);
    this.cli.emit(build.toolResult(call.id, reason, { isError: true }));
    return of(build.interruptedResult({ terminal_reason: 'aborted_tools' }));
  }

  #answer$({ id, parentId }: Call, content: ToolResultBlock['content'], is_error: boolean): Step {
    const block: ToolResultBlock = { type: 'tool_result', tool_use_id: id, content, is_error };
    const frame: UserEvent = { type: 'user', message: { content: [block] }, parent_tool_use_id: parentId ?? null };
    return this.results$(frame, [block]);
  }

  #endBatch$(parentId: string | undefined): Step {
    const batch = this.#batches.get(parentId);
    if (!batch?.every(({ result }) => result)) return EMPTY;
    this.#batches.delete(parentId);
    const tool_calls = batch.map((call) => ({ ...toHookCall(call), tool_response: call.result?.content }));
    return this.cli.hooks$('PostToolBatch', { tool_calls, ...agentOf(parentId) }).pipe(
      concatMap((answers) => {
        if (objection(answers) !== undefined) return stoppedByHook();
        if (!parentId) this.onRequest();
        return EMPTY;
      }),
    );
  }

  #hooks$(event: HookEvent, call: Call, fields?: object): Observable<HookOutput[]> {
    return this.cli.hooks$(event, { ...toHookCall(call), ...agentOf(call.parentId), ...fields });
  }
}
