import {
  catchError,
  concat,
  defer,
  EMPTY,
  endWith,
  filter,
  first,
  forkJoin,
  map,
  Observable,
  of,
  repeat,
  shareReplay,
  Subject,
  Subscription,
  switchMap,
  takeUntil,
  tap,
  timer,
} from 'rxjs';
import { admitAll, budgetSpent, firstSpent, withParents } from '../budget/admit-all.js';
import type { Budget, BudgetClaim } from '../budget/budget.js';
import { toClaudeError } from '../errors/claude-error.js';
import type { CostEvent, Frame } from '../events/claude-event.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { toolResultsIn } from '../events/tool-results.js';
import type { HookInput, HookOutput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { STRUCTURED_OUTPUT } from '../options/structured-output-tool.js';
import type { ReplyTo } from './control-requests.js';
import { CostMeter, type Booked, type CostMeterContext } from './cost-meter.js';
import {
  atGate,
  atToolCall,
  atWebCall,
  maxUsdOf,
  modelOf,
  NO_FORECAST,
  observeForecast,
  without,
  withPrompt,
  withResult,
  withSummary,
} from './forecast.js';
import { RateLimitGate } from './rate-limit-gate.js';
import type { RateLimits } from './rate-limits.js';
import { agentOf, MAIN, observeMain, SENT, startsFork, subagentGoingOn } from './request-signs.js';
import type { UserMessage } from './user-message.js';

/** How often a response whose end cannot be seen is asked after: for about ten seconds. */
const POLLS = { count: 15, delay: (count: number) => timer(Math.min(10 * 2 ** count, 1000)) };

/** The tools that make a model request of their own. */
export const WEB_TOOLS = ['WebSearch', 'WebFetch'];

export interface SpendingContext extends CostMeterContext {
  readonly rateLimits: RateLimits;
  /** The options as they are now. */
  readonly options: () => Options;
}

/** The room that one agent holds, or waits for, in the budgets. An agent makes one request at a time. */
interface Reservation {
  readonly hold: Subscription;
  readonly maxUsd: number;
  isAdmitted: boolean;
  /** What the process had spent when it was admitted. Unset where a rise could be another agent's. */
  bookedUsd?: number | undefined;
}

const run$ = (task: () => void): Observable<never> =>
  defer(() => {
    task();
    return EMPTY;
  });

/**
 * All that one process has to do with money. It follows each model request from its admission, by the client's rate
 * limits and the budgets, until its cost is booked.
 */
export class BudgetReservations {
  readonly #budgets: readonly Budget[];
  readonly #meter: CostMeter;
  readonly #rateLimit: RateLimitGate;
  readonly #reservations = new Map<string, Reservation>();
  /** The id of each tool call that has ended, and of each agent whose turn has. */
  readonly #ended$ = new Subject<string>();
  readonly #tell$ = run$(() => this.#meter.tell());
  readonly #refuseIfSpent$ = run$(() => {
    const spent = firstSpent(this.#budgets);
    if (spent) throw budgetSpent(spent);
  });
  #forecast = NO_FORECAST;
  #main = SENT;

  constructor(private readonly context: SpendingContext) {
    this.#budgets = withParents([context.options().budget ?? []].flat());
    this.#meter = new CostMeter(context, this.#budgets);
    this.#rateLimit = new RateLimitGate(context.rateLimits, context.options, (agent) => this.#modelOf(agent));
  }

  get hasBudgets(): boolean {
    return this.#budgets.length > 0;
  }

  get bookedAtStart(): Booked {
    return this.#meter.start;
  }

  // For the connection

  /** Takes the reply to `initialize`. For a resumed conversation, it completes once what was spent before is known. */
  start$({ account, models = [], agents = [] }: ReplyTo<'initialize'>, booked?: Booked): Observable<never> {
    const { resume, fromPr, continue: continues } = this.context.options();
    this.#meter.useAccount(account);
    this.#forecast = { ...this.#forecast, catalog: { models, agents } };
    return (resume ?? fromPr ?? continues) ? this.#meter.baseline$(this.#modelOf(MAIN), booked) : EMPTY;
  }

  /** Reports what a host that died had left unbooked. */
  onReady(): void {
    this.#meter.tell();
  }

  /** The gate of a prompt shows only its text, and a document costs far more. */
  onSend(message: UserMessage): void {
    if (this.hasBudgets) this.#forecast = withPrompt(this.#forecast, message);
  }

  /** Takes each frame but content deltas and results, after the subscribers have had it. */
  observe(frame: Frame): void {
    if (frame.session_id) this.#meter.sessionId = frame.session_id;
    this.#forecast = observeForecast(this.#forecast, frame);
    this.#main = observeMain(this.#main, frame);
    this.#rateLimit.observe(frame);
    const subagent = subagentGoingOn(frame);
    if (subagent) {
      this.#onUngatedRequest(subagent);
    } else if (frame.type === 'stream_event' && frame.event.type === 'message_stop') {
      if (frame.abandoned_blocks) this.#onUngatedRequest(MAIN);
      else this.#onResponseEnd();
    } else if (frame.type === 'user') {
      for (const { tool_use_id } of toolResultsIn(frame)) this.#onToolEnd(tool_use_id);
    } else if (frame.type === 'conversation_reset') {
      this.#meter.reset();
    } else if (frame.type === 'system' && frame.subtype === 'status' && frame.status === 'requesting') {
      if (this.#main.stage !== 'sent') this.#onUngatedRequest(MAIN);
    } else if (frame.type === 'system' && frame.subtype === 'model_fallback') {
      const heldUsd = this.#reservations.get(MAIN)?.maxUsd ?? Infinity;
      if (this.#maxUsdOf(MAIN) > heldUsd) this.#onUngatedRequest(MAIN);
    } else if (startsFork(frame) && this.#main.stage === 'sent') {
      // The request that was admitted for its prompt is never made.
      this.#release(MAIN);
    } else if (frame.type === 'system' && frame.subtype === 'task_notification') {
      this.#ended$.next(frame.task_id);
      // A subagent that fails or is stopped calls no hook.
      if (this.#reservations.has(frame.task_id)) this.#inBackground(this.settle$(frame.task_id));
    }
  }

  /** Corrects the two results that do not show whether a refused request was needed. */
  explain(result: ResultEvent): ResultEvent {
    const { refusal, isSentBack } = this.#main;
    if (!refusal) return result;
    const failed = { ...result, failure: refusal.toJSON() };
    // A `/compact` that was stopped reports success.
    if (result.num_turns === 0) return failed;
    if (result.terminal_reason !== 'stop_hook_prevented') return result;
    return isSentBack ? failed : { ...result, terminal_reason: 'completed' };
  }

  /** Books the rest of a turn, and gives its last `cost` event. Call `explain` first. */
  onResult(result: ResultEvent): CostEvent {
    this.#meter.sessionId = result.session_id || this.#meter.sessionId;
    this.#forecast = withResult(this.#forecast, result);
    this.#endTurn();
    this.#rateLimit.onResult(result);
    const cost = this.#meter.onResult(result, this.#modelOf(MAIN));
    this.#release(MAIN);
    return cost;
  }

  /** Books and reports what no result has, once an interrupt has left the CLI with nothing to do. */
  lastReading$(): Observable<never> {
    return concat(this.#meter.read$(this.#modelOf(MAIN)), this.#tell$);
  }

  /** After a stop, and when the process is gone. */
  releaseAll(): void {
    this.#endTurn();
    this.#meter.tell();
    for (const agent of [...this.#reservations.keys()]) this.#release(agent);
  }

  // For the gates

  /** Completes once the request at this gate may start. Errors if a budget is spent or a pause is too long. */
  admit$(input: HookInput): Observable<never> {
    const agent = agentOf(input);
    const admission$ = defer(() => {
      if (this.hasBudgets || this.context.rateLimits.isActive)
        return concat(this.#forecast$(input), this.#waitForRoom$(agent));
      this.#forecast = atGate(this.#forecast, input);
      return EMPTY;
    });
    if (agent !== MAIN) return admission$;
    return admission$.pipe(
      tap({
        complete: () => (this.#main = SENT),
        error: (error: unknown) => (this.#main = { ...this.#main, refusal: toClaudeError(error) }),
      }),
    );
  }

  /** Completes once all that this agent has spent is booked and reported, and its room is given back. */
  settle$(agent: string): Observable<never> {
    return defer(() => this.#bookAndRelease$(agent, () => this.#meter.tell()));
  }

  /** Gives room back and tells only the budgets. The cost of an answer waits for its result, or a cap would cut it off. */
  standAside$(agent: string): Observable<never> {
    return defer(() => (this.#reservations.has(agent) ? this.#bookAndRelease$(agent) : EMPTY));
  }

  /** Whether the CLI is known to be sending the main agent back to work, as to remind it of structured output. */
  get isSentBack(): boolean {
    return this.#main.isSentBack === true;
  }

  /**
   * A hook in settings runs beside the gate of `Stop` or `SubagentStop`, and nothing says whether it will buy another
   * request. So that request is admitted in advance. With nothing left for it, this emits the answer that ends the turn.
   */
  admitForSettingsHooks$(input: HookInput): Observable<HookOutput> {
    if (!this.hasBudgets) return EMPTY;
    const admission$ = this.admit$(input).pipe(catchError(() => of({ continue: false })));
    // The hooks in a subagent's own file are not listed.
    if (input.agent_id) return admission$;
    return this.context.request('get_hooks_listing').pipe(
      map(({ hooks = [] }) => hooks.some(({ event }) => event === input.hook_event_name)),
      // A release that cannot list its hooks may have one.
      catchError(() => of(true)),
      switchMap((hasHook) => (hasHook ? admission$ : EMPTY)),
    );
  }

  /** A tool can take hours. Where no frame shows the end of the response that asked for it, the total is watched. */
  onToolStart(call: HookInput<'PreToolUse'>): void {
    const agent = agentOf(call);
    const reservation = this.#reservations.get(agent);
    this.#forecast = atToolCall(atGate(this.#forecast, call), call);
    if (!reservation || call.tool_name === STRUCTURED_OUTPUT) return;
    if (agent === MAIN && (this.#main.stage === 'streaming' || this.#main.reading$)) return;
    const priced$ = concat(this.#meter.read$(this.#modelOf(agent)), this.#tell$).pipe(
      endWith(undefined),
      repeat(POLLS),
      first(() => this.#meter.bookedUsd > (reservation.bookedUsd ?? Infinity), undefined),
      catchError(() => EMPTY),
      // Once the tool has ended, the agent's next gate is near, or its response is still going.
      takeUntil(this.#ended$.pipe(filter((id) => id === call.tool_use_id))),
    );
    reservation.hold.add(priced$.subscribe(() => reservation.hold.unsubscribe()));
  }

  /**
   * Completes once a tool that makes a request of its own may run. No gate follows an approval, and no room is held
   * while a person decides, so a call that may need one is only refused once a budget is spent.
   */
  admitWebCall$(call: HookInput<'PreToolUse'>): Observable<never> {
    const { allowedTools = [], askAlways } = this.context.options();
    const isAllowed = allowedTools.includes(call.tool_name) || call.permission_mode === 'bypassPermissions';
    const isUnasked = isAllowed && !askAlways;
    return defer(() => {
      if (!isUnasked) return concat(this.#meter.read$(this.#modelOf(agentOf(call))), this.#refuseIfSpent$);
      this.#forecast = atWebCall(this.#forecast, call);
      return this.#reserve$(call.tool_use_id, { maxUsd: this.#maxUsdOf(call.tool_use_id) });
    });
  }

  /** Completes once the request of such a tool is booked, and its room is given back. */
  settleWebCall$(toolUseId: string): Observable<never> {
    return defer(() => (this.#reservations.has(toolUseId) ? this.settle$(toolUseId) : EMPTY));
  }

  #onToolEnd(id: string): void {
    this.#ended$.next(id);
    // A call that was refused passes no gate at its end.
    this.#inBackground(this.settleWebCall$(id));
    this.#forecast = without(this.#forecast, id);
  }

  /** Brings the forecast up to the request at this gate. */
  #forecast$(input: HookInput): Observable<never> {
    const { request, options } = this.context;
    const update$ = (forcedModel?: string): Observable<never> =>
      run$(() => (this.#forecast = atGate(this.#forecast, input, forcedModel)));
    const settings$ = request('get_settings').pipe(
      tap(({ effective }) => {
        const rates = { fastMode: effective?.fastMode, modelPricing: effective?.modelPricing };
        this.#forecast = { ...this.#forecast, rates };
      }),
    );
    if (input.hook_event_name === 'SubagentStart') {
      return settings$.pipe(
        switchMap(({ effective }) =>
          update$({ ...process.env, ...effective?.env }.CLAUDE_CODE_SUBAGENT_MODEL || undefined),
        ),
      );
    }
    // `/compact` passes no gate for its prompt.
    const isPrompt = input.hook_event_name === 'UserPromptSubmit' || ('trigger' in input && input.trigger === 'manual');
    if (!isPrompt || input.agent_id) return update$();
    // Sizing the context takes the CLI some milliseconds. A budget that only meters can do with the largest size.
    const onlyMeters = this.hasBudgets && this.#budgets.every(({ usd }) => usd === undefined);
    const summary$ = onlyMeters ? of(undefined) : request('get_context_usage', { detail: 'summary' });
    return forkJoin([summary$, settings$]).pipe(
      tap(
        ([summary, { applied = {} }]) => (this.#forecast = withSummary(this.#forecast, summary ?? applied, options())),
      ),
      switchMap(() => update$()),
    );
  }

  /** No room is held through a pause, and a pause can begin during the wait for room. */
  #waitForRoom$(agent: string): Observable<never> {
    return concat(
      run$(() => this.#release(agent)),
      defer(() => (this.context.rateLimits.isActive ? this.#rateLimit.turn$(agent) : EMPTY)),
      defer(() => (this.hasBudgets ? this.#reserve$(agent, { maxUsd: this.#maxUsdOf(agent) }) : EMPTY)),
      defer(() => (this.#rateLimit.isPaused(agent) ? this.#waitForRoom$(agent) : EMPTY)),
    );
  }

  /** Completes on admission. The room then stays held, in place of any that the agent held before. */
  #reserve$(agent: string, claim: BudgetClaim): Observable<never> {
    return new Observable<never>((subscriber) => {
      const earlier = this.#reservations.get(agent);
      const reservation: Reservation = { hold: new Subscription(), maxUsd: claim.maxUsd, isAdmitted: false };
      this.#reservations.set(agent, reservation);
      reservation.hold.add(earlier?.hold);
      reservation.hold.add(() => {
        if (this.#reservations.get(agent) === reservation) this.#reservations.delete(agent);
      });
      const admission = admitAll(this.#budgets, this.#modelOf(agent), claim).subscribe({
        next: () => {
          earlier?.hold.unsubscribe();
          this.#onAdmitted(reservation);
          subscriber.complete();
        },
        error: (error: unknown) => subscriber.error(error),
      });
      reservation.hold.add(admission);
      // After a refusal the earlier room stays held, since the request may have left already.
      return () => reservation.isAdmitted || admission.unsubscribe();
    });
  }

  #onAdmitted(reservation: Reservation): void {
    const others = [...this.#reservations.values()].filter(({ isAdmitted }) => isAdmitted);
    for (const other of others) other.bookedUsd = undefined;
    reservation.isAdmitted = true;
    if (others.length === 0) reservation.bookedUsd = this.#meter.bookedUsd;
  }

  #onResponseEnd(): void {
    const { lastTool } = this.#main;
    // While the tools run, so that the next gate has nothing to wait for.
    if (lastTool) this.#inBackground(lastTool === STRUCTURED_OUTPUT ? this.standAside$(MAIN) : this.settle$(MAIN));
  }

  /**
   * The CLI makes some requests unasked: the rest of a reply that reached its limit, a repeat, a change of model. Such a
   * one cannot be held, so it is admitted at once or the work is stopped.
   */
  #onUngatedRequest(agent: string): void {
    const admitted$ = defer(() => {
      const claim = { maxUsd: this.#maxUsdOf(agent), replacesUsd: this.#reservations.get(agent)?.maxUsd ?? 0 };
      return this.hasBudgets ? this.#reserve$(agent, claim) : EMPTY;
    });
    concat(this.#book$(agent), this.#tell$, admitted$)
      .pipe(takeUntil(this.#ended$.pipe(filter((id) => id === agent))))
      .subscribe({ error: (error: unknown) => this.context.onFault(error) });
    if (agent === MAIN) this.#main = SENT;
  }

  /** The main agent's response is read once, however many wait for that. */
  #book$(agent: string): Observable<never> {
    const read$ = (): Observable<never> => this.#meter.read$(this.#modelOf(agent));
    if (agent !== MAIN) return read$();
    const reading$ = this.#main.reading$ ?? read$().pipe(shareReplay({ bufferSize: 1, refCount: false }));
    this.#main = { ...this.#main, reading$ };
    return reading$;
  }

  #bookAndRelease$(agent: string, onBooked?: () => void): Observable<never> {
    const reservation = this.#reservations.get(agent);
    const complete = (): void => {
      onBooked?.();
      reservation?.hold.unsubscribe();
    };
    return this.#book$(agent).pipe(tap({ complete }));
  }

  #release(agent: string): void {
    this.#reservations.get(agent)?.hold.unsubscribe();
  }

  #endTurn(): void {
    this.#main = SENT;
    this.#ended$.next(MAIN);
  }

  /** A failed reading is made up for by the next, and at a gate it stops the run. */
  #inBackground(reading$: Observable<never>): void {
    reading$.pipe(catchError(() => EMPTY)).subscribe();
  }

  #modelOf(agent: string): string {
    return modelOf(this.#forecast, agent);
  }

  #maxUsdOf(agent: string): number {
    return maxUsdOf(this.#forecast, agent, this.context.options());
  }
}
