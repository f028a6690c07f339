import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { parseFrame, parseLine } from '../../src/events/parse.js';
import { withRepeatedDeltas } from '../../src/events/repeated-deltas.js';
import type { StreamEvent } from '../../src/events/schemas/messages.js';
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

const deltaLine = (delta: object, fields: object = {}) =>
  JSON.stringify({
    type: 'stream_event',
    event: { type: 'content_block_delta', index: 0, delta },
    session_id: 's',
    uuid: crypto.randomUUID(),
    api_message_id: 'm',
    ...fields,
  });

test('only the first delta of a block is parsed whole, and no two share an object', () => {
  const parse = vi.fn(parseLine);
  const read = withRepeatedDeltas(parse);
  const lines = ['a', '"b"\n', '😀'].map((text) => deltaLine({ type: 'text_delta', text }));

  for (const line of lines) {
    const frame = read(line) as StreamEvent & { event: { delta: object } };
    expect(JSON.stringify(frame)).toBe(line);
    for (const part of [frame.event.delta, frame.event, frame]) Object.assign(part, { changed: 'by a subscriber' });
  }

  expect(parse).toHaveBeenCalledOnce();
});

test('a line that only looks like the last delta gives what it would by itself', () => {
  const text = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('\0text', '\0uuid', '"},"x":{"y":"'));
  const kinds = fc.constantFrom(['text_delta', 'text'], ['thinking_delta', 'thinking'], ['input_json_delta', 'text']);
  const delta = fc.tuple(kinds, fc.oneof(text, fc.jsonValue())).map(([[type, key], value]) => ({ type, [key]: value }));
  const fields = fc.oneof(fc.constant({}), fc.dictionary(fc.constantFrom('uuid', 'session_id', 'more'), text));
  const edit = fc.tuple(fc.nat(220), fc.nat(2), fc.constantFrom('', '"', '\\', ' ', 'x', '","a":"'));
  const line = fc.tuple(delta, fields, fc.option(edit, { freq: 2 })).map(([given, more, change]) => {
    const whole = deltaLine(given, { uuid: '00000000-0000-4000-8000-000000000000', ...more });
    return change ? whole.slice(0, change[0]) + change[2] + whole.slice(change[0] + change[1]) : whole;
  });
  const property = fc.property(fc.array(line, { size: 'medium' }), (lines) => {
    expect(lines.map(withRepeatedDeltas(parseLine))).toEqual(lines.map(parseLine));
  });
  fc.assert(property, { seed: 18, numRuns: 300 });
});
