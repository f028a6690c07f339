import { asyncScheduler, catchError, concat, concatMap, defer, EMPTY, map, of, take, tap, type Observable } from 'rxjs';
import {
  deny,
  type HookEvent,
  type HookOutput,
  type HookToolCall,
  type PermissionDecision,
  type PermissionDenial,
  type PermissionRequest,
  type ResultEvent,
  type ToolResultBlock,
  type ToolUseBlock,
  type UserEvent,
} from '../../index.js';
import { messageOf, NOTE_MARK } from '../../internal.js';
import { build } from '../builders/index.js';
import type { Cli } from './cli.js';
import { objection } from './client-requests.js';
import type { FakeRun, FakeToolRun } from './log.js';
import type { Playback } from './playback.js';

interface Call {
  readonly id: string;
  readonly name: string;
  /** For a subagent's call, the call that started the subagent. */
  readonly parentId: string | undefined;
  /** As the model wrote it. */
  readonly block: ToolUseBlock;
  input: Record<string, unknown>;
  run?: FakeToolRun;
  /** Whether a hook has changed its input. */
  isChanged?: boolean;
  request?: PermissionRequest;
  /** Set on one that the CLI has taken up after it was deferred. */
  isTakenUp?: boolean;
  /** Set on one that waits for the turn to be resumed. */
  isPostponed?: boolean;
  wasDenied?: boolean;
  result?: ToolResultBlock;
}

/** Emits the `result` if the turn ends here, and completes when the script may go on. */
export type Step = Observable<ResultEvent>;

const toHookCall = ({ id, name, input }: Call): HookToolCall => ({
  tool_name: name,
  tool_input: input,
  tool_use_id: id,
});

/** Takes the tool calls of one run through the hooks, the approvals and the host's tools, as the CLI does. */
export class ToolRunner {
  readonly denials: PermissionDenial[] = [];
  readonly #calls = new Map<string, Call>();
  /** The calls of each agent since its last request. */
  readonly #batches = new Map<string | undefined, Call[]>();

  readonly #run: FakeRun;

  /** `request$` takes the main agent back to the model. */
  constructor(
    private readonly cli: Cli,
    private readonly playback: Playback,
    private readonly request$: (isAfterDeferredCall: boolean) => Step,
  ) {
    this.#run = playback.run;
  }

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

  /** Whether a call still lacks its result. */
  isOpen(id: string): boolean {
    return this.knows(id) && !this.#calls.get(id)?.result;
  }

  /** What a hook is told of the subagent that a call has started. */
  agentOf(parentId: string | undefined): { agent_id?: string; agent_type?: string } {
    return parentId ? { agent_id: this.cli.tasks.ofCall(parentId)?.id ?? parentId, agent_type: 'general-purpose' } : {};
  }

  /** Should the run be resumed, the model repeats each open call that has not started, and none that has. */
  abandon(): void {
    for (const call of [...this.#batches.values()].flat()) {
      if (call.result || call.isPostponed) continue;
      if (call.run) this.playback.drop(call.id);
      else this.#postpone(call);
    }
  }

  takeUp$(block: ToolUseBlock): Step {
    return this.call$(block, undefined, true);
  }

  endAsDeferred$(): Step {
    const reason = 'tool_deferred';
    return of({
      ...build.result({ stop_reason: reason, terminal_reason: reason }),
      deferred_tool_use: this.playback.deferred,
    });
  }

  call$(block: ToolUseBlock, parentId: string | undefined, isTakenUp = false): Step {
    const { id, name, input } = block;
    const call: Call = { id, name, input, block, parentId, isTakenUp };
    this.#calls.set(id, call);
    this.#batches.set(parentId, [...(this.#batches.get(parentId) ?? []), call]);
    return this.#hooks$('PreToolUse', call).pipe(
      concatMap((answers) => {
        if (answers.some((answer) => answer.continue === false)) return this.#stop$(parentId);
        const verdicts = answers.map((answer) => answer.hookSpecificOutput ?? {});
        const denial = verdicts.find(({ permissionDecision }) => permissionDecision === 'deny');
        const refusal = denial ? (denial.permissionDecisionReason ?? 'A hook denied the call.') : objection(answers);
        if (refusal !== undefined) return this.#refuse$(call, refusal);
        if (verdicts.some(({ permissionDecision }) => permissionDecision === 'defer')) {
          this.#postpone(call, true);
          return this.#endBatch$(parentId);
        }
        call.input = verdicts.findLast(({ updatedInput }) => updatedInput)?.updatedInput ?? input;
        call.isChanged = call.input !== input;
        const mustAsk =
          verdicts.some(({ permissionDecision }) => permissionDecision === 'ask') ||
          this.cli.client.setUp.settings?.permissions?.ask?.includes('*');
        if (mustAsk) return this.ask$(build.permissionRequest(name, input, { toolUseId: id }));
        return this.playback.asksAbout(id) ? EMPTY : this.#start$(call);
      }),
    );
  }

