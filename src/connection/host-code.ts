import { AsyncLocalStorage } from 'node:async_hooks';
import { defer, EMPTY, ignoreElements, Observable, tap } from 'rxjs';
import { invalidOptions } from '../errors/claude-error.js';
import { after$ } from './timers.js';

/** Host code that only leaves a prompt for later has returned by then. */
const OWN_PROMPT_MS = 1000;

interface Call {
  /** The host code that was awaited when this began. */
  readonly caller: Call | undefined;
  readonly depth: number;
  /** The conversation whose turn waits for it. */
  readonly sessionId: string | undefined;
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

const holdsUp = (call: Call | undefined, id: string): boolean =>
  !!call?.isAwaited && (call.sessionId === id || holdsUp(call.caller, id));

/** Errors if the code that is running now goes on holding up this conversation, which then never takes its prompt. */
export const checkNotOwn$ = (id: string): Observable<never> =>
  defer(() => {
    const call = awaitedCall();
    if (!holdsUp(call, id)) return EMPTY;
    const check = (): void => {
      if (!holdsUp(call, id)) return;
      throw invalidOptions(
        'A host tool, hook or policy that awaits a prompt to its own conversation would wait for itself. ' +
          'Use session.submit(), or a fork.',
      );
    };
    return after$(OWN_PROMPT_MS).pipe(tap(check), ignoreElements());
  });

/** Runs a user's tool, hook or policy. Its signal fires if it is unsubscribed before it has answered. */
export const runHostCode = <T>(work: (signal: AbortSignal) => Observable<T>, sessionId?: string): Observable<T> =>
  new Observable((subscriber) => {
    const store = { caller: awaitedCall(), depth: nestingDepth() + 1, sessionId, isAwaited: true };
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
