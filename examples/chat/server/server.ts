import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { ClaudeError, type Claude } from 'rxclaude';
import { chatRoutes } from './chats.js';
import type { Page } from './page.js';

export interface ChatServer {
  url: string;
  /** Stores the turns that are under way, for the next server to take up. */
  stop(): Promise<void>;
}

/** Serves the chat on loopback. It keeps no state: a chat's id is in the page's address, and the rest is on disk. */
export async function startServer(claude: Claude, page: Page, port: number): Promise<ChatServer> {
  const app = new Hono()
    .use(async (c, next) => {
      // Any site can point a name of its own at 127.0.0.1, but it cannot make the browser send one of these.
      const isOurHost = /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(c.req.header('host') ?? '');
      return isOurHost ? next() : c.text('Unknown host', 403);
    })
    .use('/api/*', async (c, next) => {
      const isOurPage = (c.req.header('sec-fetch-site') ?? 'same-origin') === 'same-origin';
      return isOurPage ? next() : c.text('Only the chat page may ask', 403);
    })
    .route('/api/chats', chatRoutes(claude))
    .get('*', (c) => page(c.req.path) ?? c.notFound())
    .onError((error, c) =>
      c.text(error.message, error instanceof ClaudeError && error.code === 'invalid_options' ? 400 : 500),
    );

  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port }) as Server;
  await once(server, 'listening');
  for (const id of await claude.suspended()) claude.session({ id }).resume();

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stop() {
      server.close().closeAllConnections();
      await claude.drain({ graceMs: 5_000 });
      await claude.close();
    },
  };
}
