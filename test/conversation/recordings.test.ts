import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { after, partsOf } from './support.js';

const folder = process.env.RXCLAUDE_TEST_RECORDINGS;
if (!folder) console.warn('Set RXCLAUDE_TEST_RECORDINGS to test conversations on recordings.');

function read(name: string) {
  const lines = readFileSync(join(folder!, `${name}.jsonl`), 'utf8').split('\n');
  const frames = lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
  const fromModel = frames.filter(({ type }) => type === 'assistant');
  const blocks = (type: string) =>
    frames.flatMap(({ message }) => message?.content ?? []).filter((block) => block.type === type);
  return { state: after(frames), fromModel, blocks };
}

describe.skipIf(!folder)('recordings of real accounts', () => {
  test.each(['partial-text-2.1.152', 'partial-thinking-2.1.159', 'simple-2.1.62', 'multi-turn-2.1.225'])(
    '%s has one message for each response, with its text once and its thinking apart',
    (name) => {
      const { state, fromModel, blocks } = read(name);
      expect(state.messages.map(({ id }) => id)).toEqual([...new Set(fromModel.map(({ message }) => message.id))]);
      expect(partsOf(state, 'text').map(({ text }) => text)).toEqual(blocks('text').map(({ text }) => text));
      expect(partsOf(state, 'thinking').map(({ text }) => text)).toEqual(blocks('thinking').map((b) => b.thinking));
      expect(state.status).toBe('idle');
    },
  );

  test('parallel calls are each paired with their result', () => {
    const { state, blocks } = read('parallel-tools-2.1.225');
    const outputs = Object.fromEntries(partsOf(state, 'tool').map(({ id, output }) => [id, output]));
    expect(Object.keys(outputs)).toHaveLength(4);
    // One result is a list of tool references, which has no text.
    expect(outputs).toEqual(
      Object.fromEntries(blocks('tool_result').map((b) => [b.tool_use_id, Array.isArray(b.content) ? '' : b.content])),
    );
  });

  test.each([
    ['denied-2.1.225', 'denied', 'idle'],
    ['tool-error-2.1.225', 'failed', 'idle'],
    ['subagent-2.1.225', 'completed', 'idle'],
    ['interrupt-2.1.225', 'completed', 'interrupted'],
  ])('in %s the call is %s and the conversation %s', (name, call, status) => {
    const { state } = read(name);
    expect([partsOf(state, 'tool')[0].status, state.status]).toEqual([call, status]);
    expect(state.messages.filter(({ role }) => role === 'user')).toEqual([]);
  });

  test.each([
    ['compact-2.1.226', 0.0313168, undefined],
    ['simple-2.1.62', 0.05091335, undefined],
    ['max-turns-2.1.225', 0.0047613, 'max_turns'],
  ])('%s costs $%d', (name, costUsd, code) => {
    const { state } = read(name);
    expect([state.costUsd, state.error?.code]).toEqual([costUsd, code]);
  });
});
