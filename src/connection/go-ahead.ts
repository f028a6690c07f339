import { concat, defer, EMPTY, map, of, switchMap, type Observable } from 'rxjs';
import type { Frame } from '../events/claude-event.js';
import { toolResultsIn } from '../events/tool-results.js';
import type { Plan } from '../options/early-launch.js';
import type { HookEvent, HookInput, HookOutput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { checkPrivacy } from '../options/privacy.js';
import type { Host } from './host.js';
import { RAN_INPUT_ID, ranInputEvents } from './ran-input.js';
import { agentOf } from './request-signs.js';
import { STRUCTURED_OUTPUT } from '../options/structured-output-tool.js';
import { WEB_TOOLS, type BudgetReservations } from './spending.js';
import { GATE_TIMEOUT, type UserHooks } from './user-hooks.js';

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
  registrations(plan: Plan): Partial<Record<HookEvent, object[]>> {
    const { userHooks, spending } = this.context;
    const all = { ...userHooks.registrations };
    const add = (event: HookEvent, entry: object): unknown => (all[event] = [...(all[event] ?? []), entry]);
    const events: HookEvent[] = [...GATES, 'SubagentStart', 'SubagentStop'];
    if (spending.hasBudgets) events.push(...BUDGET_EVENTS);
    else if (all.Stop) events.push('Stop');
    for (const event of ranInputEvents(plan)) add(event, { hookCallbackIds: [RAN_INPUT_ID] });
    for (const event of events) {
      const onFailure = GATES.includes(event) ? 'block' : undefined;
      add(event, { matcher: MATCHERS[event], hookCallbackIds: [GO_AHEAD_ID], timeout: GATE_TIMEOUT, onFailure });
    }
    return all;
  }

  observe(frame: Frame): void {
    if (frame.type !== 'user' || frame.parent_tool_use_id) return;
    this.#hasToolFailed ||= toolResultsIn(frame).some(({ is_error }) => is_error);
  }

  /**
   * Completes when all that must come before this go-ahead has happened, and errors if it may not be given. Just before
   * it completes it may emit one answer, to give in place of `{}`.
   */
  conditions$(input: HookInput): Observable<HookOutput> {
    const { spending, userHooks } = this.context;
    const agent = agentOf(input);
    switch (input.hook_event_name) {
      case 'PreToolUse':
        return this.#call$(input);
      case 'PostToolUse':
      case 'PostToolUseFailure':
        return spending.settleWebCall$(input.tool_use_id);
      case 'PostToolBatch':
        return this.#endsTurn(input) ? EMPTY : concat(spending.settle$(agent), this.#admission$(input));
      case 'Stop':
        return concat(spending.standAside$(agent), this.#ifSentBack$(input));
      case 'SubagentStop':
        // One with no type wrote a summary, which is settled at the gates of its own agent.
        return input.agent_type
          ? concat(spending.settle$(agent), this.#ifSentBack$(input))
          : this.#afterHooks$(input, () => EMPTY);
      case 'SessionStart':
        return spending.standAside$(agent);
      case 'PostCompact':
        return concat(spending.standAside$(agent), input.trigger === 'auto' ? this.#admission$(input) : EMPTY);
      default:
        // It is left over if the last turn was stopped just then.
        userHooks.takeSentBack(input);
        return concat(spending.standAside$(agent), this.#admission$(input));
    }
  }

  #call$(call: HookInput<'PreToolUse'>): Observable<HookOutput> {
    const { host, spending } = this.context;
    const verdict = (): HookOutput => checkPrivacy(call, this.context.options()) ?? {};
    spending.onToolStart(call);
    if (!spending.hasBudgets || !WEB_TOOLS.includes(call.tool_name)) return host.nextTask$.pipe(map(verdict));
    return this.#afterHooks$(call, () =>
      concat(
        spending.admitWebCall$(call),
        defer(() => of(verdict())),
      ),
    );
  }

  /** A hook may start a run on the same budget, so nothing is reserved until the hooks are done. */
  #afterHooks$<T>(input: HookInput, then: () => Observable<T>): Observable<T> {
    const { host, userHooks } = this.context;
    return host.nextTask$.pipe(
      switchMap(() => userHooks.finished$(input)),
      switchMap(then),
    );
  }

  #admission$(input: HookInput): Observable<never> {
    return this.#afterHooks$(input, () => this.context.spending.admit$(input));
  }

  #ifSentBack$(input: HookInput): Observable<HookOutput> {
    const { spending, userHooks } = this.context;
    return this.#afterHooks$(input, () => {
      const isSentBack = userHooks.takeSentBack(input) || (!input.agent_id && spending.isSentBack);
      return isSentBack
        ? concat(spending.settle$(agentOf(input)), this.#admission$(input))
        : spending.admitForSettingsHooks$(input);
    });
  }

  /** Accepted structured output is the answer, and no request follows it. */
  #endsTurn({ agent_id, tool_calls }: HookInput<'PostToolBatch'>): boolean {
    if (agent_id) return false;
    const hasFailed = this.#hasToolFailed;
    this.#hasToolFailed = false;
    return !hasFailed && tool_calls.length > 0 && tool_calls.every(({ tool_name }) => tool_name === STRUCTURED_OUTPUT);
  }
}
