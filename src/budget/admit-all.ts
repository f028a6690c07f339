import { of, switchMap, type Observable } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';
import type { Budget, BudgetClaim } from './budget.js';

/** The budgets and all their parents, each once, and always in the same order, so that two runs cannot deadlock. */
export function withParents(budgets: readonly Budget[]): Budget[] {
  const byId = new Map<string, Budget>();
  for (const first of budgets) {
    for (let budget: Budget | undefined = first; budget; budget = budget.parent) byId.set(budget.id, budget);
  }
  return [...byId.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** The first of these budgets and their parents that has nothing left. */
export const firstSpent = (budgets: readonly Budget[]): Budget | undefined =>
  withParents(budgets).find(({ usd = Infinity, spentUsd }) => spentUsd >= usd);

export const budgetSpent = ({ usd, spentUsd }: Pick<Budget, 'usd' | 'spentUsd'>): ClaudeError =>
  new ClaudeError('budget', `The budget of $${usd} is spent ($${spentUsd} so far). Give the run a new one to go on.`);

const noRoom = ({ usd }: Budget): ClaudeError =>
  new ClaudeError(
    'budget',
    `Claude Code began a request that cannot wait, such as the rest of a reply that reached its output limit, and ` +
      `other requests hold all that is left of the budget of $${usd}. Resume the session to go on.`,
  );

/** Emits once every budget has admitted a request, and holds their reservations until unsubscribed. Errors if one refuses. */
export const admitAll = (budgets: readonly Budget[], kind: string, claim?: BudgetClaim): Observable<unknown> =>
  budgets.reduce<Observable<unknown>>(
    (earlier$, budget) =>
      earlier$.pipe(
        switchMap(() => budget.admit(kind, claim)),
        switchMap((isAdmitted) => {
          if (isAdmitted) return of(true);
          throw claim?.replacesUsd !== undefined && budget.remainingUsd > 0 ? noRoom(budget) : budgetSpent(budget);
        }),
      ),
    of(true),
  );
