import fc from 'fast-check';
import { allow, type ClaudeEvent } from 'rxclaude/operators';
import { build } from 'rxclaude/testing';
import { connectSession } from 'rxclaude/web';
import { firstValueFrom } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { joinConversation } from '../../src/conversation/message-list.js';
import { diff } from '../../src/web/diff.js';
import { jsonPieces } from '../../src/web/json-pieces.js';
import { patch } from '../../src/web/patch.js';
import { createPublicView } from '../../src/web/public-view.js';
import { builderAfter, outline } from '../conversation/support.js';
import { served, URL, useFakeTime, watch } from './support.js';

test('follows the server on one connection, and keeps what has not changed', async () => {
  const { fetch, emit, builder, session } = served([build.prompt('Hi')]);
  const counted = vi.fn(fetch);
  const { states, subscription } = watch(connectSession(URL, { fetch: counted }));
  await expect.poll(() => states).toHaveLength(1);
  emit(...build.streamedText(['A\n\ndata: ', '\ud83d', '\ude00']), build.cost(0.1), build.result());
  await expect.poll(() => states.at(-1)).toStrictEqual(builder.current);
  expect(states.at(-1)!.messages[0]).toBe(states[0]!.messages[0]);
  expect(counted).toHaveBeenCalledOnce();
  subscription.unsubscribe();
  expect(session.state$.observed).toBe(false);
});

test('reads a stream that is cut anywhere, with the comments and line ends of a proxy', async () => {
  const { builder } = served([build.prompt('é\u2028😀')]);
  const events = `: hello\r\n\r\nevent: snapshot\r\ndata: ${JSON.stringify(builder.current)}\r\n\r\n`;
  const bytes = new TextEncoder().encode(events);
  const body = new ReadableStream({ start: (out) => bytes.forEach((byte) => out.enqueue(Uint8Array.of(byte))) });
  const fetch = async () => new Response(body, { headers: { 'content-type': 'text/event-stream' } });
  expect(await firstValueFrom(connectSession(URL, { fetch }).state$)).toEqual(builder.current);
});

test('connects again, ever more slowly, until a server is back', async () => {
  useFakeTime();
  const first = served([build.prompt('Hi')]);
  let fetch = first.fetch;
  const times: number[] = [];
  const start = Date.now();
  const { states, links } = watch(
    connectSession(URL, { fetch: (...args) => (times.push(Date.now() - start), fetch(...args)) }),
  );
  await vi.advanceTimersByTimeAsync(0);
  fetch = async () => (times.length % 2 ? new Response(null, { status: 502 }) : Promise.reject(new TypeError('down')));
  first.session.state$.complete();
  await vi.advanceTimersByTimeAsync(13_000);
  fetch = served([build.prompt('Hi'), build.text('Back')]).fetch;
  await vi.advanceTimersByTimeAsync(5_000);
  expect(times).toEqual([0, 250, 750, 1750, 3750, 7750, 12_750, 17_750]);
  expect(links).toEqual([false, true, false, true]);
  expect(states.map(outline)).toEqual([['user: Hi'], ['user: Hi', 'assistant: Back']]);
});

test('keeps a quiet connection that has a heartbeat, and drops one that has none', async () => {
  useFakeTime();
  const alive = vi.fn(served().fetch);
  const silent = vi.fn(
    async () => new Response(new ReadableStream(), { headers: { 'content-type': 'text/event-stream' } }),
  );
  const { states } = watch(connectSession(URL, { fetch: alive }));
  watch(connectSession(URL, { fetch: silent }));
  await vi.advanceTimersByTimeAsync(60_000);
  expect([alive.mock.calls.length, silent.mock.calls.length, states.length]).toEqual([1, 2, 1]);
});

test.each([
  ['auth', new Response(null, { status: 401 })],
  ['invalid_request', new Response(null, { status: 404 })],
  ['protocol', new Response('<!doctype html>')],
])('gives up with %s when trying again cannot help', async (code, response) => {
  await expect(firstValueFrom(connectSession(URL, { fetch: async () => response }).state$)).rejects.toMatchObject({
    code,
  });
});

test('lets go of its connection while the page is kept for the Back button', async () => {
  const page = new EventTarget();
  vi.stubGlobal('addEventListener', page.addEventListener.bind(page));
  vi.stubGlobal('removeEventListener', page.removeEventListener.bind(page));
  onTestFinished(() => void vi.unstubAllGlobals());
  const { fetch, session, emit } = served([build.prompt('Hi')]);
  const { states, links } = watch(connectSession(URL, { fetch }));
  await expect.poll(() => links).toEqual([false, true]);
  page.dispatchEvent(new Event('pagehide'));
  expect(session.state$.observed).toBe(false);
  emit(build.text('Meanwhile'));
  page.dispatchEvent(new Event('pageshow'));
  await expect.poll(() => links).toEqual([false, true, false, true]);
  expect(outline(states.at(-1)!)).toEqual(['user: Hi', 'assistant: Meanwhile']);
});

