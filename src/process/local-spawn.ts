import { closeSync, existsSync, mkdtempSync, openSync, rmSync, statSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { catchError, defer, distinctUntilChanged, NEVER, Observable, of, skip, startWith, switchMap } from 'rxjs';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import type { Child } from './child.js';
import { createMarker } from './daemons.js';
import { environmentOf } from './environment.js';
import { setKeepsAlive } from './keep-alive.js';
import { locate, notFound } from './locate.js';
import type { Command, ProcessControl, ProcessEvent, Spawn } from './spawn.js';
import { createTerminator } from './terminator.js';
import { startWatchdog, type TemporaryFiles } from './watchdog.js';

type Launcher = typeof import('./child.js');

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

const nullByte = (file: string): ClaudeError =>
  invalidOptions(`Cannot start ${file}. An argument or a variable holds a null byte.`);

/** The machine is out of descriptors, memory, pids or disk, which may pass, or else the file cannot be run. */
function cannotStart(file: string, cause: unknown): ClaudeError {
  if (cause instanceof ClaudeError) return cause;
  const { code = messageOf(cause), syscall = 'spawn' } = cause as NodeJS.ErrnoException;
  const message = `Cannot start ${file} (${code}).`;
  if (['EAGAIN', 'EMFILE', 'ENFILE', 'ENOMEM', 'ENOSPC'].includes(code)) return new ClaudeError('crashed', message);
  if (code === 'E2BIG') return invalidOptions(`${message} An option or an environment variable is too long.`);
  if (code === 'ERR_INVALID_ARG_VALUE') return nullByte(file);
  if (!syscall.startsWith('spawn')) return invalidOptions(`${message} Set TMPDIR to a folder that can be written.`);
  return new ClaudeError('binary_not_found', `${message} Check that it is a program that this user may run.`);
}

/** In a group of its own, the child is spared the terminal's Ctrl-C, which is the host's to act on. */
const leadsGroup = (command: Command): boolean => !command.terminal && process.platform !== 'win32';

/** Starts the child. What it makes on disk is noted in `files` at once, so that a failed start leaves nothing. */
function startCommand({ startChild }: Launcher, wanted: Command, files: TemporaryFiles): Child {
  checkDescriptors();
  // execa's refusal would quote the argument.
  if (wanted.args.some((arg) => arg.includes('\0'))) throw nullByte(wanted.file);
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
  return startChild(command.file, command.args, {
    cwd: files.scratch ?? command.cwd ?? '.',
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

/** A process starts busy. Bun counts each `ref`, so one too many would keep the host alive for good. */
const changesOf = (control$: Observable<ProcessControl>): Observable<ProcessControl> =>
  control$.pipe(startWith<ProcessControl>('busy'), distinctUntilChanged(), skip(1));

const process$ = (
  launcher: Launcher,
  ...[command, stdin$, control$ = NEVER]: Parameters<Spawn>
): Observable<ProcessEvent> =>
  new Observable<ProcessEvent>((subscriber) => {
    const files: TemporaryFiles = {};
    const children: Child[] = [];
    let failure: unknown;
    try {
      const started = startCommand(launcher, command, files);
      children.push(started);
      if (started.process.pid !== undefined && leadsGroup(command))
        children.push(startWatchdog(started.process, files));
    } catch (error) {
      failure = error;
    }
    const processes = children.map((each) => each.process);
    const [child] = processes;

    void Promise.allSettled(children.map(({ exit }) => exit)).then((outcomes) => {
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
    if (child.stdout) launcher.readLines(child.stdout, subscriber);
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

let loaded: Launcher | undefined;

/** Loaded on first use, so that a program with another `spawn` never pays for execa and split2. */
const launcher$ = defer(() => (loaded ? of(loaded) : load()));

async function load(): Promise<Launcher> {
  // Node never tries again an import that has failed, so none is begun in a shortage.
  checkDescriptors();
  loaded = await import('./child.js');
  return loaded;
}

/** Starts a process on this machine. It is the default `spawn`, and the one to wrap for a container or SSH. */
export const localSpawn: Spawn = (command, stdin$, control$) =>
  launcher$.pipe(
    catchError((error: unknown) => {
      throw cannotStart(command.file, error);
    }),
    switchMap((launcher) => process$(launcher, command, stdin$, control$)),
  );
