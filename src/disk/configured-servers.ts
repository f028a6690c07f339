import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { tryParseJson } from '../events/try-parse-json.js';
import { textAt } from './text-at.js';

/** `mcpServers`, and the lists that switch servers on or off. The CLI gives each folder that it sees empty ones. */
const serverFieldsIn = (holder: unknown): [string, unknown][] =>
  Object.entries<unknown>({ ...(holder as object) }).filter(
    ([key, value]) => /mcp.*servers$/i.test(key) && Object.keys(value ?? {}).length > 0,
  );

/** What `.claude.json` says of MCP servers, for the user and for each folder. Every start changes the rest of it. */
export function configuredServers(env: Readonly<Record<string, string | undefined>>, cwd: string): unknown[] {
  const folder = resolve(cwd, env.CLAUDE_CONFIG_DIR || env.HOME || homedir());
  const config = tryParseJson(textAt(join(folder, '.claude.json'))) as { projects?: object | null } | undefined;
  const local = Object.entries(config?.projects ?? {}).map(([path, own]) => [path, serverFieldsIn(own)] as const);
  return [serverFieldsIn(config), ...local.filter(([, fields]) => fields.length > 0)];
}
