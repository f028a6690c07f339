import { defer, from, isObservable, mergeMap, of, take, type Observable } from 'rxjs';

/** What any callback may return: a value, a Promise of one, or an Observable whose first value counts. */
export type Awaitable<T> = T | PromiseLike<T> | Observable<T>;

const isPromiseLike = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

function toObservable<T>(answer: Awaitable<T>): Observable<T> {
  if (isObservable(answer)) return answer.pipe(take(1));
  // An async function may well resolve to an Observable.
  return isPromiseLike(answer) ? from(answer).pipe(mergeMap(toObservable<T>)) : of(answer);
}

/** Calls a user's callback on subscription. Only a Promise leaves virtual time; a throw becomes an error. */
export const answerOf = <T>(callback: () => Awaitable<T>): Observable<T> => defer(() => toObservable(callback()));
