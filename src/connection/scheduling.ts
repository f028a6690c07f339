import { asyncScheduler, Observable, Subscription, type MonoTypeOperatorFunction } from 'rxjs';

const waiting: (() => void)[] = [];
let isBusy = false;

/**
 * Runs a task now or, if another is running, right after it. All protocol state changes inside such tasks, so a
 * subscriber that unsubscribes, sends or answers from within an event never finds that state half changed, and what
 * it did takes effect before the next line is read.
 */
export function serially(task: () => void): void {
  if (isBusy) return void waiting.push(task);
  isBusy = true;
  try {
    for (let next: typeof task | undefined = task; next; next = waiting.shift()) next();
  } finally {
    isBusy = false;
  }
}

/** Delivers each notification as a task of its own, behind whatever is already waiting. */
export const inOrder =
  <T>(): MonoTypeOperatorFunction<T> =>
  (source$) =>
    new Observable((subscriber) =>
      source$.subscribe({
        next: (value) => serially(() => subscriber.next(value)),
        error: (error: unknown) => serially(() => subscriber.error(error)),
        complete: () => serially(() => subscriber.complete()),
      }),
    );

/** Runs a task after a delay that does not keep Node alive. `Infinity` is never. */
export function after(delayMs: number, task: () => void): Subscription {
  const pending = new Subscription();
  if (delayMs === Infinity) return pending;
  const action = asyncScheduler.schedule(() => serially(() => pending.closed || task()), delayMs);
  // RxJS has no unreferenced timer, but its action holds Node's.
  (action as { id?: { unref?(): void } }).id?.unref?.();
  pending.add(action);
  return pending;
}
