import { expect, test } from 'vitest';
import { parseLine } from '../../src/events/parse.js';
import { build } from '../../src/testing/builders/index.js';

const frames = () => [
  build.init(),
  build.system('status', { status: 'compacting' }),
  build.notice('rate_limit_event', { rate_limit_info: { status: 'allowed' } }),
  build.text('Hi'),
  build.thinking('Hmm'),
  build.textDelta('Hi'),
  build.thinkingDelta('Hmm'),
  ...build.streamedText(['H', 'i']),
  build.abandoned('msg_1'),
  ...build.streamedToolUse(build.toolUse('Read', { file_path: 'a' }), 5),
  build.taskStarted(build.toolUse('Bash')),
  build.taskEnded(build.toolUse('Bash'), 'failed'),
  build.toolResult(build.toolUse('Read'), 'Text'),
  build.result({ text: 'Hi', costUsd: 1, output: { count: 1 } }),
  build.interruptedResult(),
  build.failedResult('max_turns'),
  build.failedResult('rate_limit', { retryAfterMs: 5 }),
  ...build.apiFailure('network'),
];

test('every built frame is plain JSON that the parser takes', () => {
  expect(frames().map((frame) => parseLine(JSON.stringify(frame)))).toStrictEqual(frames());
});

test('two that are built alike are equal, and others have other ids', () => {
  const events = () => [build.prompt('Hi'), build.cost(1), build.permissionRequest('Bash'), build.error('auth')];
  expect(events()).toEqual(events());
  expect(build.livePermission('Bash').request).toEqual(build.permissionRequest('Bash'));
  expect(build.text('One').message.id).not.toBe(build.text('Two').message.id);
  const { a, b } = build.costs({ a: 1, b: 1 });
  expect(new Set([a.id, b.id, build.cost(1).id, build.cost(1, { final: true }).id]).size).toBe(4);
});

test('a request belongs to the call that has its name and input', () => {
  const input = { command: 'ls' };
  const { toolUseId } = build.permissionRequest('Bash', input);
  expect(build.toolUse('Bash', input).message.content).toMatchObject([{ id: toolUseId }]);
});
