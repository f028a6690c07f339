import type { ChildProcess } from 'node:child_process';
import { setKeepsAlive } from './keep-alive.js';

/** How long a process has to obey SIGTERM. */
const KILL_AFTER_MS = 2000;
/** How long a straggler may hold the pipes of a process that has exited. */
const DRAIN_MS = 1000;

function killQuietly(pid: number): void {
  try {
    process.kill(pid, 'SIGKILL');
  } catch {
    // It is already gone.
  }
}

/** The CLI's tools run in process groups of their own, and a killed CLI cannot end them. */
async function killTree(child: ChildProcess, pid: number): Promise<void> {
  const descendants = await import('pidtree').then(({ pidtree }) => pidtree(pid)).catch(() => []);
  child.kill('SIGKILL');
  descendants.forEach(killQuietly);
}

/** Sees a child out. The function that it gives sends SIGTERM after a delay, and SIGKILL if that is ignored. */
export function createTerminator(child: ChildProcess, leadsGroup: boolean): (delayMs: number) => void {
  const { pid } = child;
  const timers: NodeJS.Timeout[] = [];
  let isOver = pid === undefined;

  function after(delayMs: number, action: () => void): void {
    const timer = setTimeout(action, delayMs);
    setKeepsAlive(timer, false);
    timers.push(timer);
  }

  function terminate(): void {
    if (isOver || pid === undefined) return;
    isOver = true;
    child.kill('SIGTERM');
    after(KILL_AFTER_MS, () => void killTree(child, pid));
  }

  child.once('exit', () => {
    isOver = true;
    timers.forEach(clearTimeout);
    if (leadsGroup && pid !== undefined) killQuietly(-pid);
    // setImmediate lets the event loop read what is still in the pipes.
    after(DRAIN_MS, () => setImmediate(() => child.stdio.forEach((pipe) => pipe?.destroy())));
  });
  child.once('close', () => timers.forEach(clearTimeout));

  return (delayMs) => {
    if (delayMs === 0) terminate();
    else if (!isOver) after(delayMs, terminate);
  };
}
