import { Observable, type MonoTypeOperatorFunction } from 'rxjs';
import type { Mailbox } from '../../internal.js';

/** Delivers each notification as a task of its own, so that a fake process does one thing at a time. */
export const inOrder =
  <T>(mailbox: Mailbox): MonoTypeOperatorFunction<T> =>
  (source$) =>
    new Observable((subscriber) =>
      source$.subscribe({
        next: (value) => mailbox.post(() => subscriber.next(value)),
        error: (error: unknown) => mailbox.post(() => subscriber.error(error)),
        complete: () => mailbox.post(() => subscriber.complete()),
      }),
    );
