import { Observable, Subject, takeUntil, type MonoTypeOperatorFunction } from 'rxjs';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import { bufferLimit, type BufferOptions } from './buffer-limit.js';

const tooLate = (limit: number): ClaudeError =>
  invalidOptions(
    `This subscriber came too late: the run has emitted more than the ${limit} values that shareRun keeps. ` +
      'Subscribe sooner, or raise maxBuffered.',
  );

const stopped = (): ClaudeError =>
  new ClaudeError(
    'aborted',
    'The shared run was stopped when its last subscriber left. shareRun never starts another.',
  );

/**
 * Gives one run to many subscribers, and replays it to late ones. The first subscriber starts it, and it stops when
 * the last one leaves. It never starts twice: whoever comes after such a stop gets the replay, then an `aborted` error.
 *
 * Past `maxBuffered` values the replay is let go. Present subscribers carry on, and a later one gets an error.
 *
 * @example
 * const run$ = claude.query('Fix the build').pipe(shareRun());
 * run$.pipe(textDeltas()).subscribe(showText);
 * run$.pipe(cumulativeCost()).subscribe(showCost);
 */
export function shareRun<T>(options: BufferOptions = {}): MonoTypeOperatorFunction<T> {
  const limit = bufferLimit(options);
  return (source$) => {
    const live$ = new Subject<T>();
    const deserted$ = new Subject<void>();
    let past: T[] | undefined = [];
    let subscribers = 0;
    let isStarted = false;

    function next(value: T): void {
      if (past && past.push(value) > limit) past = undefined;
      live$.next(value);
    }

    function leave(): void {
      if (--subscribers > 0) return;
      // A subject that has ended keeps its own ending.
      live$.error(stopped());
      deserted$.next();
    }

    return new Observable<T>((subscriber) => {
      subscribers++;
      subscriber.add(leave);
      // The replay can make the run emit, as when it answers a request. Those values join the end of this loop.
      for (let index = 0; past && index < past.length && !subscriber.closed; index++) subscriber.next(past[index]!);
      if (!past) return subscriber.error(tooLate(limit));
      live$.subscribe(subscriber);
      if (isStarted || subscriber.closed) return;
      isStarted = true;
      source$
        .pipe(takeUntil(deserted$))
        .subscribe({ next, error: (error: unknown) => live$.error(error), complete: () => live$.complete() });
    });
  };
}
