import { turnResults } from 'rxclaude/operators';
import { test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check, having } from './support/marbles.js';

const read = build.toolUse('Read', {}, { messageId: 'msg_1' });
const spent = (count: number) => ({
  sonnet: {
    inputTokens: count,
    outputTokens: count,
    cacheReadInputTokens: 0,
    cacheCreationInputTokens: 0,
    costUSD: count / 100,
  },
});

const values = {
  p: build.prompt('One'),
  q: build.prompt('Two'),
  i: build.init(),
  t: build.text('Looking', { messageId: 'msg_1' }),
  u: read,
  U: build.toolResult(read),
  c: build.cost(0.04),
  f: build.cost(0.02, { final: true }),
  g: build.cost(0.01, { final: true }),
  R: build.retry(),
  r: build.result({ text: 'Done', costUsd: 0.02, modelUsage: spent(2) }),
  s: build.result({ text: 'More', costUsd: 0.05, modelUsage: spent(5) }),
  F: build.failedResult('overloaded'),
  I: build.interruptedResult(),
  x: having({ status: 'completed', text: 'Done', costUsd: 0.02 }),
  y: having({ status: 'failed', text: '', costUsd: 0.01, error: having({ code: 'overloaded', costUsd: 0.01 }) }),
  z: having({ status: 'interrupted', text: '', costUsd: 0.01 }),
  a: having({ costUsd: 0.06 }),
  m: having({ costUsd: 0.03, modelUsage: spent(3), toolCalls: [], iterations: 0 }),
  d: having({
    toolCalls: [having({ name: 'Read' })],
    iterations: 1,
    model: 'claude-sonnet-4-6',
    cliVersion: '2.1.358',
    stopReason: 'end_turn',
  }),
};

// prettier-ignore
test('emits a Result for each turn, a failed one too', async () => {
  await expectDiagram('turnResults()', check(turnResults(), { values,
    source: '-p-f-r-q-g-F-|',
    subs:   '^------------!',
    output: '-----x-----y-|',
  }));
});

// prettier-ignore
test.each([
  ['does not call an interrupted turn failed',    '-p-g-I-----|',
                                                  '-----z-----|'],
  ['counts the cost of every attempt',            '-p-c-R-f-r-|',
                                                  '---------a-|'],
  ['leaves out what was spent between two turns', '-fr-c-qgI--|',
                                                  '--x-----z--|'],
  ['gives each turn only its own figures',        '-ituUr-s---|',
                                                  '-----d-m---|'],
])('%s', (_, source, output) => {
  check(turnResults(), { values, source, output, subs: '^----------!' });
});
