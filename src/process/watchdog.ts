import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Child } from './child.js';
import { END_DAEMONS } from './daemons.js';
import { setKeepsAlive } from './keep-alive.js';

const SHELL = '/bin/sh';

// `read` gets a line when the child has exited, and fails when the host is gone, however it went. The child then gets
// two seconds to end its tools and save its cost.
const SHELL_SCRIPT = `${END_DAEMONS}
child=$1 scratch=$2 marker=$3
if ! read _; then
  kill -TERM $child
  for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do kill -0 $child || break; sleep 0.1; done
  kill -KILL -$child
  [ -z "$marker" ] || { end_daemons; rm -f "$marker"; }
  [ -z "$scratch" ] || rmdir "$scratch"
elif [ -n "$marker" ]; then
  end_daemons
fi`;

// The same for an image with no shell, where there is no Bash to leave daemons. It takes far more memory.
const NODE_SCRIPT = `
const [child, scratch, marker] = process.argv.slice(-3);
const attempt = (action) => { try { action(); return true; } catch { return false; } };
process.stdin.on('data', () => process.exit()).on('end', async () => {
  attempt(() => process.kill(child, 'SIGTERM'));
  for (let i = 0; i < 20 && attempt(() => process.kill(child, 0)); i++) await new Promise((go) => setTimeout(go, 100));
  attempt(() => process.kill(-child, 'SIGKILL'));
  attempt(() => require('node:fs').unlinkSync(marker));
  attempt(() => require('node:fs').rmdirSync(scratch));
});`;

// A child that is being ended can write to the folder again, so it is removed once more when the child must be gone.
// A service manager signals all of a service's processes at once.
const FOLDER_SHELL_SCRIPT = `trap '' HUP INT TERM; read _; rm -rf "$1"; sleep 3; rm -rf "$1"`;

const FOLDER_NODE_SCRIPT = `
const remove = () => require('node:fs').rm(process.argv.at(-1), { recursive: true, force: true }, () => {});
for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, () => {});
process.stdin.resume().on('end', () => { remove(); setTimeout(remove, 3000); });`;

/** How long the search for daemons may hold up the report of an exit. */
const SEARCH_MS = 5000;

/** What is made on disk for a child, and must go with it. */
export interface TemporaryFiles {
  /** Its empty working folder. */
  scratch?: string;
  /** The file by which its daemons are found. */
  marker?: string;
}

function spawnScript(forShell: string, forNode: string, args: string[], held?: ChildProcess['stdin']): ChildProcess {
  const [file, ...script] = existsSync(SHELL) ? [SHELL, '-c', forShell] : [process.execPath, '-e', forNode];
  const watchdog = spawn(file, [...script, 'rxclaude-watchdog', ...args], {
    stdio: ['pipe', 'ignore', 'ignore', held],
    // Under Electron, execPath is the application.
    env: { PATH: `${process.env.PATH}:/usr/bin:/bin:/usr/sbin`, ELECTRON_RUN_AS_NODE: '1' },
    cwd: '/',
    detached: true,
    windowsHide: true,
  });
  // One that was killed cannot be written to.
  watchdog.stdin?.on('error', () => {});
  setKeepsAlive(watchdog.stdin, false);
  return watchdog;
}

/** Starts a process that removes a folder if the host dies, and gives the function that ends that process. */
export async function watchFolder(folder: string): Promise<() => void> {
  const watchdog = spawnScript(FOLDER_SHELL_SCRIPT, FOLDER_NODE_SCRIPT, [resolve(folder)]);
  await once(watchdog, 'spawn');
  setKeepsAlive(watchdog, false);
  return () => void watchdog.kill('SIGKILL');
}

/**
 * Starts a process that ends a child if the host dies, with no handler in the host, and that ends the child's daemons
 * however the child goes. It exits when that is done. It also holds the child's stdin, since the CLI takes a closed
 * stdin as a go-ahead, and would make one more request before the signal landed.
 */
export function startWatchdog(child: ChildProcess, { scratch = '', marker = '' }: TemporaryFiles): Child {
  const watchdog = spawnScript(SHELL_SCRIPT, NODE_SCRIPT, [String(child.pid), scratch, marker], child.stdin);
  child.once('exit', () => {
    // From here on it must not signal the child's pid, which could be reused.
    watchdog.stdin?.end('\n');
    const deadline = setTimeout(() => watchdog.kill('SIGKILL'), SEARCH_MS);
    setKeepsAlive(deadline, false);
    watchdog.once('exit', () => clearTimeout(deadline));
  });
  const exit = new Promise<number>((resolve, reject) => {
    // Once it runs, its errors are signals that could not be sent.
    watchdog.on('error', (error) => watchdog.pid === undefined && reject(error));
    watchdog.once('close', (code) => resolve(code ?? 0));
  });
  return { process: watchdog, exit };
}
