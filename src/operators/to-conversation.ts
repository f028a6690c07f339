import { catchError, concat, defer, filter, map, of, throwError, type OperatorFunction } from 'rxjs';
import { ConversationBuilder } from '../conversation/conversation-builder.js';
import type { Conversation } from '../conversation/conversation.js';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import type { AnyEvent, ClaudeEvent } from '../events/claude-event.js';

/**
 * Emits the {@link Conversation} after each event that changes it.
 *
 * Nothing is left looking busy: when the source ends in the middle of a turn, one last state closes that turn.
 * An error shows in that state as `error`, and then passes through.
 *
 * @example
 * claude.query('Tidy the imports').pipe(toConversation()).subscribe(render);
 */
export function toConversation(): OperatorFunction<AnyEvent, Conversation> {
  return (events$) =>
    defer(() => {
      const builder = new ConversationBuilder();
      let shown = builder.current;
      const after = (change: () => void) => (change(), builder.current);
      const failed = (error: unknown) =>
        builder.fail(error instanceof ClaudeError ? error.toJSON() : { code: 'crashed', message: messageOf(error) });

      return concat(
        events$.pipe(map((event) => after(() => builder.apply(event as ClaudeEvent)))),
        defer(() => of(after(() => builder.endHistory()))),
      ).pipe(
        catchError((error: unknown) =>
          concat(
            of(after(() => failed(error))),
            throwError(() => error),
          ),
        ),
        filter((state) => shown !== (shown = state)),
      );
    });
}
