import type { Observable } from 'rxjs';
import { MessageList, splitConversation } from '../../internal-browser.js';
import type { AnyEvent, Conversation } from '../../operators/index.js';
import { followRun, type Ending, type Progress } from '../follow-run.js';
import { publicError, type ErrorWording } from '../public-view.js';
import { pullLatest } from '../pull-latest.js';
import { changesBetween } from '../reply-changes.js';
import { ChunkWriter } from './chunk-writer.js';
import { followTurn } from './follow-turn.js';
import type { UIMessage, UIMessageChunk } from './ui-message.js';

function lastChunk({ error, isInterrupted }: Ending, wording: ErrorWording): UIMessageChunk {
  if (error) return { type: 'error', errorText: publicError(error, wording).message };
  return { type: isInterrupted ? 'abort' : 'finish' };
}

/** Gives the chunks for each step of progress. `shown` is the message as the client has it, if this continues one. */
export function chunksOfProgress(
  wording: ErrorWording,
  shown?: UIMessage,
): (progress: Progress) => Generator<UIMessageChunk> {
  const writer = new ChunkWriter(shown);
  let written: MessageList | undefined;

  return function* ({ state, start, promptId, ending }) {
    // With the same id on each stream of a turn, one that is resumed replaces the message and does not add another.
    const messageId = shown?.id ?? (promptId && `reply-${promptId}`);
    if (!written) yield { type: 'start', ...(messageId && { messageId }) };
    const list = state ? splitConversation(state).list : new MessageList();
    const { messages, takenBack } = changesBetween(written ?? list.withTail(start, []), list);
    written = list;
    writer.takeBack(takenBack);
    for (const message of messages.slice(Math.max(start - (list.length - messages.length), 0))) {
      writer.write(message);
      yield* writer.take();
    }
    if (state && start !== Infinity) writer.ask(state.pendingPermissions);
    if (ending) writer.end();
    yield* writer.take();
    if (ending) yield lastChunk(ending, wording);
  };
}

/**
 * The UI message stream of AI SDK 7, for `useChat`: the main agent's text, reasoning, tool calls and approvals.
 * A failure is its last chunk.
 *
 * Given events, the first read starts the run and cancelling the stream stops it. Given a session, it has the latest
 * turn from its start, however late it joins, and cancelling stops nothing. See also {@link serveChat}.
 *
 * @example
 * return createUIMessageStreamResponse({ stream: toUIMessageStream(session.send(prompt)) });
 */
export function toUIMessageStream(
  source: Observable<AnyEvent> | { readonly state$: Observable<Conversation> },
  wording: ErrorWording = {},
): ReadableStream<UIMessageChunk> {
  return pullLatest('state$' in source ? followTurn(source.state$) : followRun(source), chunksOfProgress(wording));
}
