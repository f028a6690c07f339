import type { AnyEvent } from '../events/claude-event.js';

/** The type of the structured output in a stream of these events. */
export type OutputOf<Event extends AnyEvent> = [Extract<Event, { type: 'result' }>] extends [never]
  ? unknown
  : Extract<Event, { type: 'result' }> extends { type: 'result'; structured_output?: infer Output }
    ? Output
    : unknown;
