import { AsyncLocalStorage } from 'node:async_hooks';
import { Observable } from 'rxjs';

const scope = new AsyncLocalStorage<{ isAwaited: boolean }>();

/** Whether a CLI process is waiting for the code that is running now. A run started from there must not queue. */
export const isInHostCode = (): boolean => scope.getStore()?.isAwaited ?? false;

/** Runs a user's tool, hook or policy. Its signal fires if it is unsubscribed before it has answered. */
export const runHostCode = <T>(work: (signal: AbortSignal) => Observable<T>): Observable<T> =>
  new Observable((subscriber) => {
    const store = { isAwaited: true };
    const controller = new AbortController();
    const settle = (): unknown => (store.isAwaited = false);
    subscriber.add(() => {
      if (store.isAwaited) controller.abort();
      settle();
    });
    return scope.run(store, () =>
      work(controller.signal).subscribe({
        next: (value) => (settle(), subscriber.next(value)),
        error: (error: unknown) => (settle(), subscriber.error(error)),
        complete: () => (settle(), subscriber.complete()),
      }),
    );
  });
