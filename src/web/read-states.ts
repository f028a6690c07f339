import { createParser } from 'eventsource-parser';
import { Observable } from 'rxjs';
import type { Conversation } from '../conversation/conversation.js';
import { halvesOf, joinHalves } from '../conversation/message-list.js';
import { ClaudeError } from '../errors/claude-error.js';
import { patch } from './patch.js';
import type { Change } from './wire.js';

/** The error for a response that is no success, in the server's words if it has any. */
export async function refusalOf(response: Response): Promise<ClaudeError> {
  const { status } = response;
  const body = (await response.json().catch(() => undefined)) as { error?: unknown } | undefined;
  const message = typeof body?.error === 'string' ? body.error : `The server answered with HTTP ${status}.`;
  if (status === 401) return new ClaudeError('auth', message);
  if (status === 429) return new ClaudeError('rate_limit', message);
  return new ClaudeError(status >= 500 || status === 408 ? 'server' : 'invalid_request', message);
}

/**
 * The states on one connection. It emits for every piece that arrives, changed or not, which shows that the connection
 * lives; until the snapshot is whole, it emits `undefined`.
 */
export const readStates = (open: (signal: AbortSignal) => Promise<Response>): Observable<Conversation | undefined> =>
  new Observable((subscriber) => {
    const abort = new AbortController();
    let state: Conversation | undefined;
    const parser = createParser({
      onEvent({ event, data }) {
        if (event === 'snapshot') state = joinHalves(halvesOf(JSON.parse(data) as Conversation));
        if (event === 'changes' && state && data !== '[]') {
          state = joinHalves((JSON.parse(data) as Change[]).reduce(patch, halvesOf(state)));
        }
      },
    });

    async function read(): Promise<void> {
      const response = await open(abort.signal);
      if (!response.ok) throw await refusalOf(response);
      if (!response.body || !response.headers.get('content-type')?.startsWith('text/event-stream')) {
        throw new ClaudeError('protocol', 'The URL gives no event stream. Is serveSession mounted there?');
      }
      const sink = new WritableStream<string>({
        write(text) {
          parser.feed(text);
          subscriber.next(state);
        },
      });
      await response.body.pipeThrough(new TextDecoderStream()).pipeTo(sink, { signal: abort.signal });
    }

    read().then(
      () => subscriber.complete(),
      (error: unknown) => subscriber.error(error),
    );
    return () => abort.abort();
  });
