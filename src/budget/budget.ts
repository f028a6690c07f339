import type { Observable } from 'rxjs';

/** One cap on spending, shared by any number of runs. {@link createBudget} makes one. */
export interface Budget {
  /** Identifies the ledger. Two objects with one id are one budget. */
  readonly id: string;
  /** The cap in US dollars. Without one, the budget only meters. */
  readonly usd: number | undefined;
  /** A wider budget that every charge also counts against. */
  readonly parent: Budget | undefined;
  /** Spent so far. */
  readonly spentUsd: number;
  /** What is left here and in every parent. Never below 0; `Infinity` with no cap. */
  readonly remainingUsd: number;
  /** The total now, and after each charge. */
  readonly spentUsd$: Observable<number>;
  /** Emits the total once, when it reaches `warnAtUsd`, also to a late subscriber. */
  readonly warning$: Observable<number>;
  /** Emits the total once, when it reaches `usd`, also to a late subscriber. */
  readonly exceeded$: Observable<number>;
  /**
   * Books spending here and in every parent, once per `id`. An amount that is not positive and finite is ignored.
   * Runs give the model's name as `kind`, where they know it.
   */
  charge(id: string, usd: number, kind?: string): void;
  /**
   * Asks leave of this budget alone for one model request of a kind, which is the model's name. Runs call this.
   * Emits `false` to refuse it, or `true` once there is room, which stays reserved until unsubscribed.
   * With no `claim`, it reserves the most that any request to that model can cost.
   */
  admit(kind: string, claim?: BudgetClaim): Observable<boolean>;
}

/** The room that one model request needs in a {@link Budget}. */
export interface BudgetClaim {
  /** The most that it can cost, in US dollars. */
  readonly maxUsd: number;
  /**
   * Set for a request that cannot wait, because the CLI makes it unasked. It is admitted or refused at once, and takes
   * the place of a reservation of this many dollars, which may be 0.
   */
  readonly replacesUsd?: number;
}

/** How to set up a {@link Budget}. */
export interface BudgetOptions {
  /** The cap in US dollars. 0 admits nothing. */
  readonly usd?: number;
  /** When `warning$` fires. */
  readonly warnAtUsd?: number;
  /** What was spent before, as when a service restarts. */
  readonly spentUsd?: number;
  /** A wider budget that this one draws on. */
  readonly parent?: Budget;
}
