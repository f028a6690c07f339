import {
  catchError,
  concatWith,
  defer,
  distinctUntilChanged,
  filter,
  map,
  of,
  throwError,
  type OperatorFunction,
} from 'rxjs';
import { ConversationBuilder } from '../conversation/conversation-builder.js';
import type { Conversation } from '../conversation/conversation.js';
import { ClaudeError, messageOf, type ClaudeErrorData } from '../errors/claude-error.js';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';
import { oneRunAtATime } from './readers/one-run.js';

const dataOf = (error: unknown): ClaudeErrorData =>
  error instanceof ClaudeError ? error.toJSON() : { code: 'crashed', message: messageOf(error) };

/**
 * Emits the {@link Conversation} after each event that changes it.
 *
 * Nothing is left looking busy: when the source ends in the middle of a turn, one last state closes that turn.
 * An error shows in that state as `error`, and then passes through. It errors on interleaved runs.
 *
 * @example
 * claude.query('Tidy the imports').pipe(toConversation()).subscribe(render);
 */
export function toConversation(): OperatorFunction<AnyEvent, Conversation> {
  return (events$) =>
    defer(() => {
      const builder = new ConversationBuilder();
      const checkRun = oneRunAtATime('toConversation');
      const empty = builder.current;

      function after(event: ClaudeEvent): Conversation {
        checkRun(event);
        builder.apply(event);
        return builder.current;
      }

      function last(failure?: ClaudeErrorData): Conversation {
        if (failure) builder.fail(failure);
        builder.endHistory();
        return builder.current;
      }

      return events$.pipe(
        map((event) => after(event as ClaudeEvent)),
        concatWith(defer(() => of(last()))),
        catchError((error: unknown) => of(last(dataOf(error))).pipe(concatWith(throwError(() => error)))),
        distinctUntilChanged(),
        filter((state) => state !== empty),
      );
    });
}
