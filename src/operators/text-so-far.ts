import { defer, filter, map, type OperatorFunction } from 'rxjs';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';
import { GrowingReply } from './readers/growing-reply.js';

/**
 * Emits all the main agent's text of the current turn, each time it changes. It gets shorter when the CLI abandons a
 * cut stream, or when a retry drops an unfinished message. Each turn starts afresh.
 *
 * @example
 * claude.query('Write a haiku').pipe(textSoFar()).subscribe((text) => (preview.textContent = text));
 */
export function textSoFar(): OperatorFunction<AnyEvent, string> {
  return (events$) =>
    defer(() => {
      const reply = new GrowingReply();
      return events$.pipe(
        filter((event) => reply.apply(event as ClaudeEvent)),
        map(() => reply.text),
      );
    });
}