  ask$(request: PermissionRequest): Step {
    const call = this.#calls.get(request.toolUseId);
    if (!call || call.request || call.result) return EMPTY;
    call.request = request;
    // The CLI asks about the input as it will run, with its paths made whole.
    if (!call.isChanged && Object.keys(request.input).length > 0) call.input = request.input;
    // Only now does the script show that the call has not started.
    this.#run.tools = this.#run.tools.filter((each) => each !== call.run);
    delete call.run;
    return this.#decision$(call, request).pipe(
      concatMap((decision) => {
        const isAnswer = decision.behavior === 'allow' || !decision.message.startsWith(NOTE_MARK);
        if (isAnswer) this.#run.answers.push({ toolName: call.name, decision, at: asyncScheduler.now() });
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
      return answers$.pipe(
        concatMap((answers) => (answers.some((a) => a.continue === false) ? this.#stop$(call.parentId) : [])),
      );
    });
    const deliver$ = defer(() => {
      this.cli.emit(fresh.length === blocks.length ? frame : { ...frame, message: { content: fresh } });
      return this.#endBatch$(frame.parent_tool_use_id ?? undefined);
    });
    return concat(...hooks, deliver$).pipe(take(1));
  }

  #decision$(call: Call, request: PermissionRequest): Observable<PermissionDecision> {
    const answer$ = this.cli.client.ask$<PermissionDecision>({
      subtype: 'can_use_tool',
      ...{
        tool_name: call.name,
        input: call.input,
        tool_use_id: call.id,
        agent_id: this.agentOf(call.parentId).agent_id,
      },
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
    this.#run.tools.push(call.run);
    return this.cli.client
      .callTool$(call.name, call.input, call.id)
      .pipe(concatMap(({ content, isError = false }) => this.#answer$(call, content, isError)));
  }

  #refuse$(call: Call, reason: string, endsTurn = false): Step {
    call.wasDenied = true;
    // With such a note the client puts a call off, for the model to repeat.
    if (reason.startsWith(NOTE_MARK)) this.#postpone(call);
    else this.denials.push(toHookCall(call));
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
    if (!batch?.every(({ result, isPostponed }) => result ?? isPostponed)) return EMPTY;
    this.#batches.delete(parentId);
    if (!parentId && this.playback.deferred) return this.endAsDeferred$();
    if (batch.some(({ isTakenUp }) => isTakenUp)) return this.request$(true);
    const tool_calls = batch.map((call) => ({ ...toHookCall(call), tool_response: call.result?.content }));
    return this.cli.hooks$('PostToolBatch', { tool_calls, ...this.agentOf(parentId) }).pipe(
      concatMap((answers) => {
        if (objection(answers) !== undefined) return this.#stop$(parentId);
        return parentId ? EMPTY : this.request$(false);
      }),
    );
  }

  #postpone(call: Call, isDeferred = false): void {
    call.isPostponed = true;
    this.playback.postpone({ call: call.block, request: call.request, isDeferred });
  }

  /** A hook has stopped an agent. For one in the background, that ends only its task. */
  #stop$(parentId: string | undefined): Step {
    const task = parentId === undefined ? undefined : this.cli.tasks.ofCall(parentId);
    if (!task) return of(build.result({ terminal_reason: 'hook_stopped' }));
    this.cli.tasks.end(task.id, { status: 'completed' });
    return EMPTY;
  }

  #hooks$(event: HookEvent, call: Call, fields?: object): Observable<HookOutput[]> {
    return this.cli.hooks$(event, { ...toHookCall(call), ...this.agentOf(call.parentId), ...fields });
  }
}
