import { Hono } from 'hono';
import type { Claude } from 'rxclaude';
import { sessions } from 'rxclaude/disk';
import { serveSession, type ServeOptions } from 'rxclaude/web';

const CHAT = '/:id{[0-9a-f-]+}';

// Whoever sits at this page owns the machine, so an error may name its paths.
const PAGE_MAY: ServeOptions = {
  allowForSession: true,
  allowRewindFiles: true,
  describeError: ({ message }) => message,
};

/** The chats are the project's sessions. */
export function chatRoutes(claude: Claude) {
  const { cwd = '.', env } = claude.defaults();
  const where = { cwd, configDir: env?.CLAUDE_CONFIG_DIR };

  return new Hono()
    .get('/', async (c) => {
      const saved = await sessions.list({ ...where, hideEmpty: true, limit: 50 });
      return c.json(saved.map(({ id, title, firstPrompt }) => ({ id, title: title ?? firstPrompt ?? 'Untitled' })));
    })
    .patch(CHAT, async (c) => {
      await sessions.rename(c.req.param('id'), (await c.req.json()).title, where);
      return c.body(null, 204);
    })
    .delete(CHAT, async (c) => {
      const id = c.req.param('id');
      await claude.session({ id }).close();
      await sessions.remove(id, where);
      return c.body(null, 204);
    })
    .all(`${CHAT}/session`, (c) => serveSession(claude.session({ id: c.req.param('id') }), PAGE_MAY)(c.req.raw));
}
