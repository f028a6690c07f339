import { deepStrictEqual } from 'node:assert';
import { TestScheduler } from 'rxjs/testing';
import { expect, test } from 'vitest';
import { build, readableMarbles, type AssertEqual } from '../../src/testing/builders/index.js';

const ls = build.toolUse('Bash', { command: 'ls' });
const values = {
  u: ls,
  U: build.toolResult(ls, 'a.txt'),
  c: build.cost(0.25),
  d: build.cost(0.25, { id: 'other' }),
  m: expect.objectContaining({ type: 'assistant' }),
  x: { type: 'assistant' },
};

function failureOf(got: string, want: string, assertEqual: AssertEqual = (a, b) => expect(a).toEqual(b)): any {
  try {
    new TestScheduler(readableMarbles(assertEqual)).run(({ cold, expectObservable }) =>
      expectObservable(cold(got, values, build.error('auth'))).toBe(want, values),
    );
  } catch (error) {
    return error;
  }
}

test('a failure shows a line for each event, and a matcher that matches is no difference', () => {
  expect(failureOf('-u-U-#', '-m-c-|')).toMatchObject({
    actual: [
      '1 ms: call Bash {"command":"ls"}',
      '3 ms: tool result "a.txt"',
      '5 ms: error auth: A built failure: auth.',
    ],
    expected: ['1 ms: call Bash {"command":"ls"}', '3 ms: cost $0.25', '5 ms: complete'],
  });
});

test('a difference that the lines do not show still fails, with the value that differs', () => {
  expect(failureOf('-u-c|', '-u-d|', deepStrictEqual).expected).toMatchObject({
    notification: { value: { id: 'other' } },
  });
});

test('equal marbles pass, and a value that only looks like an event is no error of its own', () => {
  expect(failureOf('-u-c|', '-m-c|')).toBeUndefined();
  expect(failureOf('-x|', '--|').actual).toEqual(['1 ms: a value', '2 ms: complete']);
});
