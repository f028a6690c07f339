import { mkdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { invalidOptions, messageOf } from '../errors/claude-error.js';

/**
 * Options for long, unattended work: the longest replies, an hour or two for a Bash command, and no telemetry.
 *
 * @example
 * const claude = createClaude({ ...automation, model: 'sonnet' });
 */
export const automation = {
  maxOutputTokens: 200_000,
  bashTimeoutMs: 3_600_000,
  bashMaxTimeoutMs: 7_200_000,
  telemetry: false,
} as const;

/**
 * Creates `<base>/-<name>`, a working folder with a history of its own, and gives its path.
 *
 * @example
 * await claude.ask('Go on', { cwd: await sessionFolder('.', 'review'), continue: true });
 */
export async function sessionFolder(base: string, name: string): Promise<string> {
  if (typeof name !== 'string' || !/^[^/\\:\0]+$/.test(name)) {
    throw invalidOptions('The name of a session folder must not be empty, or hold a slash or a colon.');
  }
  const folder = resolve(base, `-${name}`);
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw invalidOptions(`Cannot create the session folder: ${messageOf(error)}`);
  });
  return folder;
}
