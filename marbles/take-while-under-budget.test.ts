import { createBudget, takeWhileUnderBudget } from 'rxclaude/operators';
import { retry } from 'rxjs';
import { expect, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check, having, marbles } from './support/marbles.js';

const values = {
  ...build.costs({ a: 0.3, b: 0.3 }),
  f: build.cost(0.3, { final: true }),
  u: build.toolUse('Read'),
  v: build.toolUse('Edit'),
  t: build.text('Done'),
  p: build.prompt('More'),
  R: build.retry(),
  r: build.result({ text: 'Done', costUsd: 0.6 }),
  F: build.failedResult('max_turns'),
};

// prettier-ignore
test('completes on the cost that reaches the cap', async () => {
  await expectDiagram('takeWhileUnderBudget(0.5)', check(takeWhileUnderBudget(0.5), { values,
    source: '-u-a-v-b---t-r-|',
    subs:   '^------!',
    output: '-u-a-v-(b|)',
  }));
});

// prettier-ignore
test.each([
  ['lets an answer that is paid for through', '-a-f-r-p-|', '^----!',     '-a-f-(r|)'],
  ['lets no retry start past the cap',        '-a-f-R-t-|', '^----!',     '-a-f-|'],
  ["does not hide a failed turn's error",     '-a-f-F-#',   '^------!',   '-a-f-F-#'],
  ['counts an id once',                       '-a-a-a-|',   '^------!',   '-a-a-a-|'],
  ['works from results alone',                '-t-r-p-|',   '^--!',       '-t-(r|)'],
])('%s', (_, source, subs, output) => {
  check(takeWhileUnderBudget(0.6), { values, source, subs, output, sourceError: build.error('max_turns') });
});

test('never subscribes with a cap of 0', () => {
  check(takeWhileUnderBudget(0), { values, source: '-a|', subs: [], output: '|' });
});

test.each([-1, NaN, '5', undefined, {}])('refuses a cap of %s', (usd) => {
  expect(() => takeWhileUnderBudget(usd as number)).toThrow(having({ code: 'invalid_options' }));
});

// prettier-ignore
test('charges a Budget once, which then holds over subscriptions', () => {
  const budget = createBudget({ usd: 0.5 });
  budget.charge(values.a.id, values.a.deltaUsd);
  marbles(({ hot, expectObservable, expectSubscriptions }) => {
    const source$ = hot('-a-u-b-t', values);
    const capped$ = source$.pipe(takeWhileUnderBudget(budget), retry(1));
    expectObservable(capped$, '^-!     ').toBe('-a      ', values);
    expectObservable(capped$, '----^   ').toBe('-----(b|)', values);
    expectObservable(capped$, '------^ ').toBe('------| ');
    expectSubscriptions(source$.subscriptions).toBe(['^-!', '----^!']);
  });
  expect(budget.spentUsd).toBe(0.6);
});

// prettier-ignore
test('starts no turn once others have spent the Budget', () => {
  const budget = createBudget({ usd: 1 });
  marbles(({ at, cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-t---p-t|', values);
    at(2, () => budget.charge('elsewhere', 1));
    expectObservable(source$.pipe(takeWhileUnderBudget(budget))).toBe('-t---|', values);
    expectSubscriptions(source$.subscriptions).toBe('^----!');
  });
});
