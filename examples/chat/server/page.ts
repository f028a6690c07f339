import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import react from '@vitejs/plugin-react';
import { build, type Rolldown } from 'vite';

/** Gives the file at a path of the site, if there is one. */
export type Page = (path: string) => Response | undefined;

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.css': 'text/css',
};

// The page loads nothing from elsewhere, and no other site can frame its Approve button.
const POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";

/** Builds the React app in memory. */
export async function buildPage(): Promise<Page> {
  const { output } = (await build({
    root: fileURLToPath(new URL('../app', import.meta.url)),
    configFile: false,
    logLevel: 'warn',
    plugins: [react()],
    resolve: { tsconfigPaths: true },
    build: { write: false, chunkSizeWarningLimit: 1000 },
  })) as Rolldown.RolldownOutput;

  return (path) => {
    const file = output.find(({ fileName }) => `/${fileName}` === (path === '/' ? '/index.html' : path));
    if (!file) return undefined;
    const headers = {
      'content-type': TYPES[extname(file.fileName)] ?? 'text/plain',
      'content-security-policy': POLICY,
    };
    return new Response(file.type === 'chunk' ? file.code : Buffer.from(file.source), { headers });
  };
}
