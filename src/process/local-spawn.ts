import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, existsSync, mkdtempSync, openSync, rmSync, statSync } from 'node:fs';
import { constants, devNull, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { distinctUntilChanged, NEVER, Observable, skip, startWith } from 'rxjs';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import { createMarker } from './daemons.js';
import { environmentOf } from './environment.js';
import { setKeepsAlive } from './keep-alive.js';
import { locate, notFound } from './locate.js';
import { readLines } from './read-lines.js';
import type { Command, ProcessControl, ProcessEvent, Spawn } from './spawn.js';
import { createTerminator } from './terminator.js';
import { startWatchdog, type TemporaryFiles } from './watchdog.js';

function checkFolder(cwd: string | undefined): void {
  if (cwd === undefined || (existsSync(cwd) && statSync(cwd).isDirectory())) return;
  throw invalidOptions(`The working folder ${cwd} does not exist, or is no folder. Create it, or correct "cwd".`);
}

/** What the pipes of a child and its watchdog take while they start. */
const DESCRIPTORS_NEEDED = 12;

/** Node leaks the pipes of a spawn that runs out of descriptors halfway, so each retry would make the shortage worse. */
function checkDescriptors(): void {
  const opened: number[] = [];
  try {
    while (opened.length < DESCRIPTORS_NEEDED) opened.push(openSync(devNull, 'r'));
  } catch (error) {
    // Any other error is no sign of a shortage.
    if (/^E[MN]FILE$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error;
  } finally {
    for (const descriptor of opened) closeSync(descriptor);
  }
}

/** The machine is out of descriptors, memory, pids or disk, which may pass, or else the file cannot be run. */
function cannotStart(file: string, cause: unknown): ClaudeError {
  if (cause instanceof ClaudeError) return cause;
  const { code = messageOf(cause), syscall = 'spawn' } = cause as NodeJS.ErrnoException;
  const message = `Cannot start ${file} (${code}).`;
  if (['EAGAIN', 'EMFILE', 'ENFILE', 'ENOMEM', 'ENOSPC'].includes(code)) return new ClaudeError('crashed', message);
  if (code === 'E2BIG') return invalidOptions(`${message} An option or an environment variable is too long.`);
  if (code === 'ERR_INVALID_ARG_VALUE')
    return invalidOptions(`${message} An argument or a variable holds a null byte.`);
  if (!syscall.startsWith('spawn')) return invalidOptions(`${message} Set TMPDIR to a folder that can be written.`);
  return new ClaudeError('binary_not_found', `${message} Check that it is a program that this user may run.`);
}

/** In a group of its own, the child is spared the terminal's Ctrl-C, which is the host's to act on. */
const leadsGroup = (command: Command): boolean => !command.terminal && process.platform !== 'win32';

/** Starts the child. What it makes on disk is noted in `files` at once, so that a failed start leaves nothing. */
function startChild(wanted: Command, files: TemporaryFiles): ChildProcess {
  checkDescriptors();
  // A missing folder would fail as ENOENT, just as a missing program does.
  checkFolder(wanted.cwd);
  const command = locate(wanted);
  if (!command) throw notFound(wanted);
  const env = environmentOf(command);
  if (command.scratchCwd) files.scratch = mkdtempSync(join(tmpdir(), 'rxclaude-'));
  if (command.endDaemons && leadsGroup(command)) {
    files.marker = createMarker(env.CLAUDE_ENV_FILE && resolve(command.cwd ?? '', env.CLAUDE_ENV_FILE));
    env.CLAUDE_ENV_FILE = files.marker;
  }
  return spawn(command.file, command.args, {
    cwd: files.scratch ?? command.cwd,
    env,
    stdio: command.terminal ? 'inherit' : 'pipe',
    detached: leadsGroup(command),
    windowsHide: !command.terminal,
  });
}

function removeFiles({ scratch, marker }: TemporaryFiles): void {
  for (const path of [scratch, marker]) {
    try {
      if (path) rmSync(path, { recursive: true, force: true });
    } catch {
      // A file left in the temporary folder is no reason to fail a run.
    }
  }
}

/** Gives the exit code once the output is read, or rejects if the process did not start. */
const exitOf = (child: ChildProcess): Promise<number> =>
  new Promise((resolve, reject) => {
    // A running child's errors are signals that could not be sent.
    child.on('error', (error) => child.pid === undefined && reject(error));
    child.once('close', (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 0)));
  });

/** A process starts busy. Bun counts each `ref`, so one too many would keep the host alive for good. */
const changesOf = (control$: Observable<ProcessControl>): Observable<ProcessControl> =>
  control$.pipe(startWith<ProcessControl>('busy'), distinctUntilChanged(), skip(1));

/** Starts a process on this machine. It is the default `spawn`, and the one to wrap for a container or SSH. */
export const localSpawn: Spawn = (command, stdin$, control$ = NEVER) =>
  new Observable<ProcessEvent>((subscriber) => {
    const files: TemporaryFiles = {};
    const processes: ChildProcess[] = [];
    let failure: unknown;
    try {
      const child = startChild(command, files);
      processes.push(child);
      if (child.pid !== undefined && leadsGroup(command)) processes.push(startWatchdog(child, files));
    } catch (error) {
      failure = error;
    }
    const [child] = processes;

    void Promise.allSettled(processes.map(exitOf)).then((outcomes) => {
      removeFiles(files);
      failure ??= outcomes.find((outcome) => outcome.status === 'rejected')?.reason;
      const [exit] = outcomes;
      if (failure || exit?.status !== 'fulfilled') return subscriber.error(cannotStart(command.file, failure));
      subscriber.next({ type: 'exit', exitCode: exit.value });
      subscriber.complete();
    });
    if (child?.pid === undefined) return;

    const terminateAfter = createTerminator(child, leadsGroup(command));
    subscriber.add(() => terminateAfter(0));
    // The exit says why a child has stopped reading.
    child.stdin?.on('error', () => {});
    if (child.stdout) readLines(child.stdout, subscriber);
    child.stderr?.setEncoding('utf8').on('data', (text: string) => subscriber.next({ type: 'stderr', text }));
    // A child with no watchdog could outlive the host, so it is given no input.
    if (failure || processes.some(({ pid }) => pid === undefined)) return terminateAfter(0);

    subscriber.add(
      changesOf(control$).subscribe((wish) => {
        if (wish === 'end') terminateAfter(0);
        else for (const handle of [...processes, ...child.stdio]) setKeepsAlive(handle, wish === 'busy');
      }),
    );
    return stdin$.subscribe({
      next: (text) => child.stdin?.writable && child.stdin.write(text),
      error: () => terminateAfter(0),
      complete: () => {
        child.stdin?.end();
        if (command.graceMs !== undefined) terminateAfter(command.graceMs);
      },
    });
  });
