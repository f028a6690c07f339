import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseFrame, parseLine } from '../../src/events/parse.js';
import { build } from '../../src/testing/builders/index.js';

test.each([
  ['Welcome to Claude Code', 'Welcome to Claude Code', 'Not JSON'],
  ['{"type":"result","subt', '{"type":"result","subt', 'Not JSON'],
  ['null', null, 'No frame type'],
  ['[1]', [1], 'No frame type'],
  ['{"type":"tomorrow"}', { type: 'tomorrow' }, 'Unknown frame type "tomorrow"'],
  ['{"type":"constructor"}', { type: 'constructor' }, 'Unknown frame type "constructor"'],
])('%s is an unknown event', (line, raw, reason) => {
  expect(parseLine(line)).toEqual({ type: 'unknown', raw, reason });
});

test.each(['cost', 'prompt', 'permission_request'])("a line cannot pass for the library's own %s event", (type) => {
  expect(parseFrame({ ...build.cost(1), type })).toMatchObject({ type: 'unknown' });
});

test.each([
  ['total_cost_usd', { ...build.result(), total_cost_usd: '1' }],
  ['tools', { ...build.init(), tools: 'Bash' }],
  ['message.content.0', { type: 'assistant', message: { id: 'm', model: 'm', content: [{ type: 'text' }] } }],
  ['event', { type: 'stream_event', event: { type: 'content_block_delta', index: 0, delta: { type: 'text_delta' } } }],
])('a frame with a bad %s is an unknown event that names the place', (path, raw) => {
  expect(parseFrame(raw)).toEqual({ type: 'unknown', raw, reason: expect.stringContaining(`at "${path}`) });
});

test.each([
  ['field', { ...build.result(), tomorrow: 1 }],
  ['system subtype', { type: 'system', subtype: 'tomorrow' }],
  ['result subtype', build.result({ subtype: 'tomorrow' })],
  ['block', { type: 'assistant', message: { id: 'm', model: 'm', content: [{ type: 'tomorrow' }] } }],
  ['delta', { type: 'stream_event', event: { type: 'content_block_delta', index: 0, delta: { type: 'tomorrow' } } }],
])('a frame with a new %s passes as it came', (_, frame) => {
  expect(parseFrame(frame)).toBe(frame);
});

test('any JSON in any field of a frame gives that frame or an unknown event', () => {
  const frames = [build.init(), build.text('a'), build.textDelta('a'), build.toolResult('1'), build.result()];
  const places = frames.flatMap((frame) => Object.keys(frame).map((key) => ({ frame, key })));
  const property = fc.property(fc.constantFrom(...places), fc.jsonValue(), ({ frame, key }, value) => {
    const line = JSON.stringify({ ...frame, [key]: value });
    const event = parseLine(line);
    expect(event.type === 'unknown' ? event.raw : event).toEqual(JSON.parse(line));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
