import QuickLRU from 'quick-lru';
import { roundUsd } from '../../budget/usd.js';
import type { ClaudeEvent } from '../../events/claude-event.js';
import type { ResultEvent } from '../../events/schemas/result.js';
import { RunningTotals } from './running-totals.js';
import type { ByModel } from './usage.js';

interface Charge {
  readonly id: string;
  readonly usd: number;
}

/** Counts what a stream spends: by its `cost` events, or for a run that has shown none, by its `result` frames. */
export class CostCounter {
  totalUsd = 0;
  /** What the latest `result` added. */
  lastByModel: ByModel = {};
  readonly #runsWithCostEvents = new QuickLRU<string | undefined, true>({ maxSize: 1000 });
  readonly #counted = new QuickLRU<string, true>({ maxSize: 1000 });
  readonly #totals = new RunningTotals();

  /** The event's charge, which can be 0, if it has one that is new. */
  count(event: ClaudeEvent): Charge | undefined {
    if (event.type === 'result') return this.#countResult(event);
    if (event.type === 'conversation_reset') this.#totals.reset(event.session_id);
    if (event.type !== 'cost') return undefined;
    this.#runsWithCostEvents.set(event.runId, true);
    return this.#charge(event.id, event.deltaUsd);
  }

  #countResult(result: ResultEvent): Charge | undefined {
    const { usd, byModel } = this.#totals.advance(result);
    this.lastByModel = byModel;
    if (this.#runsWithCostEvents.has(result.runId)) return undefined;
    return this.#charge(result.uuid ?? `${result.session_id}:${this.totalUsd}+${usd}`, usd);
  }

  #charge(id: string, amount: number): Charge | undefined {
    if (this.#counted.has(id)) return undefined;
    this.#counted.set(id, true);
    const usd = amount > 0 && Number.isFinite(amount) ? amount : 0;
    this.totalUsd = roundUsd(this.totalUsd + usd);
    return { id, usd };
  }
}
