import { fromEvent, map, merge, of, share, take, type Observable } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';

/** One listener for each signal, however many runs it stops. Node warns of a leak past ten. */
const shared = new WeakMap<AbortSignal, Observable<AbortSignal>>();

function firing$(signal: AbortSignal): Observable<AbortSignal> {
  if (signal.aborted) return of(signal);
  const fired$ = shared.get(signal) ?? fromEvent(signal, 'abort', () => signal).pipe(share());
  shared.set(signal, fired$);
  return fired$;
}

/** Emits an `aborted` error when the first of the signals fires, at once if one has. */
export function abortOf(signals: AbortSignal | readonly AbortSignal[] = []): Observable<ClaudeError> {
  return merge(...[signals].flat().map(firing$)).pipe(
    take(1),
    map(({ reason }) => new ClaudeError('aborted', `Stopped by its signal: ${messageOf(reason)}`, { cause: reason })),
  );
}
