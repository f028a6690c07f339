import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { invalidOptions, messageOf } from '../errors/claude-error.js';
import { gateDefaultMode } from '../options/bypass-gate.js';
import { either, listOf, oneOf, word } from '../options/checks.js';
import type { SharedOptions } from '../options/options.js';
import { resolveOptions } from '../options/resolve.js';
import { readSettingsFile } from '../options/settings.js';
import type { Captured } from '../process/capture.js';
import type { Context } from './context.js';
import { run, start, subcommand, stdoutOf } from './run.js';

/** The options of a captured run. Those that a client has too are laid over the client's. */
export interface RawOptions extends Pick<SharedOptions, 'cwd' | 'env' | 'configDir' | 'timeoutMs' | 'signal'> {
  /** What it reads: text, or a text file on the host. Default: nothing. */
  readonly stdin?: string | { readonly file: string } | undefined;
  /** Skips the check of the first word. A prompt that runs so has no go-ahead, and no `budget` sees it. */
  readonly unchecked?: boolean | undefined;
}

const HARMLESS_ALONE = ['--version', '-v', '--help', '-h'];

const knownNames = new WeakMap<Context, readonly string[]>();

async function subcommandNames(client: Context, context: Context): Promise<readonly string[]> {
  const known = knownNames.get(client);
  if (known) return known;
  const [, listing = ''] = stdoutOf(await run(context, { name: '--help' })).split(/^Commands:/m);
  const names = listing.match(/(?<=^ {2})[\w|-]+/gm)?.flatMap((aliases) => aliases.split('|')) ?? [];
  knownNames.set(client, names);
  return names;
}

async function checkFirstWord(client: Context, context: Context, [first = '', ...rest]: readonly string[]) {
  if (HARMLESS_ALONE.includes(first) && rest.length === 0) return;
  const names = await subcommandNames(client, context);
  if (names.includes(first)) return;
  throw invalidOptions(
    `"${first.slice(0, 40)}" is not a subcommand, and the CLI could run it as a paid prompt. ` +
      `Use one of ${names.join(', ')}, or set "unchecked".`,
  );
}

/** Settings can turn bypass on, from a file or in escaped JSON, where the gate on arguments does not see it. */
function gateSettings(args: readonly string[], cwd = '.'): void {
  for (const [position, arg] of args.entries()) {
    const given = arg === '--settings' ? args[position + 1] : /^--settings=(.*)/s.exec(arg)?.[1];
    if (given === undefined) continue;
    const settings = /^\s*\{/.test(given) ? parseSettings(given) : readSettingsFile(resolve(cwd, given));
    gateDefaultMode('--settings', settings);
  }
}

function parseSettings(json: string): Record<string, unknown> {
  try {
    return JSON.parse(json) as Record<string, unknown>;
  } catch {
    throw invalidOptions('The value of --settings is not JSON.');
  }
}

const readStdin = (file: string): Promise<string> =>
  readFile(file, 'utf8').catch((error: unknown) => {
    throw invalidOptions(`Cannot read "stdin": ${messageOf(error)}`);
  });

export async function raw(client: Context, args: readonly string[], given: RawOptions = {}): Promise<Captured> {
  const { stdin, unchecked, ...nearer } = given;
  const context = { ...client, options: resolveOptions(client.options, nearer, 'client') };
  if (!listOf(either(word, oneOf(''))).accepts(args)) {
    throw invalidOptions('The arguments must be a list of strings, with no null byte.');
  }
  if (unchecked && context.options.sealed) throw invalidOptions('The option "unchecked" would loosen "sealed".');
  const command = subcommand(context, args);
  gateSettings(args, command.cwd);
  if (!unchecked) await checkFirstWord(client, context, args);
  return start(context, command, typeof stdin === 'object' ? await readStdin(stdin.file) : stdin);
}
