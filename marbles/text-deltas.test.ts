import { textDeltas } from 'rxclaude/operators';
import { from } from 'rxjs';
import { expect, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check } from './support/marbles.js';

const values = {
  a: build.textDelta('Hel'),
  b: build.textDelta('lo'),
  W: build.text('Hello'),
  B: build.text('Bye'),
  S: build.text('Psst', { parentId: 'toolu_1' }),
  s: build.textDelta('Ps', { parentId: 'toolu_1' }),
  t: build.thinkingDelta('Hmm'),
  T: build.thinking('Hmm'),
  E: build.apiFailure('auth')[0],
  m: build.textDelta('Hel', { messageId: 'msg_cut' }),
  X: build.abandoned('msg_cut'),
  R: build.retry(),
  u: build.toolResult('toolu_0'),
  U: build.toolResult('toolu_2', '', { parentId: 'toolu_1' }),
  r: build.result(),
  G: { type: 'user', isSynthetic: true, message: { content: 'Output token limit hit. Resume directly' } },
  x: 'Hel',
  y: 'lo',
  w: 'Hello',
  z: 'Bye',
  p: '\n\nHello',
};

// prettier-ignore
test('emits deltas, and a whole block only where there were none', async () => {
  await expectDiagram('textDeltas()', check(textDeltas(), { values,
    source: '-a-b-W-S-B-|',
    subs:   '^----------!',
    output: '-x-y-----z-|',
  }));
});

// prettier-ignore
test('leaves out thinking, subagents and the text of an API error', () => {
  check(textDeltas(), { values, sourceError: build.error('auth'),
    source: '-t-T-s-W-E-#',
    subs:   '^----------!',
    output: '-------w---#',
  });
});

// prettier-ignore
test('is not confused by other frames between a delta and its block', () => {
  check(textDeltas(), { values,
    source: '-a-S-T-b-W-|',
    subs:   '^----------!',
    output: '-x-----y---|',
  });
});

// prettier-ignore
test.each([
  ['a cut stream',   '-m-X-W-|', '-x---p-|'],
  ['a silent stall', '-m---W-|', '-x---w-|'],
  ['a retry',        '-a-R-W-|', '-x---p-|'],
])('emits the whole message that follows %s', (_, source, output) => {
  check(textDeltas(), { values, source, output, subs: '^------!' });
});

// prettier-ignore
test.each([
  ['puts a blank line after a tool call',         '-B-u-W-|', '-z---p-|'],
  ['and between turns',                           '-B-r-W-|', '-z---p-|'],
  ['but none before the first text',              '-u-r-W-|', '-----w-|'],
  ["none after a subagent's call",                '-B-U-W-|', '-z---w-|'],
  ['and none where the model was asked to go on', '-B-G-W-|', '-z---w-|'],
])('%s', (_, source, output) => {
  check(textDeltas(), { values, source, output, subs: '^------!' });
});

test('emits a fully framed stream once', () => {
  const seen: string[] = [];
  from([...build.streamedText(['a', 'b']), ...build.streamedText(['c'])])
    .pipe(textDeltas())
    .subscribe((text) => seen.push(text));
  expect(seen).toEqual(['a', 'b', 'c']);
});
