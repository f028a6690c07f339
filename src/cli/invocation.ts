import { formatCommand, type Claude, type Command, type QueryOptions } from '../index.js';
import { redact } from '../internal.js';
import type { Flags } from './flags.js';
import { excerpt, note, printable } from './terminal.js';

/** What a command is run with. */
export interface Invocation {
  readonly claude: Claude;
  /** Its operands. */
  readonly words: readonly string[];
  /** What follows `--`, for `isolated`. */
  readonly args: readonly string[];
  readonly flags: Flags;
  readonly signal: AbortSignal;
}

/** A command under its comments, each kept to one line so that a shell runs none of them. */
export const described = (command: Command, comments: readonly string[]): string =>
  [...comments.map((comment) => `# ${printable(excerpt(redact(comment), 400))}`), formatCommand(command)].join('\n');

export const tracing = ({ trace }: Flags, comments: readonly string[]): Pick<QueryOptions, 'trace'> =>
  trace ? { trace: (command) => note(described(command, comments)) } : {};
