import { asyncScheduler } from 'rxjs';
import type { PooledProcess } from '../connection/pooled-process.js';
import type { IdleProcesses, Pooled } from './idle-processes.js';

/** A process is retired at this age, or after this many queries, since it grows and has read its sign-in only once. */
const MAX_AGE_MS = 300_000;
const MAX_RUNS = 200;
const IDLE_MS = 30_000;
/** For all the clients of the program together, since one that is made for a single query is seldom closed. */
const MAX_KEPT = 8;

const kept = new Map<Pooled, IdleProcesses>();

const timeLeftMs = ({ startedAt }: PooledProcess): number => startedAt + MAX_AGE_MS - asyncScheduler.now();

/** Whether a process may serve another query after its present one. */
export const isFitToKeep = (process: PooledProcess): boolean =>
  process.runCount + 1 < MAX_RUNS && timeLeftMs(process) > 0;

/** Lets the process of a sealed query wait for the next one. */
export function keep(pooled: Pooled, idle: IdleProcesses): void {
  if (pooled.process.runCount === 1) pooled.process.gone$.subscribe(() => kept.delete(pooled));
  kept.delete(pooled);
  kept.set(pooled, idle);
  idle.add(pooled, Math.min(IDLE_MS, timeLeftMs(pooled.process)));
  const waiting = [...kept].filter(([each, owner]) => owner.has(each));
  for (const [each, owner] of waiting.slice(0, -MAX_KEPT)) owner.end(each);
}
