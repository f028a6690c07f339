import { concatMap, defaultIfEmpty, EMPTY, filter, map, mergeMap, take, timeout, type Observable } from 'rxjs';
import type { Storage } from '../store/storage.js';
import { readRecord$, savedIn } from '../turns/journal-record.js';
import { hasWork } from '../turns/saved.js';

/** A conversation that is still held after this long is at work somewhere, and so is not suspended. */
const HELD_MS = 1000;
const AT_ONCE = 64;

/** Emits the id of each conversation that a client of this name has left with work to do. */
export function suspendedIds$(storage: Storage, name: string): Observable<string> {
  const hasWork$ = (id: string): Observable<unknown> =>
    readRecord$(storage, id).pipe(
      map(savedIn),
      filter((saved) => saved?.setUp.name === name && hasWork(saved)),
    );
  const isFree$ = (id: string): Observable<unknown> =>
    storage.lock$(id).pipe(
      timeout({ first: HELD_MS, with: () => EMPTY }),
      take(1),
      concatMap((release) => release().pipe(defaultIfEmpty(undefined))),
    );
  // It is read again, since whoever held it may have finished it.
  const ifSuspended$ = (id: string): Observable<string> =>
    hasWork$(id).pipe(
      concatMap(() => isFree$(id)),
      concatMap(() => hasWork$(id)),
      map(() => id),
    );
  return storage.journalIds$().pipe(mergeMap(ifSuspended$, AT_ONCE));
}
