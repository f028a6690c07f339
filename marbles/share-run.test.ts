import { shareRun } from 'rxclaude/operators';
import { range, Subject, take, tap } from 'rxjs';
import { expect, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { having, marbles } from './support/marbles.js';

const values = { a: build.textDelta('Hel'), b: build.textDelta('lo'), r: build.result({ text: 'Hello' }) };

// prettier-ignore
test('gives one run to all, and replays it to a late subscriber', async () => {
  const timelines = marbles(({ cold, expectObservable, expectSubscriptions, showSource, shown }) => {
    const source$ = cold('-a---b-r-|', values);
    const run$ = source$.pipe(shareRun());
    showSource(source$);
    expectObservable(shown(run$, 'first'), '^   ').toBe('-a---b-r-|', values);
    expectObservable(shown(run$, 'late'),  '---^').toBe('---a-b-r-|', values);
    expectSubscriptions(source$.subscriptions).toBe('^--------!');
  });
  await expectDiagram('shareRun()', timelines, { 3: 'replayed' });
});

test.each(['|', '#'])('starts no second run after the ending %s', (ending) => {
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const error = build.error('overloaded');
    const source$ = cold(`-a-${ending}`, values, error);
    const run$ = source$.pipe(shareRun());
    expectObservable(run$).toBe(`-a-${ending}`, values, error);
    expectObservable(run$, '-----^').toBe(`-----(a${ending})`, values, error);
    expectSubscriptions(source$.subscriptions).toBe('^--!');
  });
});

// prettier-ignore
test('stops when the last one leaves, and tells whoever comes later', () => {
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-a-b---r|', values);
    const run$ = source$.pipe(shareRun());
    expectObservable(run$, '^-!    ').toBe('-a', values);
    expectObservable(run$, '^---!  ').toBe('-a-b', values);
    expectObservable(run$, '------^').toBe('------(ab#)', values, having({ code: 'aborted' }));
    expectSubscriptions(source$.subscriptions).toBe('^---!');
  });
});

// prettier-ignore
test('past its bound, goes on for those present and refuses a latecomer', () => {
  marbles(({ cold, expectObservable, expectSubscriptions }) => {
    const source$ = cold('-a-b-----r-|', values);
    const run$ = source$.pipe(shareRun({ maxBuffered: 2 }));
    const tooLate = having({ name: 'ClaudeError', message: expect.stringContaining('maxBuffered') });
    expectObservable(run$, '^          ').toBe('-a-b-----r-|', values);
    expectObservable(run$, '----^      ').toBe('----(ab)-r-|', values);
    expectObservable(run$, '----------^').toBe('----------#', values, tooLate);
    expectSubscriptions(source$.subscriptions).toBe('^----------!');
  });
});

test('loses and doubles nothing when a subscriber joins during an emission and its replay causes another', () => {
  const source$ = new Subject<number>();
  const run$ = source$.pipe(shareRun());
  const seen: number[] = [];
  const join = () => run$.subscribe((value) => seen.push(value) === 1 && source$.next(2));
  run$.subscribe((value) => value === 1 && join());
  source$.next(1);
  source$.next(3);
  expect(seen).toEqual([1, 2, 3]);
});

test('stops a synchronous source too', () => {
  let count = 0;
  range(0, 100)
    .pipe(
      tap(() => count++),
      shareRun(),
      take(2),
    )
    .subscribe();
  expect(count).toBe(2);
});
