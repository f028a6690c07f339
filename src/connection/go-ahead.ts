import { catchError, concat, defaultIfEmpty, defer, EMPTY, first, ignoreElements, last, of, repeat } from 'rxjs';
import { switchMap, tap, timer, type Observable } from 'rxjs';
import type { Frame } from '../events/claude-event.js';
import type { HookEvent, HookInput, HookOutput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { checkPrivacy } from '../options/privacy.js';
import type { Host } from './host.js';
import { agentOf } from './request-signs.js';
import { inOrder } from './scheduling.js';
import { STRUCTURED_OUTPUT, type BudgetReservations } from './spending.js';
import type { UserHooks } from './user-hooks.js';

export const GO_AHEAD_ID = 'go-ahead';

const GATES: readonly HookEvent[] = ['UserPromptSubmit', 'PreToolUse', 'PostToolBatch'];

/** Three weeks, in seconds. A run may wait long for its budget, and a timeout here would crash the CLI's session. */
export const GATE_TIMEOUT = 2_000_000;

/** How often the transcript is looked at: for about three seconds. */
const POLLS = { count: 60, delay: (count: number) => timer(Math.min(2 * count, 100)) };

const STOPPED = 'The host stopped this turn.';

export interface GoAheadContext {
  readonly host: Host;
  readonly spending: BudgetReservations;
  readonly userHooks: UserHooks;
  options(): Options;
  /** While the work is being stopped, this completes once the CLI has taken the interrupt. */
  stopping(): Observable<never> | undefined;
  /** Whether a crash may be followed by a resume, which must find the results of all tools that ran. */
  mayResume(): boolean;
  /** Counts a call that is about to run, or gives the reason why it may not. */
  admitTool(call: HookInput<'PreToolUse'>): string | undefined;
  onFault(error: unknown): void;
}

const denial = (permissionDecisionReason: string): HookOutput => ({
  hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'deny', permissionDecisionReason },
});

function refusal({ hook_event_name }: HookInput): HookOutput {
  if (hook_event_name === 'UserPromptSubmit') return { decision: 'block', reason: STOPPED };
  return { continue: false, stopReason: STOPPED, ...(hook_event_name === 'PreToolUse' && denial(STOPPED)) };
}

/** The hook callbacks at which the CLI waits before each prompt, each tool call and each request after a tool. */
export class GoAhead {
  #hasToolFailed = false;
  #isTranscriptInReach = true;

  constructor(private readonly context: GoAheadContext) {}

  /** The `hooks` of `initialize`. The caller's come first, so that they have been called when the go-ahead is. */
  registrations(): Partial<Record<HookEvent, object[]>> {
    const { registrations } = this.context.userHooks;
    const events: HookEvent[] = [...GATES, 'SubagentStart', 'SubagentStop'];
    // A `Stop` hook can buy another request, and a summary is one too.
    if (this.context.spending.hasBudgets) events.push('Stop', 'PreCompact', 'PostCompact', 'SessionStart');
    else if (registrations.Stop) events.push('Stop');
    const entries = events.map((event) => {
      const onFailure = GATES.includes(event) ? 'block' : undefined;
      const matcher = event === 'SessionStart' ? 'compact' : undefined;
      return [
        event,
        [
          ...(registrations[event] ?? []),
          { matcher, hookCallbackIds: [GO_AHEAD_ID], timeout: GATE_TIMEOUT, onFailure },
        ],
      ];
    });
    return { ...registrations, ...(Object.fromEntries(entries) as object) };
  }

  observe(frame: Frame): void {
    if (frame.type !== 'user' || frame.parent_tool_use_id || typeof frame.message.content === 'string') return;
    this.#hasToolFailed ||= frame.message.content.some((block) => block.type === 'tool_result' && block.is_error);
  }

