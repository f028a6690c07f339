import { defer, filter, map, tap, type Observable, type OperatorFunction } from 'rxjs';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';
import { TurnText } from '../reply/turn-text.js';
import { oneRunAtATime } from './readers/one-run.js';

/**
 * Emits all the main agent's text of the current turn, each time it changes. It gets shorter when the CLI abandons a
 * cut stream, or when a retry drops an unfinished message. Each turn starts afresh. It errors on interleaved runs.
 *
 * @example
 * claude.query('Write a haiku').pipe(textSoFar()).subscribe((text) => (preview.textContent = text));
 */
export function textSoFar(): OperatorFunction<AnyEvent, string> {
  return (events$) =>
    defer(() => {
      const checkRun = oneRunAtATime('textSoFar');
      const turn = new TurnText();
      return (events$ as Observable<ClaudeEvent>).pipe(
        tap(checkRun),
        filter((event) => turn.apply(event)),
        map(() => turn.text),
      );
    });
}
