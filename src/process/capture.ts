import { EMPTY, of, Subscription, timer } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';
import { abortOf } from './aborted.js';
import { MAX_LINE_BYTES } from './read-lines.js';
import type { Command, Spawn } from './spawn.js';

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

/** Runs a command to its end. It rejects only when the command cannot start, writes too much or is aborted. */
export function capture(spawn: Spawn, command: Command, options: CaptureOptions = {}): Promise<Captured> {
  const { stdin, timeoutMs = Infinity, signal } = options;
  const running = new Subscription();
  const captured = { stdout: '', stderr: '', exitCode: 0, timedOut: false };

  return new Promise<Captured>((resolve, reject) => {
    running.add(abortOf(signal).subscribe((error) => (running.unsubscribe(), reject(error))));
    if (running.closed) return;
    const isLimited = timeoutMs !== Infinity;
    if (isLimited) running.add(timer(timeoutMs).subscribe(() => (captured.timedOut = true)));
    // Stdin closes at once, so the grace period is the time limit.
    const process$ = spawn({ ...command, ...(isLimited && { graceMs: timeoutMs }) }, stdin ? of(stdin) : EMPTY);
    running.add(
      process$.subscribe({
        next: (event) => {
          if (event.type === 'line') captured.stdout += event.unterminated ? event.line : `${event.line}\n`;
          else if (event.type === 'stderr') captured.stderr += event.text;
          else captured.exitCode = event.exitCode;
          if (captured.stdout.length + captured.stderr.length <= MAX_LINE_BYTES) return;
          reject(new ClaudeError('command_failed', `The command wrote over ${MAX_LINE_BYTES / 2 ** 20} MiB.`));
        },
        error: reject,
        complete: () => resolve(captured),
      }),
    );
  }).finally(() => running.unsubscribe());
}
