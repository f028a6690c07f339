import { catchError, concat, defer, EMPTY, first, ignoreElements, Observable, of, repeat } from 'rxjs';
import { shareReplay, tap, Subscription, timer } from 'rxjs';
import { admitAll, withParents } from '../budget/admit-all.js';
import type { Budget } from '../budget/budget.js';
import type { CostEvent, Frame } from '../events/claude-event.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { BaseHookInput } from '../options/hooks.js';
import type { CostMeter } from './cost-meter.js';
import { inOrder } from './scheduling.js';

export const STRUCTURED_OUTPUT = 'StructuredOutput';

/** The main agent, or a subagent. Each makes one request at a time. */
export type Loop = Pick<BaseHookInput, 'agent_id' | 'agent_type'>;

/** How often a request whose end cannot be seen is asked after: for about ten seconds. */
const POLLS = { count: 15, delay: (count: number) => timer(Math.min(10 * 2 ** count, 1000)).pipe(inOrder()) };

/** Follows each model request from its admission by the budgets until its cost is booked. */
export class Spending {
  readonly #budgets: readonly Budget[];
  readonly #reservations = new Map<string | undefined, Subscription>();
  /** The reading that covers the main agent's last response, if one has been asked for. */
  #reading$: Observable<unknown> | undefined;
  #isStreaming = false;
  #hasUnreadResponse = false;
  #lastTool: string | undefined;

  constructor(
    private readonly meter: CostMeter,
    budgets: readonly Budget[],
    private readonly model: () => string,
  ) {
    this.#budgets = withParents(budgets);
  }

  /** Completes once the budgets admit a request of this loop, and errors if one is spent. */
  admit$(loop: Loop): Observable<never> {
    if (this.#budgets.length === 0) return EMPTY;
    return new Observable<never>((subscriber) => {
      this.#reservations.get(loop.agent_id)?.unsubscribe();
      const reservation = new Subscription(() => this.#reservations.delete(loop.agent_id));
      this.#reservations.set(loop.agent_id, reservation);
      let isAdmitted = false;
      const admission = admitAll(this.#budgets, this.#kindOf(loop)).subscribe({
        next: () => ((isAdmitted = true), subscriber.complete()),
        error: (error: unknown) => subscriber.error(error),
      });
      reservation.add(admission);
      return () => isAdmitted || reservation.unsubscribe();
    });
  }

  /** Completes once all that this loop has spent is booked, and its reservation is given back. */
  settle$(loop: Loop): Observable<never> {
    return defer(() => {
      const reservation = this.#reservations.get(loop.agent_id);
      const reading$ = (loop.agent_id ? undefined : this.#reading$) ?? this.meter.sync$(this.#kindOf(loop));
      if (!loop.agent_id) this.#hasUnreadResponse = false;
      return concat(
        reading$,
        defer(() => of(reservation?.unsubscribe())),
      ).pipe(ignoreElements());
    });
  }

  /** A tool can take hours. Where no frame shows the end of the response that asked for it, the total is watched. */
  onToolStart(loop: Loop): void {
    const reservation = this.#reservations.get(loop.agent_id);
    if (!reservation || (!loop.agent_id && (this.#isStreaming || this.#reading$))) return;
    if (this.#lastTool === STRUCTURED_OUTPUT) return;
    const priced$ = this.meter.sync$(this.#kindOf(loop)).pipe(
      repeat(POLLS),
      first((deltaUsd) => deltaUsd > 0, 0),
      catchError(() => EMPTY),
    );
    reservation.add(priced$.subscribe(() => reservation.unsubscribe()));
  }

  /** Gives the main agent's room back ahead of its result, since host code may start a run that needs it. */
  standAside(): void {
    const reservation = this.#reservations.get(undefined);
    if (!reservation) return;
    this.#inBackground(this.meter.syncBudgets$(this.#kindOf({})).pipe(tap(() => reservation.unsubscribe())));
  }

  observe(frame: Frame): void {
    if (frame.type === 'stream_event') {
      if (frame.event.type === 'message_start') this.#isStreaming = true;
      else if (frame.event.type === 'message_stop') this.#onResponseEnd();
    } else if (frame.type === 'assistant') {
      const call = frame.message.content.find((block) => block.type === 'tool_use');
      this.#lastTool = call?.name ?? this.#lastTool;
      if (!frame.parent_tool_use_id) [this.#reading$, this.#hasUnreadResponse] = [undefined, true];
    } else if (frame.type === 'conversation_reset') {
      this.meter.reset();
    } else if (frame.type === 'system' && frame.subtype === 'status' && frame.status === 'requesting') {
      // A continuation passes no gate, but what came before it is still reported.
      if (this.#hasUnreadResponse) this.#inBackground(this.meter.sync$(this.#kindOf({})));
      [this.#reading$, this.#lastTool, this.#hasUnreadResponse] = [undefined, undefined, false];
    } else if (frame.type === 'system' && frame.subtype === 'task_notification') {
      // A subagent that fails or is stopped calls no hook.
      if (this.#reservations.has(frame.task_id)) this.#inBackground(this.settle$({ agent_id: frame.task_id }));
    }
  }

  /** Books the rest of a turn. */
  onResult(result: ResultEvent): CostEvent {
    const cost = this.meter.book(result.total_cost_usd, this.#kindOf({}));
    this.#reservations.get(undefined)?.unsubscribe();
    [this.#reading$, this.#hasUnreadResponse] = [undefined, false];
    return cost;
  }

  releaseAll(): void {
    for (const reservation of [...this.#reservations.values()]) reservation.unsubscribe();
  }

  /** The cost of an answer waits for its `result`, so that a cap cannot cut off what has been paid for. */
  #onResponseEnd(): void {
    this.#isStreaming = false;
    if (this.#lastTool === undefined) return;
    if (this.#lastTool === STRUCTURED_OUTPUT) return this.standAside();
    this.#reading$ = this.meter.sync$(this.#kindOf({})).pipe(shareReplay({ bufferSize: 1, refCount: false }));
    this.#inBackground(this.settle$({}));
  }

  /** A failed reading is made up for by the next, and at a gate it stops the run. */
  #inBackground(reading$: Observable<unknown>): void {
    reading$.pipe(catchError(() => EMPTY)).subscribe();
  }

  #kindOf({ agent_id, agent_type }: Loop): string {
    return agent_id ? `${this.model()} ${agent_type}` : this.model();
  }
}
