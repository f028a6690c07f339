import { cumulativeCost } from 'rxclaude/operators';
import { test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check } from './support/marbles.js';

const tokens = { inputTokens: 1, outputTokens: 1, cacheReadInputTokens: 0, cacheCreationInputTokens: 0 };

const values = {
  ...build.costs({ a: 0.1, b: 0.1 }),
  f: build.cost(0.1, { final: true }),
  z: build.cost(0, { final: true }),
  n: build.cost(NaN),
  t: build.toolUse('Read'),
  A: build.result({ costUsd: 0.1 }),
  B: build.result({ costUsd: 0.2 }),
  C: build.result({ text: 'Done', costUsd: 0.3 }),
  O: build.result({ costUsd: 0.2, session_id: 'other' }),
  R: build.result({ costUsd: 5.1, model_usage_since_last_result: { sonnet: { ...tokens, costUSD: 0.1 } } }),
  K: build.failedResult('crashed'),
  X: build.notice('conversation_reset', {}),
  0: 0,
  1: 0.1,
  2: 0.2,
  3: 0.3,
};

// prettier-ignore
test('adds up the cost events, and not the result as well', async () => {
  await expectDiagram('cumulativeCost()', check(cumulativeCost(), { values,
    source: '-a-t-b-f-C-|',
    subs:   '^----------!',
    output: '-1---2-3---|',
  }));
});

// prettier-ignore
test.each([
  ['counts an id once',                         '-a-a-b-|',
                                                '-1---2-|'],
  ['ignores charges of nothing, or of NaN',     '-a-n-z-|',
                                                '-1-----|'],
  ['gives 0 for a free turn',                   '-z-----|',
                                                '-0-----|'],
  ['does not add up running totals',            '-A-B-C-|',
                                                '-1-2-3-|'],
  ['goes on when the counter restarts',         '-B-A---|',
                                                '-2-3---|'],
  ['goes on when the conversation is cleared',  '-A-X-B-|',
                                                '-1---3-|'],
  ["is not misled by a crash's total of 0",     '-B-K-C-|',
                                                '-2---3-|'],
  ['keeps the totals of two sessions apart',    '-A-O---|',
                                                '-1-3---|'],
  ['leaves out what was spent before a resume', '-R-----|',
                                                '-1-----|'],
])('%s', (_, source, output) => {
  check(cumulativeCost(), { values, source, output, subs: '^------!' });
});
