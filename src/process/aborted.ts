import { fromEvent, map, merge, of, take, type Observable } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';

/** Emits an `aborted` error when the first of the signals fires, at once if one has. */
export function abortOf(signals: AbortSignal | readonly AbortSignal[] = []): Observable<ClaudeError> {
  const fired = [signals]
    .flat()
    .map((signal) => (signal.aborted ? of(signal) : fromEvent(signal, 'abort', () => signal)));
  return merge(...fired).pipe(
    take(1),
    map(({ reason }) => new ClaudeError('aborted', `Stopped by its signal: ${messageOf(reason)}`, { cause: reason })),
  );
}
