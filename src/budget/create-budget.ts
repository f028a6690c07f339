import QuickLRU from 'quick-lru';
import { AsyncSubject, BehaviorSubject, Observable, type Subscriber } from 'rxjs';
import { invalidOptions } from '../errors/claude-error.js';
import { judge, largestClaim } from './admission.js';
import type { Budget, BudgetClaim, BudgetOptions } from './budget.js';
import { checkUsd, roundUsd } from './usd.js';

interface Ticket {
  readonly claim: BudgetClaim;
  readonly subscriber: Subscriber<boolean>;
}

let created = 0;

/**
 * A cap for any number of queries and sessions, given to them as the `budget` option.
 * Each model request first reserves the most that it can cost, so near the cap fewer of them run at once.
 *
 * @example
 * const budget = createBudget({ usd: 20, warnAtUsd: 15 });
 * const claude = createClaude({ budget });
 */
export function createBudget(options: BudgetOptions = {}): Budget {
  const { usd, warnAtUsd, spentUsd = 0, parent, ...others } = options;
  // A mistyped cap would otherwise be no cap.
  for (const key of Object.keys(others)) throw invalidOptions(`Unknown budget option "${key}".`);
  for (const [key, value] of Object.entries({ usd, warnAtUsd, spentUsd }))
    if (value !== undefined) checkUsd(key, value);

  const cap = usd ?? Infinity;
  let total = spentUsd;
  const spent$ = new BehaviorSubject(total);
  const warning$ = new AsyncSubject<number>();
  const exceeded$ = new AsyncSubject<number>();
  const charged = new QuickLRU<string, true>({ maxSize: 10_000 });
  const waiting = new Set<Ticket>();
  const admitted = new Set<Ticket>();
  let isServing = false;

  /** Answers a ticket, unless it must wait. */
  function serve(ticket: Ticket): boolean {
    let reservedUsd = 0;
    // With no cap, any number may be admitted, and the sum decides nothing.
    if (cap < Infinity) for (const { claim } of admitted) reservedUsd += claim.maxUsd;
    const verdict = judge({ capUsd: cap, spentUsd: total, reservedUsd }, ticket.claim);
    if (verdict === 'wait') return false;
    waiting.delete(ticket);
    if (verdict === 'admit') admitted.add(ticket);
    ticket.subscriber.next(verdict === 'admit');
    return true;
  }

  function serveWaiting(): void {
    // A request can leave as it is served. The loop below sees that, and recursion would overflow on a long queue.
    if (isServing) return;
    isServing = true;
    for (const ticket of waiting) if (!serve(ticket)) break;
    isServing = false;
  }

  function fireAt(threshold: number, alarm$: AsyncSubject<number>): void {
    if (total < threshold) return;
    alarm$.next(total);
    alarm$.complete();
  }

  function fireAlarms(): void {
    fireAt(warnAtUsd ?? Infinity, warning$);
    fireAt(cap, exceeded$);
  }

  fireAlarms();
  return {
    id: `local:${++created}`,
    usd,
    parent,
    get spentUsd() {
      return total;
    },
    get remainingUsd() {
      return Math.min(Math.max(roundUsd(cap - total), 0), parent?.remainingUsd ?? Infinity);
    },
    spentUsd$: spent$.asObservable(),
    warning$: warning$.asObservable(),
    exceeded$: exceeded$.asObservable(),
    charge(id, amount, kind) {
      if (!(amount > 0 && Number.isFinite(amount)) || charged.has(id)) return;
      charged.set(id, true);
      total = roundUsd(total + amount);
      parent?.charge(id, amount, kind);
      spent$.next(total);
      fireAlarms();
      serveWaiting();
    },
    admit: (kind, claim = largestClaim(kind)) =>
      new Observable<boolean>((subscriber) => {
        const ticket = { claim, subscriber };
        subscriber.add(() => {
          waiting.delete(ticket);
          admitted.delete(ticket);
          serveWaiting();
        });
        if (claim.replacesUsd === undefined) waiting.add(ticket);
        else serve(ticket);
        serveWaiting();
      }),
  };
}
