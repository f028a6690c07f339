import QuickLRU from 'quick-lru';
import type { ResultEvent } from '../../events/schemas/result.js';
import { addByModel, type ByModel } from './usage.js';

interface Spend {
  readonly usd: number;
  readonly byModel: ByModel;
}

const NOTHING: Spend = { usd: 0, byModel: {} };

/** Turns the running totals of `result` frames into what each one adds. */
export class RunningTotals {
  readonly #bySession = new QuickLRU<string, Spend>({ maxSize: 1000 });

  advance(result: ResultEvent): Spend {
    const { session_id, total_cost_usd: usd, modelUsage: byModel = {}, model_usage_since_last_result: added } = result;
    // A crash reports 0, while the saved total stands.
    if (usd === 0 && result.is_error) return NOTHING;
    const last = this.#bySession.get(session_id) ?? NOTHING;
    this.#bySession.set(session_id, { usd, byModel });
    // Only this leaves out what a resumed session spent in earlier processes.
    if (added) return { usd: Object.values(added).reduce((sum, { costUSD }) => sum + costUSD, 0), byModel: added };
    const before = usd < last.usd ? NOTHING : last;
    return { usd: usd - before.usd, byModel: addByModel(byModel, before.byModel, -1) };
  }

  reset(sessionId = ''): void {
    this.#bySession.delete(sessionId);
  }
}
