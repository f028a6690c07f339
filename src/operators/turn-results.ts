import { defer, filter, map, type OperatorFunction } from 'rxjs';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';
import type { Result } from '../events/result.js';
import type { OutputOf } from './output-of.js';
import { PerRun } from './readers/per-run.js';
import { TurnReader } from './readers/turn-reader.js';

/**
 * Emits a {@link Result} as each turn ends, with that turn's own cost and tool calls. A turn that fails or is
 * interrupted is a value too: look at `status`. Merged runs are kept apart. The source's errors pass through.
 *
 * @example
 * claude.duplex(prompts$).pipe(turnResults()).subscribe(({ status, text }) => console.log(status, text));
 */
export function turnResults<Event extends AnyEvent>(): OperatorFunction<Event, Result<OutputOf<Event>>> {
  return (events$) =>
    defer(() => {
      const readers = new PerRun(() => new TurnReader('turn'));
      return events$.pipe(
        map((event) => readers.of(event as ClaudeEvent).read(event as ClaudeEvent)),
        filter((turn): turn is Result<OutputOf<Event>> => turn !== undefined),
      );
    });
}
