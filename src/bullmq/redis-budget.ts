import QuickLRU from 'quick-lru';
import { randomUUID } from 'node:crypto';
import {
  concat,
  defer,
  distinctUntilChanged,
  exhaustMap,
  filter,
  finalize,
  first,
  ignoreElements,
  map,
  noop,
  of,
  switchMap,
  take,
  takeUntil,
  type Observable,
} from 'rxjs';
import { ClaudeError, type Budget, type BudgetClaim, type BudgetOptions } from '../index.js';
import { checkUsd, invalidOptions, judge, largestClaim, roundUsd, type Ledger, type Verdict } from '../internal.js';
import { budgetKey } from './format.js';
import { LEDGER_SCRIPT } from './ledger-script.js';
import type { RedisConnection } from './redis-connection.js';

/** How to set up a {@link FleetBudget}. */
export type FleetBudgetOptions = Pick<BudgetOptions, 'usd' | 'warnAtUsd'>;

/**
 * A budget whose ledger is in Redis. `spentUsd` and `remainingUsd` are as this process last saw them: they follow its
 * own runs, and everyone's while `spentUsd$` is subscribed.
 */
export interface FleetBudget extends Budget {
  /** Reads the total from Redis. */
  refresh(): Promise<number>;
}

type Step = 'read' | 'charge' | 'queue' | 'hold' | 'release';
type Reply = [total: string, reserved: string, createdAt: string, lostAt: string | null];

const ledgerLost = (name: string, spentUsd: number): ClaudeError =>
  new ClaudeError(
    'storage',
    `Redis has lost the ledger of the budget "${name}", which had spent $${spentUsd} or more. ` +
      'To go on, use a budget with a new name and a cap of what is left.',
  );

/** What a process last saw of a ledger. */
interface Seen {
  /** When it was made, which tells it from one that has taken its place. Empty until it is first read. */
  createdAt: string;
  total: number;
}

/** By name, since a handle can be made for each run, as a worker's are. */
const seenBy = new WeakMap<RedisConnection, QuickLRU<string, Seen>>();

function seenOf(connection: RedisConnection, name: string): Seen {
  const byName = seenBy.get(connection) ?? new QuickLRU<string, Seen>({ maxSize: 10_000 });
  const seen = byName.get(name) ?? { createdAt: '', total: 0 };
  seenBy.set(connection, byName.set(name, seen));
  return seen;
}

export class RedisBudget implements FleetBudget {
  readonly id: string;
  readonly usd: number | undefined;
  readonly parent = undefined;
  readonly spentUsd$: Observable<number>;
  readonly warning$: Observable<number>;
  readonly exceeded$: Observable<number>;
  readonly #key: string;
  readonly #connection: RedisConnection;
  readonly #charged = new QuickLRU<string, true>({ maxSize: 10_000 });
  readonly #seen: Seen;
  /** Charged here and on its way to Redis. An operator reads the total right after it has charged. */
  #unconfirmed = 0;

  constructor(
    connection: RedisConnection,
    readonly name: string,
    { usd, warnAtUsd, ...others }: Partial<Record<keyof FleetBudgetOptions, number | undefined>> = {},
  ) {
    if (typeof name !== 'string' || !name) throw invalidOptions('The name of a budget must be a non-empty string.');
    for (const key of Object.keys(others)) throw invalidOptions(`Unknown fleet budget option "${key}".`);
    for (const [key, value] of Object.entries({ usd, warnAtUsd })) if (value !== undefined) checkUsd(key, value);
    this.id = `fleet:${name}`;
    this.usd = usd;
    this.#connection = connection;
    this.#key = budgetKey(connection.prefix, name);
    this.#seen = seenOf(connection, name);
    this.spentUsd$ = connection
      .watch(`${this.#key}:ledger`, () => this.#step('read'))
      .pipe(
        map(() => this.#seen.total),
        distinctUntilChanged(),
        takeUntil(connection.closed$),
      );
    const reaching = (threshold = Infinity): Observable<number> =>
      this.spentUsd$.pipe(
        filter((total) => total >= threshold),
        take(1),
      );
    this.warning$ = reaching(warnAtUsd);
    this.exceeded$ = reaching(usd);
  }

  get spentUsd(): number {
    return roundUsd(this.#seen.total + this.#unconfirmed);
  }

  get remainingUsd(): number {
    return Math.max(roundUsd((this.usd ?? Infinity) - this.spentUsd), 0);
  }

  isKeptBy(connection: RedisConnection): boolean {
    return connection === this.#connection;
  }

  async refresh(): Promise<number> {
    await this.#connection.reach(this.#step('read'));
    return this.#seen.total;
  }

  charge(id: string, usd: number, kind?: string): void {
    if (!this.#isNew(id, usd)) return;
    this.#unconfirmed += usd;
    // What Redis refuses stays counted here.
    this.#step('charge', id, kind, usd).then(() => (this.#unconfirmed -= usd), noop);
  }

  /** Books what a worker has most likely booked already, and learns the total. */
  async confirm(id: string, usd: number, kind?: string): Promise<void> {
    if (this.#isNew(id, usd)) await this.#step('charge', id, kind, usd);
  }

  admit(kind: string, claim = largestClaim(kind)): Observable<boolean> {
    return defer(() => {
      const ticket = randomUUID();
      const connection = this.#connection;
      const renewing$ = connection.beat$.pipe(
        exhaustMap(() => this.#step('hold', ticket, kind, claim.maxUsd).catch(noop)),
        ignoreElements(),
      );
      return connection
        .watch(`${this.#key}:ledger`, () => this.#ask$(ticket, kind, claim))
        .pipe(
          connection.inReach(),
          first((verdict) => verdict !== 'wait'),
          switchMap((verdict) => (verdict === 'admit' ? concat(of(true), renewing$) : of(false))),
          finalize(() => void this.#step('release', ticket).catch(noop)),
        );
    });
  }

  /**
   * A request holds its room first and is judged on what it then finds, so of two that ask at once, the later sees the
   * earlier. One that can wait takes no room until its turn has come.
   */
  #ask$(ticket: string, kind: string, claim: BudgetClaim): Observable<Verdict> {
    const verdict$ = (step: Step): Observable<Verdict> =>
      defer(() => this.#step(step, ticket, kind, claim.maxUsd)).pipe(map((ledger) => judge(ledger, claim)));
    if (claim.replacesUsd !== undefined) return verdict$('hold');
    return verdict$('queue').pipe(switchMap((verdict) => (verdict === 'admit' ? verdict$('hold') : of(verdict))));
  }

  #isNew(id: string, usd: number): boolean {
    if (!(usd > 0 && Number.isFinite(usd)) || this.#charged.has(id)) return false;
    this.#charged.set(id, true);
    return true;
  }

  /** Steps go out on one connection, so a charge is booked before the release that follows it. */
  async #step(step: Step, id = '', kind = '', usd = 0): Promise<Ledger> {
    const keys = ['ledger', 'tickets', 'charged'].map((part) => `${this.#key}:${part}`);
    const seen = this.#seen;
    const args = [step, id, kind, usd, this.#connection.leaseMs, seen.createdAt, seen.total];
    const [total, reserved, createdAt, lostAt] = await this.#connection.run<Reply>(
      'ledger',
      LEDGER_SCRIPT,
      keys,
      ...args,
    );
    if (lostAt) throw ledgerLost(this.name, Number(lostAt));
    seen.createdAt ||= createdAt;
    seen.total = Math.max(seen.total, Number(total));
    return { capUsd: this.usd ?? Infinity, spentUsd: seen.total, reservedUsd: Number(reserved) };
  }
}
