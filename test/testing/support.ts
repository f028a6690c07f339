import { asyncScheduler, type Observable } from 'rxjs';
import { TestScheduler, type RunHelpers } from 'rxjs/testing';
import { expect } from 'vitest';
import type { ClaudeError } from 'rxclaude';

/** Runs a test in virtual time, until nothing is left to happen. */
export const inVirtualTime = <T>(body: (helpers: RunHelpers) => T) =>
  new TestScheduler((actual, expected) => expect(actual).toEqual(expected)).run(body);

export const at = (ms: number, task: () => unknown) => asyncScheduler.schedule(() => void task(), ms);

/** Subscribes, and gives a record that fills in as the stream goes on. */
export function watch<T>(source$: Observable<T>) {
  const seen: { values: T[]; times: number[]; error?: ClaudeError; endedAt?: number; stop(): void } = {
    values: [],
    times: [],
    stop: () => subscription.unsubscribe(),
  };
  const subscription = source$.subscribe({
    next: (value) => (seen.values.push(value), seen.times.push(asyncScheduler.now())),
    error: (error) => Object.assign(seen, { error, endedAt: asyncScheduler.now() }),
    complete: () => (seen.endedAt = asyncScheduler.now()),
  });
  return seen;
}
