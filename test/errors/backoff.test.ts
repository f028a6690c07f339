import { expect, onTestFinished, test, vi } from 'vitest';
import { createBackoff } from '../../src/errors/backoff.js';
import { build } from '../../src/testing/builders/index.js';

const waits = (options: object, error = build.error('server'), attempts = [1, 2, 3, 4]) =>
  attempts.map((attempt) => createBackoff({ jitter: 0, ...options })(error, attempt));

test.each([
  [{}, [1000, 2000, 4000, undefined]],
  [{ count: 4, maxMs: 3000 }, [1000, 2000, 3000, 3000]],
  [{ count: 2, factor: 1 }, [1000, 1000, undefined, undefined]],
  [{ count: 0 }, [undefined, undefined, undefined, undefined]],
])('%o waits %j', (options, expected) => {
  expect(waits(options)).toEqual(expected);
});

test('the wait stays a number after thousands of attempts', () => {
  expect(waits({ count: Infinity }, undefined, [5000])).toEqual([30_000]);
  expect(waits({ count: Infinity, initialMs: 0 }, undefined, [5000])).toEqual([0]);
});

test('jitter shortens a wait, but never below retryAfterMs', () => {
  const random = vi.spyOn(Math, 'random').mockReturnValue(0.5);
  onTestFinished(() => random.mockRestore());
  const limited = build.error('rate_limit', { retryAfterMs: 1200 });
  expect(waits({ jitter: 0.5 }, limited)).toEqual([1200, 1500, 3000, undefined]);
});

test('gives no wait for an error that is not retryable, or whose limit lifts too late', () => {
  expect(waits({}, build.error('auth'), [1])).toEqual([undefined]);
  expect(waits({ maxRetryAfterMs: 5 }, build.error('rate_limit', { retryAfterMs: 6 }), [1])).toEqual([undefined]);
});

test.each([{ count: -1 }, { initialMs: NaN }, { maxMs: 2 ** 31 }, { factor: 0.5 }, { jitter: '1' }, { tries: 3 }])(
  'refuses %o by name',
  (options) => {
    expect(() => createBackoff(options as object)).toThrow(`"${Object.keys(options)[0]}"`);
  },
);
