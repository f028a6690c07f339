import { combineLatest, endWith, interval, startWith, takeWhile, type Observable } from 'rxjs';
import { joinConversation, type SplitConversation } from '../internal-browser.js';
import type { Conversation } from '../operators/index.js';
import { diff } from './diff.js';
import { jsonPieces } from './json-pieces.js';
import { createPublicView, type ViewOptions } from './public-view.js';
import { pullLatest } from './pull-latest.js';
import { HEARTBEAT_MS } from './wire.js';

const sse = (event: string, data: unknown) => jsonPieces(`event: ${event}\ndata: `, data, '\n\n');

/** Server-sent events: a snapshot, then whatever changed since the client last read. An empty list is a heartbeat. */
export function stateStream<Chunk>(
  state$: Observable<Conversation>,
  options: ViewOptions,
  encode: (text: string) => Chunk,
): ReadableStream<Chunk> {
  const viewOf = createPublicView(options);
  let sent: SplitConversation | undefined;
  const due$ = combineLatest([state$.pipe(endWith(undefined)), interval(HEARTBEAT_MS).pipe(startWith(0))]).pipe(
    takeWhile((due): due is [Conversation, number] => due[0] !== undefined),
  );

  return pullLatest(due$, function* ([state]) {
    const before = sent;
    sent = viewOf(state);
    for (const text of before ? sse('changes', diff(before, sent)) : sse('snapshot', joinConversation(sent))) {
      yield encode(text);
    }
  });
}
