import { catchError, defer, EMPTY, endWith, map, type Observable } from 'rxjs';
import type { Conversation } from '../conversation/conversation.js';
import { halvesOf, MessageList } from '../conversation/message-list.js';
import type { AnyEvent } from '../events/claude-event.js';
import { toConversation } from '../operators/to-conversation.js';
import { publicError, type ErrorWording } from './public-view.js';
import { pullLatest } from './pull-latest.js';
import { ChunkWriter, type UIMessageChunk } from './ui-chunks.js';

function lastChunk(state: Conversation | undefined, wording: ErrorWording): UIMessageChunk {
  if (state?.error) return { type: 'error', errorText: publicError(state.error, wording).message };
  return { type: state?.status === 'interrupted' ? 'abort' : 'finish' };
}

/**
 * A run as the AI SDK's UI message stream, for `useChat`: the main agent's text, reasoning and tool calls.
 * The first read starts the run, cancelling the stream stops it, and a failure is its last chunk.
 *
 * @example
 * return createUIMessageStreamResponse({ stream: toUIMessageStream(session.send(prompt)) });
 */
export function toUIMessageStream(
  events$: Observable<AnyEvent>,
  wording: ErrorWording = {},
): ReadableStream<UIMessageChunk> {
  const writer = new ChunkWriter();
  let written = new MessageList();

  const progress$ = defer(() => {
    let latest: Conversation | undefined;
    return events$.pipe(
      toConversation(),
      // The last state holds the error.
      catchError(() => EMPTY),
      endWith(undefined),
      map((state) => ({ state: (latest = state ?? latest), isLast: !state })),
    );
  });

  return pullLatest(progress$, ({ state, isLast }) => {
    const list = state ? halvesOf(state).list : written;
    for (const message of list.from(list.sharedLength(written))) writer.write(message);
    written = list;
    if (isLast) writer.end(lastChunk(state, wording));
    return writer.take();
  });
}
