import { createBudget, enforceBudget } from 'rxclaude/operators';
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
  i: build.init(),
  r: build.result({ text: 'Done' }),
};
const outputError = having({ name: 'ClaudeError', code: 'budget', retryable: false });

// prettier-ignore
test('errors on the cost that reaches the cap', async () => {
  await expectDiagram('enforceBudget(0.5)', check(enforceBudget(0.5), { values,
    outputError: having({ code: 'budget', costUsd: 0.6, sessionId: values.a.sessionId }),
    source: '-u-a-v-b---t-r-|',
    subs:   '^------!',
    output: '-u-a-v-(b#)',
  }));
});

// prettier-ignore
test.each([
  ['completes when nothing was cut short',    '-a-f-r-|',   '^------!', '-a-f-r-|'],
  ['errors when another prompt follows',      '-a-f-r-p-|', '^------!', '-a-f-r-#'],
  ['errors when the CLI starts another turn', '-a-f-r-i-|', '^------!', '-a-f-r-#'],
  ['errors when a subagent spends on',        '-a-f-r-b-|', '^------!', '-a-f-r-(b#)'],
])('%s', (_, source, subs, output) => {
  check(enforceBudget(0.5), { values, source, subs, output, outputError });
});

test('never subscribes with a cap of 0', () => {
  check(enforceBudget(0), { values, source: '-a|', subs: [], output: '#', outputError });
});

test('names the parent when that is the Budget that is spent', () => {
  const budget = createBudget({ usd: 9, parent: createBudget({ usd: 0.5 }) });
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-a-b---t|', values);
    const error = having({ message: expect.stringContaining('budget of $0.5 is spent ($0.6') });
    expectObservable(source$.pipe(enforceBudget(budget))).toBe('-a-(b#)', values, error);
    expectSubscriptions(source$.subscriptions).toBe('^--!');
  });
});