  answer$(input: HookInput): Observable<HookOutput> {
    const conditions$ = defer(() => (this.context.stopping() ? EMPTY : this.conditions$(input))).pipe(
      inOrder(),
      catchError((error: unknown) => (this.context.onFault(error), EMPTY)),
    );
    // `inOrder` puts the decision behind whatever a subscriber did on seeing the events that came before it.
    return conditions$.pipe(
      defaultIfEmpty<HookOutput, HookOutput>({}),
      inOrder(),
      last(),
      switchMap((output) => {
        const stopping$ = this.context.stopping();
        if (stopping$) return concat(stopping$, of(refusal(input)));
        const reason = input.hook_event_name === 'PreToolUse' ? this.context.admitTool(input) : undefined;
        if (reason !== undefined) return of(denial(reason));
        return of((input.hook_event_name === 'PreToolUse' && checkPrivacy(input, this.context.options())) || output);
      }),
    );
  }

  /**
   * Completes when all that must come before this go-ahead has happened, and errors if it may not be given. Just before
   * it completes it may emit one answer, to give in place of `{}`.
   */
  conditions$(input: HookInput): Observable<HookOutput> {
    const { host, spending, userHooks } = this.context;
    const agent = agentOf(input);
    const nextTask$ = host.nextTask$.pipe(ignoreElements());
    // A hook may start a run on the same budget, so nothing is reserved until the hooks are done.
    const hooksDone$ = concat(nextTask$, userHooks.finished$(input)).pipe(inOrder());
    const admission$ = concat(hooksDone$, spending.admit$(input));
    const ifSentBack$ = defer(() => {
      const isSentBack = userHooks.takeSentBack(input) || (!input.agent_id && spending.isSentBack);
      return isSentBack ? concat(spending.settle$(agent), admission$) : spending.admitForSettingsHooks$(input);
    });
    switch (input.hook_event_name) {
      case 'PreToolUse':
        spending.onToolStart(input);
        return nextTask$;
      case 'PostToolBatch':
        if (this.#endsTurn(input)) return EMPTY;
        return concat(spending.settle$(agent), this.#transcriptWritten$(input), admission$);
      case 'Stop':
        return concat(spending.standAside$(agent), hooksDone$, ifSentBack$);
      case 'SubagentStop':
        // One with no type wrote a summary, which is settled at the gates of its own agent.
        return input.agent_type ? concat(spending.settle$(agent), hooksDone$, ifSentBack$) : hooksDone$;
      case 'SessionStart':
        return spending.standAside$(agent);
      case 'PostCompact':
        return concat(spending.standAside$(agent), input.trigger === 'auto' ? admission$ : EMPTY);
      default:
        // It is left over if the last turn was stopped just then.
        userHooks.takeSentBack(input);
        return concat(spending.standAside$(agent), admission$);
    }
  }

  /** Accepted structured output is the answer, and no request follows it. */
  #endsTurn({ agent_id, tool_calls }: HookInput<'PostToolBatch'>): boolean {
    if (agent_id) return false;
    const hasFailed = this.#hasToolFailed;
    this.#hasToolFailed = false;
    return !hasFailed && tool_calls.length > 0 && tool_calls.every(({ tool_name }) => tool_name === STRUCTURED_OUTPUT);
  }

  /** The transcript lags behind stdout. Were the CLI killed in between, a resume would repeat the step. */
  #transcriptWritten$({ agent_id, transcript_path, tool_calls }: HookInput<'PostToolBatch'>): Observable<never> {
    if (agent_id || !this.#isTranscriptInReach || !this.context.mayResume()) return EMPTY;
    const ids = tool_calls.map(({ tool_use_id }) => tool_use_id);
    return defer(() => this.context.host.transcripts.hasToolResults(transcript_path, ids)).pipe(
      repeat(POLLS),
      first(Boolean, false),

      // It is on another machine. A retry after a crash will then refuse to go on.
      tap((isWritten) => (this.#isTranscriptInReach = isWritten)),
      ignoreElements(),
      inOrder(),
    );
  }
}
