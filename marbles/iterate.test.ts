import { iterate } from 'rxclaude/operators';
import { finalize, NEVER, range, startWith } from 'rxjs';
import { expect, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { having, marbles, type Timeline } from './support/marbles.js';

const values = { a: 'One', b: 'Two', c: 'Three', d: 'Four' };

// Promises settle outside virtual time, so each test makes its calls in frames and reads the answers afterwards.
function run(source: string, subs: string, calls: string, options = {}) {
  const answers: { frame: number; answer: Promise<unknown> }[] = [];
  const timelines = marbles(({ at, cold, expectSubscriptions, showSource }) => {
    const source$ = cold(source, values, build.error('crashed'));
    const iterator = iterate(source$, options);
    const read = () => iterator.next().then(({ done, value }) => (done ? 'done' : value));
    for (const [frame, call] of [...calls].entries()) {
      if (call === 'n') at(frame, () => answers.push({ frame, answer: read().catch((error) => error) }));
      if (call === 'r') at(frame, () => iterator.return!());
    }
    showSource(source$);
    expectSubscriptions(source$.subscriptions).toBe(subs);
  });
  return {
    timelines,
    frames: answers.map(({ frame }) => frame),
    got: Promise.all(answers.map(({ answer }) => answer)),
  };
}

// prettier-ignore
test('holds values for a slow loop, and unsubscribes when it leaves', async () => {
  const { timelines, frames, got } = run(
    'a-b-c---d|',
    '^-----!',
    'n--n-nr',
  );
  expect(await got).toEqual(['One', 'Two', 'Three']);
  const marks: Timeline['marks'] = (await got).map((value, index) => ({
    frame: frames[index]!,
    notification: { kind: 'N', value },
  }));
  marks.push({ frame: 6, notification: { kind: 'C' } });
  await expectDiagram('iterate(source$)', [...timelines, { role: 'output', name: 'for await', from: 0, marks }]);
});

test('subscribes at the first read, and answers reads that wait in order', async () => {
  expect(await run('---a-b|', '--^-----!', '--nnn').got).toEqual(['One', 'Two', 'done']);
});

test('gives the values that came before an error, then the error once', async () => {
  expect(await run('-ab#', '^--!', 'n----nnn').got).toEqual(['One', 'Two', having({ code: 'crashed' }), 'done']);
});

test('leaves at once while a read is waiting', async () => {
  expect(await run('-----a|', '^-!', 'n-rn').got).toEqual(['done', 'done']);
});

test('past its bound, stops the source and errors after what it held', async () => {
  const tooSlow = having({ name: 'ClaudeError', message: expect.stringContaining('maxBuffered') });
  const { got } = run('-abcd---|', '^---!', 'n-----nnn', { maxBuffered: 2 });
  expect(await got).toEqual(['One', 'Two', 'Three', tooSlow]);
});

test('works in a for await loop, up to the default bound', async () => {
  let count = 0;
  for await (const value of iterate(range(0, 100_000))) if (value === count) count++;
  expect(count).toBe(100_000);
});

test('unsubscribes on break', async () => {
  let isStopped = false;
  const source$ = NEVER.pipe(
    startWith(1),
    finalize(() => (isStopped = true)),
  );
  for await (const value of iterate(source$)) if (value === 1) break;
  expect(isStopped).toBe(true);
});

test.each([{ maxBuffered: 0 }, { maxBuffered: NaN }, { max: 5 }])('refuses %o', (options) => {
  expect(() => iterate(NEVER, options as object)).toThrow(having({ code: 'invalid_options' }));
});
