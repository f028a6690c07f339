import { randomUUID } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { configDirOf } from '../disk/config-dir.js';
import { resolveOptions } from '../options/resolve.js';
import { environmentOf } from '../process/environment.js';
import { withPrivateFolder } from '../process/private-folder.js';
import type { Context } from './context.js';
import { readCredentials, requireWritable, writeBack, type StoredCredentials } from './credentials.js';
import { run, subcommand } from './run.js';
import { SIGN_IN_VARIABLES } from './sign-in.js';

/** Which sign-in an isolated run uses. */
export interface IsolatedOptions {
  /** The path of a credentials file. Default: `.credentials.json` in the client's config folder. */
  readonly credentials?: string | undefined;
}

/** The options that put a query, a session or `raw` in an isolated home. */
export interface Isolation {
  /** The config folder inside it. */
  readonly configDir: string;
  /** It sets `HOME`, and removes the variables that would displace the sign-in. */
  readonly env: Readonly<Record<string, string | undefined>>;
}

/** How work in an isolated home ended. */
export interface Isolated<Value> {
  /** What the work gave. */
  readonly value: Value;
  /** Whether renewed tokens were written back. */
  readonly refreshed: boolean;
}

const FILE_NAME = '.credentials.json';
const INSTRUCTIONS = 'Answer directly. Nobody is there to reply to a question, so ask none.\n';
const DISPLACING = [...SIGN_IN_VARIABLES.map(([name]) => name), 'CLAUDE_SECURESTORAGE_CONFIG_DIR'];

const sourceOf = (context: Context, { credentials }: IsolatedOptions = {}): Promise<StoredCredentials> =>
  readCredentials(resolve(credentials ?? join(configDirOf(environmentOf(subcommand(context, []))), FILE_NAME)));

function inPrivateHome<Value>(
  source: StoredCredentials,
  copy: StoredCredentials['json'],
  work: (home: Isolation) => PromiseLike<Value>,
): Promise<Isolated<Value>> {
  const home = join(tmpdir(), `rxclaude-home-${randomUUID()}`);
  return withPrivateFolder(home, async () => {
    const configDir = join(home, '.claude');
    const copyPath = join(configDir, FILE_NAME);
    await mkdir(configDir, { mode: 0o700 });
    await writeFile(copyPath, JSON.stringify(copy), { mode: 0o600 });
    await writeFile(join(configDir, 'CLAUDE.md'), INSTRUCTIONS);

    const env = { ...Object.fromEntries(DISPLACING.map((name) => [name, undefined])), HOME: home };
    const [outcome] = await Promise.allSettled([(async () => work({ configDir, env }))()]);
    const refreshed = await writeBack(source, copyPath);
    if (outcome.status === 'rejected') throw outcome.reason;
    return { value: outcome.value, refreshed };
  });
}

export async function isolated<Value>(
  context: Context,
  work: (home: Isolation) => PromiseLike<Value>,
  options?: IsolatedOptions,
): Promise<Isolated<Value>> {
  const source = await sourceOf(context, options);
  return inPrivateHome(source, source.json, work);
}

/** `auth status` renews a sign-in that has expired, so it is shown a copy that has. */
export async function refresh(context: Context, options?: IsolatedOptions): Promise<boolean> {
  const source = await sourceOf(context, options);
  await requireWritable(source);
  const expired = { ...source.json, claudeAiOauth: { ...source.json.claudeAiOauth, expiresAt: 1 } };
  const { refreshed } = await inPrivateHome(source, expired, (home) =>
    run({ ...context, options: resolveOptions(context.options, home, 'client') }, { name: 'auth status' }),
  );
  return refreshed;
}
