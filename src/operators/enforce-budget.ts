import type { MonoTypeOperatorFunction } from 'rxjs';
import type { Budget } from '../budget/budget.js';
import type { AnyEvent } from '../events/claude-event.js';
import { capSpending } from './readers/spending-cap.js';

/**
 * Like {@link takeWhileUnderBudget}, but errors with `budget` where it cuts a run short. A run whose last answer
 * reaches the cap completes as usual; the error comes only if another turn starts or more is spent.
 *
 * @example
 * claude.query('Refactor the parser').pipe(enforceBudget(0.5), result());
 */
export const enforceBudget = <Event extends AnyEvent>(usd: number | Budget): MonoTypeOperatorFunction<Event> =>
  capSpending(usd, 'error');
