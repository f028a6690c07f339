import type { ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import type { execa as Execa } from 'execa';

// `read` returns when the host is gone, however it went. The child gets two seconds to end its tools and save its cost.
const SCRIPT = `
read _
kill -TERM "$1"
for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do kill -0 "$1" || break; sleep 0.1; done
kill -KILL "-$1"
[ -z "$2" ] || rmdir "$2"`;

/**
 * Ends a child if the host dies, with no handler in the host. The watchdog also holds the child's stdin, since the
 * CLI takes a closed stdin as a go-ahead, and would make one more request before the signal landed.
 */
export function startWatchdog(execa: typeof Execa, child: ChildProcess, scratchFolder = ''): void {
  if (child.pid === undefined || !child.stdin) return;
  const watchdog = execa('/bin/sh', ['-c', SCRIPT, 'rxclaude-watchdog', String(child.pid), scratchFolder], {
    stdio: ['pipe', 'ignore', 'ignore', child.stdin],
    env: { PATH: process.env.PATH },
    extendEnv: false,
    cwd: '/',
    detached: true,
    cleanup: false,
    reject: false,
  });
  watchdog.unref();
  (watchdog.stdin as Socket | null)?.unref();
  // It must never outlive the child, or it could signal a pid that has been reused.
  child.once('exit', () => watchdog.kill('SIGKILL'));
}
