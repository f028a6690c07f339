import { stripVTControlCharacters } from 'node:util';
import type * as z from 'zod';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import { redact, secretsIn } from '../errors/redact.js';
import { gateArgs } from '../options/bypass-gate.js';
import { word } from '../options/checks.js';
import { compile } from '../options/compile.js';
import { toCommand } from '../options/to-command.js';
import { capture, type Captured } from '../process/capture.js';
import { environmentOf } from '../process/environment.js';
import type { Command } from '../process/spawn.js';
import type { Context } from './context.js';
import { traced } from './traced.js';

/** One call of a subcommand. */
export interface Call {
  /** Its words, such as `mcp list`. */
  readonly name: string;
  readonly operands?: readonly unknown[];
  /** `keepData: true` is `--keep-data`. A misspelt key reaches the CLI, which refuses it. */
  readonly flags?: object | undefined;
  readonly stdin?: string;
  /** Whether a last operand of `-` says that the input is on stdin. */
  readonly isStdinOperand?: boolean;
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly terminal?: boolean;
  readonly needsPerson?: boolean;
  /** What to mask in a failure, beyond the environment's secrets. */
  readonly secrets?: readonly string[];
}

/** A call that has ended. */
export interface Ended extends Captured {
  /** The error for it, in the CLI's own words unless others are given. */
  failure(words?: string): ClaudeError;
}

const MAX_WORDS_LENGTH = 4000;

/** Runs a command under the client's time limit, signals and callbacks. */
export async function start({ options, spawn }: Context, command: Command, stdin?: string): Promise<Captured> {
  const { timeoutMs, signal } = options;
  const captured = await capture(traced(spawn, options), command, { stdin, timeoutMs, signal });
  if (captured.stderr) options.stderr?.(captured.stderr);
  return captured;
}

/** These cost money, and the CLI neither asks first nor says how much. */
const PAID = ['ultrareview', 'auto-mode critique'];

function gateCost({ budget = [] }: Context['options'], args: readonly string[]): void {
  const paid = PAID.find((name) => name.split(' ').every((each, at) => args[at] === each));
  if (!paid || [budget].flat().length === 0) return;
  throw invalidOptions(`\`claude ${paid}\` costs money that a "budget" cannot count. Call it on a client with none.`);
}

/** A subcommand gets the client's variables but none of its flags, which would swallow the subcommand's name. */
export function subcommand({ options }: Context, args: readonly string[], env?: Call['env']): Command {
  gateArgs(args);
  gateCost(options, args);
  // In a sealed client's scratch folder, what is saved for the project would be lost.
  return { ...toCommand(options, args, { ...compile(options).env, ...env }), scratchCwd: false };
}

/** Without one, the CLI would hang, or take stdin for a prompt. Another `spawn` may have a terminal of its own. */
export function requireTerminal(name: string, { options }: Context): void {
  if (options.spawn ?? (process.stdin.isTTY && process.stdout.isTTY)) return;
  throw invalidOptions(`\`${name}\` needs a person at a terminal, and this process has none on stdin and stdout.`);
}

export const timedOut = (name: string, { options }: Context): ClaudeError =>
  new ClaudeError('timeout', `\`${name}\` was ended after ${options.timeoutMs} ms. Allow it more with "timeoutMs".`);

function argsOf({ name, operands = [], flags = {}, isStdinOperand }: Call): string[] {
  if (!operands.every((operand) => word.accepts(operand) && !(operand as string).startsWith('-'))) {
    throw invalidOptions(`\`claude ${name}\` needs a name or path that is not empty and does not start with a dash.`);
  }
  const written = Object.entries(flags).flatMap(([key, given]: [string, unknown]) => {
    const flag = `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
    const values = [given ?? false].flat().filter((value) => value !== false);
    return values.map((value) => (value === true ? flag : `${flag}=${value as string}`));
  });
  if (!word.accepts(`-${written.join()}`)) throw invalidOptions(`An option of \`claude ${name}\` holds a null byte.`);
  return [...name.split(' '), ...(operands as string[]), ...(isStdinOperand ? ['-'] : []), ...written];
}

export async function run(context: Context, call: Call): Promise<Ended> {
  if (call.needsPerson) requireTerminal(`claude ${call.name}`, context);
  const command = { ...subcommand(context, argsOf(call), call.env), terminal: call.terminal ?? false };
  const captured = await start(context, command, call.stdin);
  if (captured.timedOut) throw timedOut(`claude ${call.name}`, context);

  const { stdout, stderr, exitCode } = captured;
  const secrets = [...secretsIn(environmentOf(command)), ...(call.secrets ?? [])];
  const shown = (text: string): string =>
    redact(stripVTControlCharacters(text), secrets).trim().slice(-MAX_WORDS_LENGTH);
  const failure = (words = `${stdout}${stderr}`): ClaudeError =>
    new ClaudeError('command_failed', `\`claude ${call.name}\` failed: ${shown(words) || `exit code ${exitCode}.`}`, {
      exitCode,
      stderr: shown(stderr),
    });
  return { ...captured, failure };
}

/** What a call printed, if it succeeded. */
export function stdoutOf(ended: Ended): string {
  if (ended.exitCode !== 0) throw ended.failure();
  return ended.stdout.trim();
}

/** The JSON that a call printed. A report such as "signed out" comes with exit code 1, and is no failure. */
export function jsonOf<Value>(ended: Ended, schema: z.ZodType<Value>, text = ended.stdout): Value {
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    throw ended.failure(ended.exitCode === 0 ? `its output is not JSON: ${text}` : undefined);
  }
  const [issue] = schema.safeParse(json).error?.issues ?? [];
  // The CLI's own value is given, so that fields which are newer than the schema survive.
  if (!issue) return json as Value;
  throw ended.failure(ended.exitCode === 0 ? `in its output, "${issue.path.join('.')}": ${issue.message}` : undefined);
}
