import { filter, type OperatorFunction } from 'rxjs';
import type { AnyEvent } from '../events/claude-event.js';

/**
 * Emits only the events of these types, narrowed to them.
 *
 * @example
 * events$.pipe(ofType('cost')).subscribe(({ deltaUsd }) => meter.add(deltaUsd));
 */
export function ofType<Event extends AnyEvent, const Type extends Event['type']>(
  ...types: Type[]
): OperatorFunction<Event, Extract<Event, { type: Type }>> {
  return filter((event): event is Extract<Event, { type: Type }> => types.includes(event.type as Type));
}
