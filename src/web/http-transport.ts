import { Observable } from 'rxjs';
import { ClaudeError } from '../operators/index.js';
import { errorOfReply, type Transport } from './transport.js';
import type { Reply } from './wire.js';

/** Runs a request for each subscription, and aborts it when the subscriber leaves. */
const abortable = <Value>(run: (signal: AbortSignal, emit: (value: Value) => void) => Promise<void>) =>
  new Observable<Value>((subscriber) => {
    const abort = new AbortController();
    run(abort.signal, (value) => subscriber.next(value)).then(
      () => subscriber.complete(),
      (error: unknown) => subscriber.error(error),
    );
    return () => abort.abort();
  });

async function replyOf(response: Response): Promise<Reply> {
  const body = (await response.json().catch(() => undefined)) as Partial<Reply> | undefined;
  return { ...body, status: response.status };
}

/** Server-sent events by GET, and commands by POST. */
export const httpTransport = (request: (init: RequestInit) => Promise<Response>): Transport => ({
  text$: abortable(async (signal, write) => {
    const response = await request({ signal, headers: { accept: 'text/event-stream' } });
    if (!response.ok) throw errorOfReply(await replyOf(response));
    if (!response.body || !response.headers.get('content-type')?.startsWith('text/event-stream')) {
      throw new ClaudeError('protocol', 'The URL gives no event stream. Is serveSession mounted there?');
    }
    await response.body.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }), { signal });
  }),
  send: (command) =>
    abortable(async (signal, emit) => {
      const headers = { 'content-type': 'application/json' };
      emit(await replyOf(await request({ signal, method: 'POST', headers, body: JSON.stringify(command) })));
    }),
});
