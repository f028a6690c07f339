import QuickLRU from 'quick-lru';
import { AsyncSubject, BehaviorSubject, Observable, type Subscriber } from 'rxjs';
import { invalidOptions } from '../errors/claude-error.js';
import type { Budget, BudgetOptions } from './budget.js';
import { checkUsd, roundUsd } from './usd.js';

/** Requests grow as a conversation does, so each reserves this many times the dearest of its kind so far. */
export const RESERVE_FACTOR = 2;

interface Applicant {
  readonly kind: string;
  readonly subscriber: Subscriber<boolean>;
}

let created = 0;

/**
 * A cap for any number of queries and sessions, given to them as the `budget` option.
 * It is asked before each model request, and near the cap admits them one at a time.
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
  const dearest = new Map<string, number>();
  const waiting = new Set<Applicant>();
  const admitted = new Set<Applicant>();
  let isServing = false;

  const reserveFor = ({ kind }: Applicant): number => (dearest.get(kind) ?? Infinity) * RESERVE_FACTOR;

  /** The first request in flight needs no room, or the last of a budget could never be used. */
  function hasRoomFor(applicant: Applicant): boolean {
    if (cap === Infinity || admitted.size === 0) return true;
    return [...admitted, applicant].reduce((sum, each) => sum + reserveFor(each), total) <= cap;
  }

  function serveWaiting(): void {
    // An applicant can leave as it is served. The loop below sees that, and recursion would overflow on a long queue.
    if (isServing) return;
    isServing = true;
    for (const applicant of waiting) {
      const isSpent = total >= cap;
      if (!isSpent && !hasRoomFor(applicant)) break;
      waiting.delete(applicant);
      if (!isSpent) admitted.add(applicant);
      applicant.subscriber.next(!isSpent);
    }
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
      if (kind !== undefined) dearest.set(kind, Math.max(amount, dearest.get(kind) ?? 0));
      total = roundUsd(total + amount);
      parent?.charge(id, amount, kind);
      spent$.next(total);
      fireAlarms();
      serveWaiting();
    },
    admit: (kind) =>
      new Observable<boolean>((subscriber) => {
        const applicant = { kind, subscriber };
        subscriber.add(() => {
          waiting.delete(applicant);
          admitted.delete(applicant);
          serveWaiting();
        });
        waiting.add(applicant);
        serveWaiting();
      }),
  };
}
