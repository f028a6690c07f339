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
   * With `kind`, the amount also teaches the budget what a request of that kind costs.
   */
  charge(id: string, usd: number, kind?: string): void;
  /**
   * Asks leave of this budget alone for one model request of a kind, which is the model's name. Runs call this.
   * Emits `false` when the budget is spent, or `true` once there is room, which stays reserved until unsubscribed.
   */
  admit(kind: string): Observable<boolean>;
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
