import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Claude } from 'rxclaude';
import { serveSession } from 'rxclaude/web';
import { toNodeListener } from './node-adapter.js';
import type { Page } from './page.js';

const SESSION_PATH = /^\/api\/sessions\/([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/;

/** Serves the chat on loopback. It keeps no state: a chat's id is in the page's address, and its history on disk. */
export async function startServer(claude: Claude, page: Page, port: number): Promise<{ url: string; close(): void }> {
  async function handle(request: Request): Promise<Response> {
    // Any site can point a name of its own at 127.0.0.1, but it cannot make the browser send one of these.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(request.headers.get('host') ?? '')) {
      return new Response('Unknown host', { status: 403 });
    }
    const { pathname } = new URL(request.url);
    const id = SESSION_PATH.exec(pathname)?.[1];
    if (!id) return page(pathname) ?? new Response('Not found', { status: 404 });
    if ((request.headers.get('sec-fetch-site') ?? 'same-origin') !== 'same-origin') {
      return new Response('Only the chat page may ask', { status: 403 });
    }
    return serveSession(claude.session({ id }), { allowForSession: true })(request);
  }

  const server = createServer(toNodeListener(handle));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