test.each([
  ['a broken connection', () => Promise.reject(new TypeError('reset'))],
  ['a proxy that gave up', async () => new Response(null, { status: 504 })],
  ['silence', () => new Promise<never>(() => {})],
])('a command whose reply is lost to %s is carried out once, and in order', async (_how, lose) => {
  useFakeTime();
  const request = build.permissionRequest('Bash');
  const { fetch, session, emit } = served([request]);
  session.respond.mockImplementation(() => {
    emit(build.permissionSettled(request));
    return true;
  });
  const types: string[] = [];
  const remote = connectSession(URL, {
    async fetch(url, init) {
      const response = await fetch(url, init);
      return types.push(JSON.parse(init.body as string).type) % 2 ? lose() : response;
    },
  });
  const outcomes = Promise.all([remote.submit('Hi'), remote.respond(request.id, allow()), remote.interrupt()]);
  await vi.advanceTimersByTimeAsync(150_000);
  expect(await outcomes).toEqual([undefined, true, undefined]);
  expect(types).toEqual(['submit', 'submit', 'respond', 'respond', 'interrupt', 'interrupt']);
  for (const method of [session.submit, session.respond, session.interrupt]) expect(method).toHaveBeenCalledOnce();
});

test('a command that never gets through rejects, and the next one still goes', async () => {
  useFakeTime();
  const { fetch, session } = served();
  const flaky = vi.fn(fetch);
  for (let count = 0; count < 6; count++) flaky.mockRejectedValueOnce(new TypeError('down'));
  const remote = connectSession(URL, { fetch: flaky });
  const outcomes = Promise.allSettled([remote.submit('Lost'), remote.submit('Next')]);
  await vi.advanceTimersByTimeAsync(8_000);
  expect(await outcomes).toMatchObject([{ reason: { code: 'network' } }, { status: 'fulfilled' }]);
  expect(session.submit.mock.calls).toEqual([['Next', expect.anything()]]);
});

test('the pieces of a value are its JSON, wherever they are cut', () => {
  const long = fc.tuple(fc.string({ unit: 'binary', minLength: 1 }), fc.nat(9000)).map(([text, n]) => text.repeat(n));
  const value = fc.anything({ maxDepth: 3, maxKeys: 4, values: [long, fc.constantFrom(undefined, null, 1.5, true)] });
  const property = fc.property(value, (inner) => {
    const joined = [...jsonPieces('', [inner], '')].join('');
    expect(JSON.stringify(JSON.parse(joined)) === JSON.stringify([inner])).toBe(true);
  });
  fc.assert(property, { seed: 7, numRuns: 60 });
});

test('a client has the state of the server, whichever states it skips', () => {
  const word = fc.constantFrom('a', 'b', 'ab');
  const place = fc.record(
    { messageId: fc.constantFrom('m1', 'm2', 'm3'), parentId: fc.constant('a') },
    { requiredKeys: ['messageId'] },
  );
  const input = fc.constantFrom(
    {},
    { list: [1, null] },
    { list: 'x' },
    JSON.parse('{"__proto__":{"a":1},"constructor":2}'),
  );
  const event: fc.Arbitrary<ClaudeEvent> = fc.oneof(
    { weight: 4, arbitrary: fc.tuple(word, place).map((args) => build.textDelta(...args)) },
    fc.tuple(word, place).map((args) => build.text(...args)),
    fc.tuple(word, place, input).map(([id, at, input]) => build.toolUse('Agent', input, { id, ...at })),
    word.map((id) => build.toolResult(id, id)),
    word.map((text) => build.prompt(text)),
    fc.tuple(word, input).map(([id, input]) => build.permissionRequest('Agent', input, { id, toolUseId: id })),
    word.map((id) => build.permissionSettled(id)),
    word.map((output) => ({ type: 'task_output', taskId: 't', toolUseId: 'a', output }) as const),
    word.map((text) => ({ type: 'rewound', promptId: build.prompt(text).id }) as const),
    word.map((id) => ({ type: 'elicitation_request', id, serverName: 's', message: id, mode: 'form' }) as const),
    word.map((task_id) => build.system('task_started', { task_id, tool_use_id: 'a', description: task_id })),
    word.map((model) => build.init({ model })),
    fc.constantFrom<ClaudeEvent>(
      build.abandoned('m1'),
      build.retry(),
      build.result(),
      build.failedResult('server'),
      build.notice('conversation_reset', {}),
    ),
  );
  const overWire = (value: unknown) => JSON.parse(JSON.stringify(value));
  const property = fc.property(fc.array(fc.array(event, { maxLength: 4 }), { size: 'medium' }), (batches) => {
    const builder = builderAfter();
    const viewOf = createPublicView({});
    let sent = viewOf(builder.current);
    let client = sent;
    for (const batch of batches) {
      for (const one of batch) builder.apply(one);
      const view = viewOf(builder.current);
      client = overWire(diff(sent, view)).reduce(patch, client);
      sent = view;
      expect(overWire(joinConversation(client))).toEqual(overWire(joinConversation(view)));
    }
  });
  fc.assert(property, { seed: 5, numRuns: 100 });
});
