import { delay, EMPTY, lastValueFrom, map, of, ReplaySubject, takeUntil, tap, timer } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';
import { abortOf } from './aborted.js';
import { MAX_LINE_LENGTH, type Command, type ProcessControl, type ProcessEvent, type Spawn } from './spawn.js';

/** All that a process wrote, and how it ended. */
export interface Captured {
  /** Its stdout. */
  readonly stdout: string;
  /** Its stderr. */
  readonly stderr: string;
  /** Its exit code; 128 + n after signal n. */
  readonly exitCode: number;
  /** Whether it was ended for taking too long. The output is then what it had written. */
  readonly timedOut: boolean;
}

export interface CaptureOptions {
  readonly stdin?: string | undefined;
  readonly timeoutMs?: number | undefined;
  readonly signal?: AbortSignal | readonly AbortSignal[] | undefined;
}

/** How long a `spawn` has to end an aborted process, before it is unsubscribed. */
const EXIT_MS = 5000;

/** Runs a command until its process is gone. It rejects only if it cannot start, writes too much or is aborted. */
export async function capture(spawn: Spawn, command: Command, options: CaptureOptions = {}): Promise<Captured> {
  const { stdin, timeoutMs = Infinity, signal } = options;
  const captured = { stdout: '', stderr: '', exitCode: 0, timedOut: false };
  const stop$ = new ReplaySubject<void>(1);
  let failure: ClaudeError | undefined;

  function fail(error: ClaudeError): void {
    failure ??= error;
    stop$.next();
  }

  function collect(event: ProcessEvent): void {
    if (failure) return;
    if (event.type === 'line') captured.stdout += event.unterminated ? event.line : `${event.line}\n`;
    else if (event.type === 'stderr') captured.stderr += event.text;
    else captured.exitCode = event.exitCode;
    if (captured.stdout.length + captured.stderr.length <= MAX_LINE_LENGTH) return;
    fail(new ClaudeError('command_failed', `The command wrote over ${MAX_LINE_LENGTH / 2 ** 20} MiB.`));
  }

  const watching = abortOf(signal).subscribe(fail);
  if (failure) throw failure;
  const isLimited = timeoutMs !== Infinity;
  const timing = (isLimited ? timer(timeoutMs) : EMPTY).subscribe(() => (captured.timedOut = true));
  try {
    // Stdin closes at once, so the grace period is the time limit.
    const limited = { ...command, ...(isLimited && { graceMs: timeoutMs }) };
    const process$ = spawn(limited, stdin ? of(stdin) : EMPTY, stop$.pipe(map((): ProcessControl => 'end')));
    await lastValueFrom(process$.pipe(tap(collect), takeUntil(stop$.pipe(delay(EXIT_MS)))), {
      defaultValue: undefined,
    });
  } finally {
    watching.unsubscribe();
    timing.unsubscribe();
  }
  if (failure) throw failure as ClaudeError;
  return captured;
}
