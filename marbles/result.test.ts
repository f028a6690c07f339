import { result, type ClaudeEvent, type CompletedResult } from 'rxclaude/operators';
import { EMPTY, type Observable } from 'rxjs';
import { expectTypeOf, test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check, having } from './support/marbles.js';

const read = build.toolUse('Read');
const synthetic = (text: string) => ({
  type: 'user',
  isSynthetic: true,
  message: { content: [{ type: 'text', text }] },
});
const usage = { input_tokens: 5, output_tokens: 1 };

const values = {
  p: build.prompt('Fix it'),
  i: build.init(),
  u: read,
  U: build.toolResult(read),
  t: build.text('Done'),
  s: build.text('Psst', { parentId: 'toolu_1' }),
  c: build.cost(0.01),
  f: build.cost(0.02, { final: true }),
  r: build.result({ text: 'Done', usage }),
  o: build.result({ output: { count: 3 } }),
  F: build.failedResult('max_turns'),
  I: build.interruptedResult(),
  x: having({ status: 'completed', text: 'Done', costUsd: 0.03 }),
  y: having({
    costUsd: 0.03,
    toolCalls: [having({ name: 'Read' })],
    usage: having({ inputTokens: 10, outputTokens: 2 }),
    iterations: 2,
  }),
  h: build.text('Half, '),
  G: synthetic('Your response above was cut off mid-stream. Resume directly from where it stops.'),
  H: synthetic('Stop hook feedback: try again.'),
  w: having({ text: 'Half, Done' }),
  z: having({ output: { count: 3 } }),
};

// prettier-ignore
test('emits the answer when the source completes', async () => {
  await expectDiagram('result()', check(result(), { values,
    source: '-p-c-t-f-r-|',
    subs:   '^----------!',
    output: '-----------(x|)',
  }));
});

// prettier-ignore
test.each([
  ['covers the whole run when it has several results', '-uUcr-ptfr-|',
                                                       '-----------(y|)'],
  ['counts what a subagent spends after the result',   '-f-r-s-c---|',
                                                       '-----------(x|)'],
  ['joins an answer that the CLI had continued',       '-h-G-t-r---|',
                                                       '-----------(w|)'],
  ['leaves out an answer that a hook sent back',       '-chGhH-tfr-|',
                                                       '-----------(x|)'],
  ['goes by the last turn, though an earlier failed',  '-c-F-p-f-r-|',
                                                       '-----------(x|)'],
])('%s', (_, source, output) => {
  check(result(), { values, source, output, subs: '^----------!' });
});

// prettier-ignore
test.each([
  ['max_turns',  '-u-f-F-|', true],
  ['aborted',    '-t-f-I-|', false],
  ['incomplete', '-u-f---|', true],
  ['incomplete', '-f-r-i-|', false],
])('errors with %s for %s', (code, source, toolsRan) => {
  check(result(), { values, source, outputError: having({ name: 'ClaudeError', code, costUsd: 0.02, toolsRan }),
    subs:        '^------!',
    output:      '-------#',
  });
});

// prettier-ignore
test("passes the source's error through", () => {
  check(result(), { values, sourceError: build.error('timeout'),
    source: '-F-#',
    subs:   '^--!',
    output: '---#',
  });
});

// prettier-ignore
test('carries the structured output, and its type', () => {
  check(result(), { values,
    source: '-o-|',
    subs:   '^--!',
    output: '---(z|)',
  });
  const result$ = (EMPTY as Observable<ClaudeEvent<{ count: number }>>).pipe(result());
  expectTypeOf(result$).toEqualTypeOf<Observable<CompletedResult<{ count: number }>>>();
});
