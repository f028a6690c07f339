import { asyncScheduler, concatMap, last, NEVER, Observable, range } from 'rxjs';
import { setKeepsAlive } from '../process/keep-alive.js';

/** Emits after a delay that does not keep Node alive. `Infinity` is never. */
export function after$(delayMs: number): Observable<void> {
  if (delayMs === Infinity) return NEVER;
  return new Observable((subscriber) => {
    const action = asyncScheduler.schedule(() => {
      subscriber.next();
      subscriber.complete();
    }, delayMs);
    // RxJS has no unreferenced timer, but its action holds Node's.
    setKeepsAlive((action as { id?: unknown }).id, false);
    return action;
  });
}

export const DEADLINE_PARTS = 4;

/** A deadline for the CLI. It passes in parts, so that a host whose event loop was blocked uses up only one of them. */
export const deadline$ = (delayMs: number): Observable<void> =>
  range(DEADLINE_PARTS).pipe(
    concatMap(() => after$(delayMs / DEADLINE_PARTS)),
    last(),
  );
