import { expect, test } from 'vitest';
import { build, fakeClaude } from 'rxclaude/testing';
import { script } from '../../test/support/script.js';
import { inVirtualTime } from '../../test/testing/support.js';
import { suggest } from './suggest.js';

const startExample = script('examples/type-ahead/main.ts');

// prettier-ignore
test('a key stops the suggestion under way, and only a pause starts the next', () => {
  const claude = inVirtualTime(({ cold, hot, expectObservable }) => {
    const claude = fakeClaude(cold('-x--y|', { x: build.textDelta('is '), y: build.textDelta('late') }));
    const drafts$ = hot('ab-----c----------', { a: 'The', b: 'The tr', c: 'The train' });
    const shown =       'e----x-e---x--y---';
    expectObservable(drafts$.pipe(suggest(claude, 3))).toBe(shown, { e: '', x: 'is ', y: 'is late' });
    return claude;
  });
  expect(claude.runs).toMatchObject([
    { prompt: 'The tr', startedAt: 4, endedAt: 7, outcome: 'stopped' },
    { prompt: 'The train', startedAt: 10, endedAt: 15, outcome: 'completed' },
  ]);
});

test('a failure is shown, and the next draft still gets a suggestion', () => {
  const failure = build.apiFailure('overloaded', { message: 'Busy' });
  const claude = fakeClaude((draft) => (draft === 'One' ? failure : [build.text('three')]));
  inVirtualTime(({ hot, expectObservable }) => {
    const shown$ = hot('a---b--', { a: 'One', b: 'One two' }).pipe(suggest(claude, 2));
    expectObservable(shown$).toBe('e-f-e-s', { e: '', f: '(Busy)', s: 'three' });
  });
});

test('on the real CLI, the first suggestion is cut off and the second is whole, and both are counted', async () => {
  const { status, output } = await startExample().ended;
  expect(output).toMatch(/… leaves \nThe train is\n.*… because of the rain\.\nCost/s);
  expect(Number(/\$([\d.]+)\n$/.exec(output)?.[1])).toBeGreaterThan(0.003);
  expect([status, output.includes('noon')]).toEqual([0, false]);
});
