import { AsyncLocalStorage } from 'node:async_hooks';
import { Observable, tap } from 'rxjs';

interface Call {
  /** The host code that was awaited when this began. */
  readonly caller: Call | undefined;
  readonly depth: number;
  isAwaited: boolean;
}

const scope = new AsyncLocalStorage<Call>();

function awaitedCall(): Call | undefined {
  let call = scope.getStore();
  while (call && !call.isAwaited) call = call.caller;
  return call;
}

/** How many CLI processes, each through the next, are waiting for the code that is running now. */
export const nestingDepth = (): number => awaitedCall()?.depth ?? 0;

/** Runs a user's tool, hook or policy. Its signal fires if it is unsubscribed before it has answered. */
export const runHostCode = <T>(work: (signal: AbortSignal) => Observable<T>): Observable<T> =>
  new Observable((subscriber) => {
    const store = { caller: awaitedCall(), depth: nestingDepth() + 1, isAwaited: true };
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
