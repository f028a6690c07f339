import { concat, defer, EMPTY, ignoreElements, of, type Observable } from 'rxjs';
import type { Frame } from '../events/claude-event.js';
import type { HookEvent, HookInput, HookOutput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { checkPrivacy } from '../options/privacy.js';
import type { Host } from './host.js';
import { agentOf } from './request-signs.js';
import { STRUCTURED_OUTPUT } from '../options/structured-output-tool.js';
import { WEB_TOOLS, type BudgetReservations } from './spending.js';
import type { UserHooks } from './user-hooks.js';

export const GO_AHEAD_ID = 'go-ahead';

const GATES: readonly HookEvent[] = ['UserPromptSubmit', 'PreToolUse', 'PostToolBatch'];

/** With a budget, also these. A `Stop` hook can buy another request, and a summary or a web search is one too. */
const BUDGET_EVENTS: readonly HookEvent[] = [
  'Stop',
  'PreCompact',
  'PostCompact',
  'SessionStart',
  'PostToolUse',
  'PostToolUseFailure',
];

const MATCHERS: Partial<Record<HookEvent, string>> = {
  SessionStart: 'compact',
  PostToolUse: WEB_TOOLS.join('|'),
  PostToolUseFailure: WEB_TOOLS.join('|'),
};

/** Three weeks, in seconds. A run may wait long for its budget, and a timeout here would crash the CLI's session. */
export const GATE_TIMEOUT = 2_000_000;

export interface GoAheadContext {
  readonly host: Host;
  readonly spending: BudgetReservations;
  readonly userHooks: UserHooks;
  options(): Options;
}

/** The hook callbacks at which the CLI waits before each prompt, each tool call and each request after a tool. */
export class GoAhead {
  #hasToolFailed = false;

  constructor(private readonly context: GoAheadContext) {}

  /** The `hooks` of `initialize`. The caller's come first, so that they have been called when the go-ahead is. */
  registrations(): Partial<Record<HookEvent, object[]>> {
    const { registrations } = this.context.userHooks;
    const events: HookEvent[] = [...GATES, 'SubagentStart', 'SubagentStop'];
    if (this.context.spending.hasBudgets) events.push(...BUDGET_EVENTS);
    else if (registrations.Stop) events.push('Stop');
    const entries = events.map((event) => {
      const onFailure = GATES.includes(event) ? 'block' : undefined;
      const matcher = MATCHERS[event];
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

  /**
   * Completes when all that must come before this go-ahead has happened, and errors if it may not be given. Just before
   * it completes it may emit one answer, to give in place of `{}`.
   */
  conditions$(input: HookInput): Observable<HookOutput> {
    const { host, spending, userHooks } = this.context;
    const agent = agentOf(input);
    const nextTask$ = host.nextTask$.pipe(ignoreElements());
    // A hook may start a run on the same budget, so nothing is reserved until the hooks are done.
    const hooksDone$ = concat(nextTask$, userHooks.finished$(input));
    const admission$ = concat(hooksDone$, spending.admit$(input));
    const ifSentBack$ = defer(() => {
      const isSentBack = userHooks.takeSentBack(input) || (!input.agent_id && spending.isSentBack);
      return isSentBack ? concat(spending.settle$(agent), admission$) : spending.admitForSettingsHooks$(input);
    });
    switch (input.hook_event_name) {
      case 'PreToolUse':
        spending.onToolStart(input);
        return concat(
          nextTask$,
          spending.hasBudgets && WEB_TOOLS.includes(input.tool_name)
            ? concat(userHooks.finished$(input), spending.admitWebCall$(input))
            : EMPTY,
          defer(() => of(checkPrivacy(input, this.context.options()) ?? {})),
        );
      case 'PostToolUse':
      case 'PostToolUseFailure':
        return spending.settleWebCall$(input.tool_use_id);
      case 'PostToolBatch':
        if (this.#endsTurn(input)) return EMPTY;
        return concat(spending.settle$(agent), admission$);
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
}
