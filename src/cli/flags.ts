import { resolve } from 'node:path';
import { InvalidArgumentError, Option } from 'commander';
import { automation, type QueryOptions } from '../index.js';
import { namesIn } from '../internal.js';

/** The flags as commander gives them. Most have the name and the value of an option, which the library checks. */
export interface Flags extends Omit<QueryOptions, 'trace' | 'jsonSchema'> {
  readonly jsonSchema?: string;
  readonly dir?: string;
  readonly addDir?: string[];
  readonly sessionDir?: string;
  readonly maxTokens?: number;
  readonly persist?: boolean;
  readonly retries?: number;
  readonly timeout?: number;
  readonly file?: string[];
  readonly outputFormat?: 'text' | 'json' | 'stream-json';
  readonly outputFile?: string;
  readonly print?: boolean;
  readonly interactive?: boolean;
  readonly verbose?: boolean;
  readonly quiet?: boolean;
  readonly dryRun?: boolean;
  readonly trace?: boolean;
  readonly creds?: string;
  readonly json?: boolean;
}

function amount(text: string): number {
  if (!/^(\d+\.?\d*|\.\d+)$/.test(text)) throw new InvalidArgumentError('It must be a number, 0 or more.');
  return Number(text);
}

/** Relative to where the command is typed, and not to `--dir`. Inline JSON is left for the library to refuse. */
const paths = (path: string, earlier: string[] = []): string[] => [
  ...earlier,
  /^\s*\{/.test(path) ? path : resolve(path),
];

const list = (text: string, earlier: string[] = []): string[] => [...earlier, ...namesIn(text)];

/** A flag that `RXCLAUDE_<FLAG>` can also set. To commander alone, a switch would be on even at `0`. */
export function flag<Value>(usage: string, help: string, parse?: (text: string, earlier: Value) => Value): Option {
  const option = new Option(usage, help);
  const variable = `RXCLAUDE_${option.name().toUpperCase().replaceAll('-', '_')}`;
  const isOff = (option.required ? /^$/ : /^(0|false|no|off|)$/i).test(process.env[variable] ?? '');
  if (!isOff) option.env(variable);
  return parse ? option.argParser(parse) : option;
}

export const timeoutFlag = (seconds: string): Option =>
  flag('--timeout <seconds>', `time limit; 0 is none (default: ${seconds})`, amount);
export const traceFlag = (): Option => flag('--trace', 'show the command on stderr, and go on');
export const credsFlag = (): Option => flag('--creds <file>', 'default: .credentials.json in the config folder');
export const sessionDirFlag = (): Option =>
  flag('--session-dir <folder>', "the CLI's config folder: transcripts, and also the sign-in and settings");

/** What `run` and `isolated` both take. */
export const queryFlags = (): Option[] => [
  flag('--model <name>', 'an alias such as sonnet, or a full id'),
  flag('--fallback-model <names>', 'what to switch to when it is overloaded', list),
  flag('--effort <level>', 'low, medium, high, xhigh or max'),
  flag('--system-prompt <text>', "replace Claude Code's system prompt"),
  flag('--append-system-prompt <text>', 'add to it'),
  flag('--json-schema <json|file>', 'answer with JSON of this shape'),
  flag('--tools <names>', 'the built-in tools that exist; "" is none', list),
  flag('--allowed-tools <rules>', 'calls that need no approval', list),
  flag('--disallowed-tools <rules>', 'calls that are refused', list),
  flag('--permission-mode <mode>', 'default, acceptEdits, plan, dontAsk, auto or bypassPermissions'),
  flag('--setting-sources <names>', 'any of user, project and local (default: user)', list),
  flag('--mcp-config <file>', 'load these MCP servers; repeats', paths),
  flag('--chrome', 'turn on Claude in Chrome'),
  flag('--dir <folder>', 'the working folder'),
  flag('--add-dir <folder>', 'another folder that tools may use; repeats', paths),
  flag('--file <file>', "add a file's text after the message; repeats", paths),
  flag('--max-turns <count>', 'the most model requests; 0 is no limit', amount),
  flag('--max-budget-usd <dollars>', 'stop once this much is spent', amount),
  flag('--max-tokens <count>', `the longest reply (default: ${automation.maxOutputTokens})`, amount),
  flag('--retries <count>', 'continue after a failure that may pass (default: 0)', amount),
  flag('--output-format <format>', 'what goes to stdout').choices(['text', 'json', 'stream-json']),
  flag('--output-file <file>', 'also save the output here'),
  flag('--verbose', 'show tool calls and cost, also when stderr is no terminal'),
  flag('--quiet', 'show only errors and approvals on stderr'),
  flag('--dry-run', 'show the command on stdout, and stop'),
  traceFlag(),
];

export const runFlags = (): Option[] => [
  flag('-p, --print', 'insist on a message'),
  flag('--interactive', 'hand the terminal to Claude Code').conflicts('print'),
  flag('-c, --continue', 'take up the latest conversation of the working folder'),
  flag('-r, --resume <id>', 'take up this conversation'),
  flag('--no-persist', 'write no transcript'),
  sessionDirFlag(),
  timeoutFlag('3600, and none when interactive'),
];
