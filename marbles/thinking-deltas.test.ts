import { thinkingDeltas } from 'rxclaude/operators';
import { test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check } from './support/marbles.js';

const values = {
  a: build.thinkingDelta('Two '),
  b: build.thinkingDelta('ways'),
  W: build.thinking('Two ways'),
  S: build.thinking('Mine', { parentId: 'toolu_1' }),
  t: build.textDelta('Use'),
  x: 'Two ',
  y: 'ways',
  w: 'Two ways',
};

// prettier-ignore
test('emits the reasoning once, apart from the text', async () => {
  await expectDiagram('thinkingDeltas()', check(thinkingDeltas(), { values,
    source: '-a-b-W-t-|',
    subs:   '^--------!',
    output: '-x-y-----|',
  }));
});

// prettier-ignore
test("emits a whole block that had no deltas, but not a subagent's", () => {
  check(thinkingDeltas(), { values,
    source: '-t-S-W-|',
    subs:   '^------!',
    output: '-----w-|',
  });
});
