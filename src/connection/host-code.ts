import { AsyncLocalStorage } from 'node:async_hooks';
import { Observable, tap } from 'rxjs';

const scope = new AsyncLocalStorage<{ readonly depth: number; isAwaited: boolean }>();

/** How many CLI processes, each through the next, are waiting for the code that is running now. */
export function nestingDepth(): number {
  const store = scope.getStore();
  return store?.isAwaited ? store.depth : 0;
}

/** Runs a user's tool, hook or policy. Its signal fires if it is unsubscribed before it has answered. */
export const runHostCode = <T>(work: (signal: AbortSignal) => Observable<T>): Observable<T> =>
  new Observable((subscriber) => {
    const store = { depth: nestingDepth() + 1, isAwaited: true };
    const controller = new AbortController();
    const settle = (): void => {
      store.isAwaited = false;
    };
    subscriber.add(() => {
      if (store.isAwaited) controller.abort();
      settle();
    });
    const settling = tap<T>({ next: settle, error: settle, complete: settle });
    return scope.run(store, () => work(controller.signal).pipe(settling).subscribe(subscriber));
  });
