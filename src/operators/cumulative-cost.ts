import { defer, distinctUntilChanged, filter, map, type OperatorFunction } from 'rxjs';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';
import { CostCounter } from './readers/cost-counter.js';

/**
 * Emits the US dollars spent so far, each time that changes: the sum of the `cost` events, once per `id`.
 * On a stream that has none it works from `result` frames, and so moves once a turn.
 *
 * @example
 * merge(review$, tests$).pipe(cumulativeCost()).subscribe((usd) => (meter.value = usd));
 */
export function cumulativeCost(): OperatorFunction<AnyEvent, number> {
  return (events$) =>
    defer(() => {
      const counter = new CostCounter();
      return events$.pipe(
        filter((event) => counter.count(event as ClaudeEvent) !== undefined),
        map(() => counter.totalUsd),
        distinctUntilChanged(),
      );
    });
}
