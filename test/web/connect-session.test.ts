import fc from 'fast-check';
import { allow, type ClaudeEvent, type Conversation } from 'rxclaude/operators';
import { build } from 'rxclaude/testing';
import { connectSession, type ConnectedSession } from 'rxclaude/web';
import { firstValueFrom } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { joinHalves } from '../../src/conversation/message-list.js';
import { diff } from '../../src/web/diff.js';
import { patch } from '../../src/web/patch.js';
import { publicView } from '../../src/web/public-view.js';
import { builderAfter, outline } from '../conversation/support.js';
import { served, URL } from './support.js';

function watch({ state$, connected$ }: ConnectedSession) {
  const seen = { states: [] as Conversation[], links: [] as boolean[] };
  const subscription = state$.subscribe((state) => seen.states.push(state));
  subscription.add(connected$.subscribe((link) => seen.links.push(link)));
  onTestFinished(() => subscription.unsubscribe());
  return { ...seen, subscription };
}

function useFakeTime() {
  vi.useFakeTimers({ toFake: ['setTimeout', 'setInterval', 'clearTimeout', 'clearInterval', 'Date'] });
  onTestFinished(() => void vi.useRealTimers());
}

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

test('sends commands, and says what became of them', async () => {
  const request = build.permissionRequest('Bash');
  const { fetch, session } = served([request]);
  const remote = connectSession(URL, { fetch });
  await remote.submit('Hi');
  await remote.interrupt();
  expect(session.submit).toHaveBeenCalledWith('Hi', { id: expect.stringMatching(/^[\da-f-]{36}$/) });
  expect(session.interrupt).toHaveBeenCalledOnce();
  expect([await remote.respond(request.id, allow()), await remote.respond('stale', allow())]).toEqual([true, false]);
  await expect(remote.submit('')).rejects.toMatchObject({
    code: 'invalid_request',
    message: expect.stringContaining('blank'),
  });
  const offline = connectSession(URL, { fetch: () => Promise.reject(new TypeError('down')) });
  await expect(offline.submit('Hi')).rejects.toMatchObject({ code: 'network' });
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
    let sent = publicView(builder.current, {});
    let client = sent;
    for (const batch of batches) {
      for (const one of batch) builder.apply(one);
      const view = publicView(builder.current, {});
      client = overWire(diff(sent, view)).reduce(patch, client);
      sent = view;
      expect(overWire(joinHalves(client))).toEqual(overWire(joinHalves(view)));
    }
  });
  fc.assert(property, { seed: 5, numRuns: 100 });
});
