import type { MonoTypeOperatorFunction } from 'rxjs';
import type { Budget } from '../budget/budget.js';
import type { AnyEvent } from '../events/claude-event.js';
import { capSpending } from './readers/spending-cap.js';

/**
 * Mirrors the source up to the `cost` event that reaches the cap, then completes, which stops the run before its next
 * request. When that cost is `final`, the answer is already paid for and its `result` gets through first.
 *
 * A number of US dollars counts from zero for each subscription, so put this after a retry. A {@link Budget} is
 * charged, and holds in any order. With nothing left to spend, the source is never subscribed.
 *
 * @example
 * claude.query('Refactor the parser').pipe(takeWhileUnderBudget(0.5), textDeltas());
 */
export const takeWhileUnderBudget = <Event extends AnyEvent>(usd: number | Budget): MonoTypeOperatorFunction<Event> =>
  capSpending(usd, 'complete');
