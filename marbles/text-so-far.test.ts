import { textSoFar } from 'rxclaude/operators';
import { test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check } from './support/marbles.js';

const values = {
  a: build.textDelta('Hel', { messageId: 'msg_1' }),
  b: build.textDelta('lo', { messageId: 'msg_1' }),
  W: { ...build.text('Hello', { messageId: 'msg_1' }), uuid: 'first' },
  n: build.textDelta('Hi', { messageId: 'msg_1', index: 1 }),
  X: build.abandoned('msg_1'),
  Y: build.abandoned('msg_1', 1),
  h: build.textDelta('Hi'),
  m: build.streamedText(['Hi'])[0],
  H: build.text('Hi'),
  U: { ...build.text('Hi'), supersedes: ['first'] },
  S: build.text('Psst', { parentId: 'toolu_1' }),
  E: build.apiFailure('server')[0],
  R: build.retry(),
  r: build.result(),
  u: build.toolResult('toolu_0'),
  0: '',
  1: 'Hel',
  2: 'Hello',
  3: 'Hi',
  4: 'HelloHi',
  5: 'Hello\n\nHi',
  6: 'Hi\n\nHel',
};

// prettier-ignore
test('grows, and takes back what the CLI abandons', async () => {
  await expectDiagram('textSoFar()', check(textSoFar(), { values,
    source: '-a-b-X-h-H-|',
    subs:   '^----------!',
    output: '-1-2-0-3---|',
  }));
});

// prettier-ignore
test.each([
  ['keeps the blocks before the abandoned one', '-a-b-W-n-Y-|',
                                                '-1-2---4-2-|'],
  ['takes back a finished block',               '-a-b-W-n-X-|',
                                                '-1-2---4-0-|'],
  ["drops a failed attempt's unfinished text",  '-W-h-E-R-H-|',
                                                '-2-4---2-5-|'],
  ['puts a blank line after a tool call',       '-W-u-h-H---|',
                                                '-2---5-----|'],
  ['takes it back with the text after it',      '-H-u-a-X-a-|',
                                                '-3---6-3-6-|'],
  ['drops a stalled stream for its repeat',     '-a-H-------|',
                                                '-1-3-------|'],
  ['drops a stalled stream when another opens', '-a-m-h-----|',
                                                '-1-0-3-----|'],
  ['replaces a superseded block',               '-W-U-------|',
                                                '-2-3-------|'],
  ['starts each turn afresh',                   '-W-S-r-H---|',
                                                '-2-----3---|'],
])('%s', (_, source, output) => {
  check(textSoFar(), { values, source, output, subs: '^----------!' });
});
