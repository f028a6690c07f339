import { map, type Observable } from 'rxjs';
import type { Budget } from '../budget/budget.js';
import { roundUsd } from '../budget/usd.js';
import { ClaudeError } from '../errors/claude-error.js';
import type { CostEvent } from '../events/claude-event.js';
import type { Channel } from './channel.js';

/** Turns the CLI's running total into charges, each dollar once. */
export class CostMeter {
  sessionId = '';
  #bookedUsd = 0;
  #charges = 0;
  /** What the budgets have been charged, and no event has told yet. */
  #untold: CostEvent | undefined;

  constructor(
    private readonly id: string,
    private readonly channel: Channel,
    private readonly budgets: readonly Budget[],
    private readonly listener: { onCost(cost: CostEvent): void; onFault(error: unknown): void },
  ) {}

  /** A resumed conversation starts from what earlier processes spent, which they have booked. */
  baseline$(): Observable<unknown> {
    return this.#total$().pipe(map((totalUsd) => (this.#bookedUsd = totalUsd)));
  }

  /** `/clear` starts the CLI's total again. */
  reset(): void {
    this.#bookedUsd = 0;
  }

  /** Books and reports what has been spent since the last reading, and emits that amount. */
  sync$(kind?: string): Observable<number> {
    return this.#total$().pipe(map((totalUsd) => this.report(totalUsd, kind)));
  }

  /** Like `sync$`, but only the budgets hear of it now. The amount joins the next `cost` event. */
  syncBudgets$(kind: string): Observable<unknown> {
    return this.#total$().pipe(map((totalUsd) => (this.#untold = this.book(totalUsd, kind))));
  }

  report(totalUsd: number, kind?: string): number {
    const cost = this.book(totalUsd, kind);
    if (cost.deltaUsd > 0) this.listener.onCost(cost);
    return cost.deltaUsd;
  }

  /** Books up to a total. A lower one, such as the 0 of a crash, books nothing. */
  book(totalUsd: number, kind?: string): CostEvent {
    const deltaUsd = Math.max(roundUsd(totalUsd - this.#bookedUsd), 0);
    this.#bookedUsd += deltaUsd;
    const id = `${this.id}:${++this.#charges}`;
    for (const budget of this.budgets) {
      try {
        budget.charge(id, deltaUsd, kind);
      } catch (error) {
        this.listener.onFault(error);
      }
    }
    const untold = this.#untold;
    this.#untold = undefined;
    // It keeps its id, or an operator would charge the same budget again.
    if (untold?.deltaUsd) return { ...untold, deltaUsd: roundUsd(untold.deltaUsd + deltaUsd) };
    return { type: 'cost', id, sessionId: this.sessionId, deltaUsd, final: false };
  }

  #total$(): Observable<number> {
    return this.channel.request<{ session?: { total_cost_usd?: unknown } }>('get_usage', { skip_behaviors: true }).pipe(
      map(({ session }) => {
        if (typeof session?.total_cost_usd === 'number') return session.total_cost_usd;
        throw new ClaudeError('protocol', 'Claude Code did not say what it has spent.');
      }),
    );
  }
}
