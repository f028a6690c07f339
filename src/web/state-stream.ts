import { combineLatest, endWith, fromEvent, interval, startWith, takeUntil, takeWhile, type Observable } from 'rxjs';
import type { Conversation } from '../conversation/conversation.js';
import { joinHalves, type Halves } from '../conversation/message-list.js';
import { diff } from './diff.js';
import { publicView, type ErrorWording } from './public-view.js';
import { pullLatest } from './pull-latest.js';
import { HEARTBEAT_MS } from './wire.js';

const encoder = new TextEncoder();

const sse = (event: string, data: unknown): Uint8Array =>
  encoder.encode(`event: ${event}\ndata: ${JSON.stringify(data)}\n\n`);

/** Server-sent events: a snapshot, then whatever changed since the client last read. An empty list is a heartbeat. */
export function stateStream(
  state$: Observable<Conversation>,
  request: Request,
  wording: ErrorWording,
): ReadableStream<Uint8Array> {
  let sent: Halves | undefined;
  const due$ = combineLatest([state$.pipe(endWith(undefined)), interval(HEARTBEAT_MS).pipe(startWith(0))]).pipe(
    takeWhile((due): due is [Conversation, number] => due[0] !== undefined && !request.signal.aborted),
    takeUntil(fromEvent(request.signal, 'abort')),
  );

  return pullLatest(due$, ([state]) => {
    const before = sent;
    sent = publicView(state, wording);
    return [before ? sse('changes', diff(before, sent)) : sse('snapshot', joinHalves(sent))];
  });
}
