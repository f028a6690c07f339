import { asyncScheduler, NEVER, Observable } from 'rxjs';
import { setKeepsAlive } from '../process/keep-alive.js';

function afterParts$(partMs: number, count: number): Observable<void> {
  return new Observable((subscriber) => {
    let left = count;
    const action = asyncScheduler.schedule(function () {
      // With the same delay, RxJS keeps the same timer.
      if (--left > 0) return void this.schedule(undefined, partMs);
      subscriber.next();
      subscriber.complete();
    }, partMs);
    // RxJS has no unreferenced timer, but its action holds Node's.
    setKeepsAlive((action as { id?: unknown }).id, false);
    return action;
  });
}

/** Emits after a delay that does not keep Node alive. `Infinity` is never. */
export const after$ = (delayMs: number): Observable<void> => (delayMs === Infinity ? NEVER : afterParts$(delayMs, 1));

export const DEADLINE_PARTS = 4;

/** A deadline for the CLI. It passes in parts, so that a host whose event loop was blocked uses up only one of them. */
export const deadline$ = (delayMs: number): Observable<void> => afterParts$(delayMs / DEADLINE_PARTS, DEADLINE_PARTS);
