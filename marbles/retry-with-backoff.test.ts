import { retryWithBackoff } from 'rxclaude/operators';
import { defer } from 'rxjs';
import { expect, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check, having, marbles } from './support/marbles.js';

const values = { a: build.textDelta('Hel'), r: build.result({ text: 'Hello' }), u: build.toolUse('Bash'), n: null };
const overloaded = build.error('overloaded');
const exact = { initialMs: 2, jitter: 0 };

// prettier-ignore
test('subscribes again until an attempt succeeds', async () => {
  const timelines = marbles(({ cold, expectObservable, expectSubscriptions, showSource, shown }) => {
    const attempts = [cold('-a-#', values, overloaded), cold('-#', values, overloaded), cold('-a-r-|', values)];
    attempts.forEach((attempt$, index) => showSource(attempt$, `attempt ${index + 1}`));
    const waiting = [...attempts];
    const output$ = defer(() => waiting.shift()!).pipe(retryWithBackoff({ jitter: 0 }));
    expectObservable(shown(output$)).toBe('-a-- 1s - 2s a-r-|', values);
    expectSubscriptions(attempts[0]!.subscriptions).toBe('^--!');
    expectSubscriptions(attempts[1]!.subscriptions).toBe('--- 1s ^!');
    expectSubscriptions(attempts[2]!.subscriptions).toBe('--- 1s - 2s ^----!');
  });
  await expectDiagram('retryWithBackoff({ jitter: 0 })', timelines, { 1003: 'after 1 s', 3004: 'after 2 s' });
});

// prettier-ignore
test('doubles the wait up to maxMs, then gives up with the cost of every attempt', () => {
  check(retryWithBackoff({ ...exact, maxMs: 5 }), { values,
    sourceError: build.error('server', { costUsd: 0.1 }),
    outputError: having({ code: 'server', costUsd: 0.4 }),
    source: 'n#',
    subs: [ '^!',
            '---^!',
            '--------^!',
            '--------------^!'],
    output: 'n--n----n-----n#',
  });
});

// prettier-ignore
test('waits at least retryAfterMs', () => {
  check(retryWithBackoff({ ...exact, count: 1 }), { sourceError: build.error('rate_limit', { retryAfterMs: 6 }),
    source: '-#',
    subs: [ '^!',
            '-------^!'],
    output: '--------#',
  });
});

test.each([
  ['an error that is not retryable', build.error('auth')],
  ['a limit that resets in three days', build.error('rate_limit', { retryAfterMs: 3 * 86_400_000 })],
  ['an error of another class', Object.assign(new Error('Mine'), { retryable: true })],
])('passes on %s', (_, sourceError) => {
  check(retryWithBackoff(exact), { sourceError, source: '-#', subs: '^!', output: '-#' });
});

test.each([
  ['it saw the call', '-u-#', overloaded],
  ['the error says so', '---#', build.error('overloaded', { toolsRan: true })],
])('does not repeat a tool when %s', (_, source, sourceError) => {
  const outputError = having({
    code: 'overloaded',
    toolsRan: true,
    message: expect.stringContaining('`retry` option'),
  });
  check(retryWithBackoff(exact), { values, sourceError, outputError, source, subs: '^--!', output: source });
});

// prettier-ignore
test('repeats a tool when told that it may', () => {
  check(retryWithBackoff({ ...exact, count: 1, repeatTools: true }), { values, sourceError: overloaded,
    source: '-u#',
    subs: [ '^-!',
            '----^-!'],
    output: '-u---u#',
  });
});

test('does not start another attempt for a subscriber that left during the wait', () => {
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-#', values, overloaded);
    expectObservable(source$.pipe(retryWithBackoff(exact)), '^-!').toBe('');
    expectSubscriptions(source$.subscriptions).toBe('^!');
  });
});
