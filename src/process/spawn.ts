import type { Observable } from 'rxjs';

/** A process to start, as plain data. A preview and the real start read the same value. */
export interface Command {
  /** The program. A bare `claude` is looked for in the usual places. */
  readonly file: string;
  /** Its arguments, which never hold a prompt or a secret. */
  readonly args: readonly string[];
  /** Its working folder. Default: the host's. */
  readonly cwd?: string;
  /** Run in a new, empty, private folder, and remove that afterwards. */
  readonly scratchCwd?: boolean;
  /** The variables that the library and the caller set. They can hold secrets. */
  readonly env: Readonly<Record<string, string>>;
  /** Which of the host's variables it gets as well: all, none, or those named. */
  readonly inheritEnv: boolean | readonly string[];
  /** The host's variables that it never gets. */
  readonly unsetEnv: readonly string[];
  /** How long it may live once stdin is closed, before SIGTERM. Unset, it may take as long as it needs. */
  readonly graceMs?: number;
  /** End what its Bash commands left running, before its exit is reported. */
  readonly endDaemons?: boolean;
  /** Hand it the host's terminal in place of pipes. Only the exit is then reported. */
  readonly terminal?: boolean;
}

/** In characters, and half of what a string can hold. */
export const MAX_LINE_LENGTH = 256 * 2 ** 20;

/** A line of stdout, without its line ending. */
export interface LineEvent {
  readonly type: 'line';
  /** The text. */
  readonly line: string;
  /** Set on a last line that had no newline. */
  readonly unterminated?: boolean;
}

/** Some of stderr, as it comes. */
export interface StderrEvent {
  readonly type: 'stderr';
  /** The text. */
  readonly text: string;
}

/** The process is gone, and all its output has been emitted. */
export interface ExitEvent {
  readonly type: 'exit';
  /** Its exit code; 128 + n after signal n. */
  readonly exitCode: number;
}

/** What a process does. */
export type ProcessEvent = LineEvent | StderrEvent | ExitEvent;

/** `idle`: the process should not keep Node alive, until `busy`. `end`: its grace period is over. */
export type ProcessControl = 'idle' | 'busy' | 'end';

/**
 * The child-process source, which `createClaude({ spawn })` replaces for a container, SSH or a fake.
 *
 * Each subscription starts one process, emits its output and then its exit, and completes. It errors when the process
 * cannot be started. What `stdin$` emits is written as it is. Completing `stdin$` closes stdin, and after
 * `command.graceMs` the source ends the process. An error on `stdin$` ends it at once, with stdin left open, and so
 * does unsubscribing. A source may ignore `control$`.
 */
export type Spawn = (
  command: Command,
  stdin$: Observable<string>,
  control$?: Observable<ProcessControl>,
) => Observable<ProcessEvent>;
