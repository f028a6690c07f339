import { toolCalls } from 'rxclaude/operators';
import { test } from 'vitest';
import { build } from '../src/testing/builders/index.js';
import { expectDiagram } from './support/diagram.js';
import { check } from './support/marbles.js';

const read = build.toolUse('Read', { file_path: 'a.ts' }, { id: '1' });
const bash = build.toolUse('Bash', { command: 'ls' }, { id: '2' });
const grep = build.toolUse('Grep', {}, { id: '3', parentId: 'agent' });
const blocks = [
  { type: 'text', text: 'one' },
  { type: 'image', source: { type: 'url' } },
  { type: 'text', text: 'two' },
];

const values = {
  a: read,
  b: bash,
  g: grep,
  A: build.toolResult(read, 'let x'),
  B: build.toolResult(bash, 'a.ts'),
  G: build.toolResult(grep, 'Denied', { isError: true }),
  M: { type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: '1', content: blocks }] } },
  r: build.result(),
  x: { id: '1', name: 'Read', input: { file_path: 'a.ts' }, output: 'let x', isError: false },
  m: { id: '1', name: 'Read', input: { file_path: 'a.ts' }, output: 'one\ntwo', isError: false },
  y: { id: '2', name: 'Bash', input: { command: 'ls' }, output: 'a.ts', isError: false },
  z: { id: '3', name: 'Grep', input: {}, output: 'Denied', isError: true, parentId: 'agent' },
};

// prettier-ignore
test('pairs calls and results by id, in any order', async () => {
  await expectDiagram('toolCalls()', check(toolCalls(), { values,
    source: '-a-b-B-A-|',
    subs:   '^--------!',
    output: '-----y-x-|',
  }));
});

// prettier-ignore
test.each([
  ["finishes a background subagent's call after the turn", '-g-r-G-|',
                                                           '-----z-|'],
  ['ignores a result with no call, and a repeated one',    '-BaA-A-|',
                                                           '---x---|'],
  ['joins the text blocks of a result',                    '-a-M---|',
                                                           '---m---|'],
])('%s', (_, source, output) => {
  check(toolCalls(), { values, source, output, subs: '^------!' });
});
