import type { ChildProcess } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { defer, NEVER, Observable, of, switchMap } from 'rxjs';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import { environmentOf } from './environment.js';
import { locate, notFound } from './locate.js';
import { readLines } from './read-lines.js';
import type { ProcessEvent, Spawn } from './spawn.js';
import { createTerminator } from './terminator.js';
import { startWatchdog } from './watchdog.js';

interface Libraries {
  readonly execa: typeof import('execa').execa;
  readonly split2: typeof import('split2');
}

let loaded: Libraries | undefined;
const load = async (): Promise<Libraries> => {
  const [{ execa }, { default: split2 }] = await Promise.all([import('execa'), import('split2')]);
  return (loaded = { execa, split2 });
};

/** Loaded on first use, so that a program with another `spawn` never pays for them. */
const libraries$ = defer(() => (loaded ? of(loaded) : load()));

function checkFolder(cwd: string | undefined): void {
  if (cwd === undefined || (existsSync(cwd) && statSync(cwd).isDirectory())) return;
  throw invalidOptions(`The working folder ${cwd} does not exist, or is no folder. Create it, or correct "cwd".`);
}

/** The process is out of descriptors, memory or pids, which may pass, or else the file cannot be run. */
function cannotStart(file: string, code = 'unknown cause'): ClaudeError {
  const message = `Cannot start ${file} (${code}).`;
  if (['EAGAIN', 'EMFILE', 'ENFILE', 'ENOMEM'].includes(code)) return new ClaudeError('crashed', message);
  if (code === 'E2BIG') return invalidOptions(`${message} An option or an environment variable is too long.`);
  return new ClaudeError('binary_not_found', `${message} Check that it is a program that this user may run.`);
}

function keepNodeAlive(child: ChildProcess, isKept: boolean): void {
  for (const handle of [child, ...(child.stdio as (Socket | null)[])]) handle?.[isKept ? 'ref' : 'unref']?.();
}

function start(
  { execa, split2 }: Libraries,
  ...[wanted, stdin$, control$ = NEVER]: Parameters<Spawn>
): Observable<ProcessEvent> {
  return new Observable<ProcessEvent>((subscriber) => {
    // A missing folder would fail as ENOENT, just as a missing program does.
    checkFolder(wanted.cwd);
    const command = locate(wanted);
    if (!command) throw notFound(wanted);
    const scratch = command.scratchCwd ? mkdtempSync(join(tmpdir(), 'rxclaude-')) : undefined;
    // In a group of its own, the child is spared the terminal's Ctrl-C, which is the host's to act on.
    const detached = !command.terminal && process.platform !== 'win32';
    const running = execa(command.file, command.args, {
      cwd: scratch ?? command.cwd ?? process.cwd(),
      env: environmentOf(command),
      extendEnv: false,
      stdio: command.terminal ? 'inherit' : 'pipe',
      buffer: false,
      reject: false,
      detached,
      // execa's own cleanup installs signal handlers in the host.
      cleanup: false,
      forceKillAfterDelay: false,
    });
    const child = running as ChildProcess;
    if (detached) startWatchdog(execa, child, scratch);
    const terminateAfter = createTerminator(child, detached);

    if (child.stdout) readLines(child.stdout, split2, subscriber);
    child.stderr?.setEncoding('utf8').on('data', (text: string) => subscriber.next({ type: 'stderr', text }));
    void running.then(({ exitCode, signal, code }) => {
      if (scratch) rmSync(scratch, { recursive: true, force: true });
      const status = signal ? 128 + constants.signals[signal] : exitCode;
      if (status === undefined) return subscriber.error(cannotStart(command.file, code));
      subscriber.next({ type: 'exit', exitCode: status });
      subscriber.complete();
    });

    subscriber.add(() => terminateAfter(0));
    subscriber.add(
      control$.subscribe((wish) => (wish === 'end' ? terminateAfter(0) : keepNodeAlive(child, wish === 'busy'))),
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
}

/** Starts a process on this machine. It is the default `spawn`, and the one to wrap for a container or SSH. */
export const localSpawn: Spawn = (...args) => libraries$.pipe(switchMap((libraries) => start(libraries, ...args)));
