import { concatWith, defer, EMPTY, takeWhile, throwError, type MonoTypeOperatorFunction } from 'rxjs';
import { budgetSpent, firstSpent } from '../../budget/admit-all.js';
import type { Budget } from '../../budget/budget.js';
import { checkUsd } from '../../budget/usd.js';
import type { ClaudeError } from '../../errors/claude-error.js';
import type { AnyEvent, ClaudeEvent } from '../../events/claude-event.js';
import { CostCounter } from './cost-counter.js';
import { isTurnWork } from './is-turn-work.js';

type AtCap = 'complete' | 'error';

/** Decides where a stream ends, for one subscription. */
class SpendingCap {
  /** `closing`: the cap is reached, but only more work would make that a cut. */
  state: 'open' | 'closing' | 'cut' = 'open';
  readonly #cost = new CostCounter();
  /** The runs whose last cost is counted and whose `result` is still to come. */
  readonly #resultsDue = new Set<string | undefined>();
  #sessionId: string | undefined;

  constructor(
    private readonly limit: number | Budget,
    private readonly atCap: AtCap,
  ) {
    if (this.#isSpent()) this.state = 'cut';
  }

  /** Whether the event is passed on. It is the last if the state is then `cut`. */
  admits(event: ClaudeEvent): boolean {
    // Other runs can spend a shared budget, so each turn asks anew.
    if ((event.type === 'prompt' || event.type === 'retry') && this.#isSpent()) this.state = 'closing';
    if (this.state === 'closing' && isTurnWork(event) && !this.#awaitsAnotherResult(event)) {
      this.state = 'cut';
      return false;
    }
    const charge = this.#cost.count(event);
    if (charge && typeof this.limit !== 'number') this.limit.charge(charge.id, charge.usd);
    if (event.type === 'cost') {
      this.#sessionId = event.sessionId;
      if (event.final) this.#resultsDue.add(event.runId);
      if (this.#isSpent()) this.state = event.final ? 'closing' : 'cut';
    } else if (event.type === 'result') {
      this.#sessionId = event.session_id;
      this.#resultsDue.delete(event.runId);
      // A failed query is about to error, and completing now would hide that.
      const mayComplete = this.atCap === 'complete' && !event.is_error && !event.failure && this.#resultsDue.size === 0;
      if (this.#isSpent()) this.state = mayComplete ? 'cut' : 'closing';
    }
    return true;
  }

  error(): ClaudeError {
    const { limit } = this;
    const costUsd = this.#cost.totalUsd;
    const spent = typeof limit === 'number' ? { usd: limit, spentUsd: costUsd } : (firstSpent([limit]) ?? limit);
    return budgetSpent(spent).with({ costUsd, sessionId: this.#sessionId });
  }

  /** On a merged stream, the words of a request already made do not cost another run the answer that it has paid for. */
  #awaitsAnotherResult({ type, runId }: ClaudeEvent): boolean {
    const isReply = type === 'assistant' || type === 'stream_event';
    return isReply && this.#resultsDue.size > 0 && !this.#resultsDue.has(runId);
  }

  #isSpent(): boolean {
    return typeof this.limit === 'number' ? this.#cost.totalUsd >= this.limit : this.limit.remainingUsd <= 0;
  }
}

export function capSpending<Event extends AnyEvent>(
  limit: number | Budget,
  atCap: AtCap,
): MonoTypeOperatorFunction<Event> {
  if (typeof (limit as Partial<Budget> | undefined)?.charge !== 'function') checkUsd('usd', limit);
  return (events$) =>
    defer(() => {
      const cap = new SpendingCap(limit, atCap);
      const isCut = () => cap.state === 'cut';
      return (isCut() ? EMPTY : events$).pipe(
        takeWhile((event) => cap.admits(event as ClaudeEvent)),
        // eslint-disable-next-line rxjs-x/no-ignored-takewhile-value -- `admits` has just read it.
        takeWhile(() => !isCut(), true),
        concatWith(defer(() => (isCut() && atCap === 'error' ? throwError(() => cap.error()) : EMPTY))),
      );
    });
}
