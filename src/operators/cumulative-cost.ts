import { defer, distinctUntilChanged, filter, map, type OperatorFunction } from 'rxjs';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';
import { CostMeter } from './readers/cost-meter.js';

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
      const meter = new CostMeter();
      return events$.pipe(
        filter((event) => meter.count(event as ClaudeEvent) !== undefined),
        map(() => meter.totalUsd),
        distinctUntilChanged(),
      );
    });
}
