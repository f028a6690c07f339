import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { ReadableStream } from 'node:stream/web';

type Handler = (request: Request) => Promise<Response>;

async function serve(handle: Handler, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const { method = 'GET', headers } = incoming;
  const body = method === 'POST' ? Readable.toWeb(incoming) : null;
  const init = { method, headers, body, duplex: 'half' } as RequestInit;
  const response = await handle(new Request(`http://localhost${incoming.url}`, init));
  outgoing.writeHead(response.status, Object.fromEntries(response.headers));
  // The pipeline reads no faster than the browser, and cancels the body when the browser goes.
  if (response.body) await pipeline(Readable.fromWeb(response.body as ReadableStream), outgoing);
  else outgoing.end();
}

/** Runs a `Request => Response` handler on `node:http`. Hono, Next.js and the like do this for you. */
export const toNodeListener =
  (handle: Handler): RequestListener =>
  (incoming, outgoing) =>
    serve(handle, incoming, outgoing).catch((error: unknown) => {
      if (outgoing.headersSent) return void outgoing.destroy();
      console.error(error);
      outgoing.writeHead(500).end();
    });
