import { allow, deny } from 'rxclaude/operators';
import { build, fakeClaude } from 'rxclaude/testing';
import { serveSession } from 'rxclaude/web';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { pendingIn } from '../turns/support.js';
import { served, URL } from './support.js';

const { prompt, text, textDelta } = build;
const rule = { type: 'addRules', rules: [{ toolName: 'Bash', ruleContent: 'make' }], behavior: 'allow' } as any;
const request = build.permissionRequest(
  'Bash',
  { command: 'make' },
  {
    suggestions: [
      { ...rule, destination: 'localSettings' },
      { type: 'addDirectories', directories: ['/srv/private'], destination: 'session' },
    ],
    blockedPath: '/srv/private/a',
    reason: 'A rule in /srv/private/settings.json',
  },
);

describe('the stream', () => {
  test.each([1, 1000])('after %d turns is a snapshot, and then only the new text', async (turns) => {
    const history = Array.from({ length: turns }, (_, n) => [prompt(`Q${n}`), text(`A${n}`), build.result()]).flat();
    const { open, emit, builder } = served([...history, prompt('Last'), textDelta('long '.repeat(turns))]);
    const { next } = await open();
    expect(await next()).toEqual({ event: 'snapshot', data: builder.current });
    emit(textDelta('more'));
    const path = ['messages', 2 * turns + 1, 'parts', 0, 'text'];
    expect(await next()).toEqual({ event: 'changes', data: [{ path, append: 'more' }] });
  });

  test("sends a call's input about once while it streams, and of its live output only what is new", async () => {
    const frame = (event: object) => ({ ...textDelta('', { messageId: 'm' }), event }) as any;
    const content = 'A line of the file\n'.repeat(5_000);
    const pieces = JSON.stringify({ content }).match(/.{1,100}/g)!;
    const { open, emit, session } = served([prompt('Write')]);
    const { next } = await open();
    await next();
    let length = 0;
    async function send(event: any) {
      const before = session.state$.value;
      emit(event);
      const changes = session.state$.value === before ? [] : (await next())?.data;
      length += changes.length && JSON.stringify(changes).length;
      return changes;
    }
    const content_block = { type: 'tool_use', id: 'call', name: 'Write', input: {} };
    await send(frame({ type: 'content_block_start', index: 0, content_block }));
    for (const partial_json of pieces) {
      await send(frame({ type: 'content_block_delta', index: 0, delta: { type: 'input_json_delta', partial_json } }));
    }
    expect(length).toBeGreaterThan(content.length / 2);
    await send(build.toolUse('Write', { content }, { id: 'call', messageId: 'm' }));
    expect(length).toBeLessThan(1.3 * content.length);
    const printed = (output: string) => send({ type: 'task_output', taskId: 't', toolUseId: 'call', output });
    await printed('One');
    expect(await printed('One two')).toEqual([{ path: ['messages', 1, 'parts', 0, 'liveOutput'], append: ' two' }]);
  });

  test('gives a slow reader one change for all that it missed', async () => {
    const { open, emit } = served([textDelta('a')]);
    const { next } = await open();
    await next();
    for (let count = 0; count < 500; count++) await Promise.resolve(emit(textDelta('b')));
    expect((await next())?.data).toMatchObject([{ append: 'b'.repeat(500) }]);
  });

  test('writes a large state in small pieces, each only when it is read', async () => {
    const call = build.toolUse('Read');
    const { open, emit } = served([call, build.toolResult(call, 'x'.repeat(2_000_000))]);
    const stringify = vi.spyOn(JSON, 'stringify');
    onTestFinished(() => stringify.mockRestore());
    const written = () => stringify.mock.results.reduce((sum, { value }) => sum + value.length, 0);
    await (await open()).reader.read();
    expect(written()).toBeLessThan(50_000);

    const { next, reader } = await open();
    expect((await next())?.data.messages[0].parts[0].output).toHaveLength(2_000_000);
    emit(text('y'.repeat(2_000_000)));
    stringify.mockClear();
    await reader.read();
    expect(written()).toBeLessThan(50_000);
  });

  test('lets go of the session when its reader cancels or its request is aborted', async () => {
    const { open, session } = served();
    const abort = new AbortController();
    const [first, second] = [await open(), await open({ signal: abort.signal })];
    expect(session.state$.observed).toBe(false);
    await first.next();
    await second.next();
    await first.reader.cancel();
    expect(session.state$.observed).toBe(true);
    abort.abort();
    expect(session.state$.observed).toBe(false);
  });

  test('sends the last state before it ends with the session', async () => {
    const { open, emit, session } = served([textDelta('a')]);
    const { next } = await open();
    await next();
    emit(textDelta('b'));
    session.state$.complete();
    expect([(await next())?.data[0].append, await next()]).toEqual(['b', undefined]);
  });

  test('tells nothing of the machine', async () => {
    const failure = build.error('crashed', { message: 'No /srv/private/claude', stderr: '/srv/private', exitCode: 1 });
    const { open, emit } = served([build.init({ cwd: '/srv/private' }), request]);
    const { next } = await open();
    const snapshot = await next();
    emit(build.failedResult('crashed', { failure: failure.toJSON() }));
    const changes = await next();
    expect(JSON.stringify([snapshot, changes])).not.toMatch(/private|localSettings/);
    expect(snapshot?.data.pendingPermissions).toMatchObject([{ id: request.id, input: { command: 'make' } }]);
    expect(changes?.data).toContainEqual({
      path: ['error'],
      value: { code: 'crashed', message: 'The agent failed (crashed).', retryable: true },
    });
  });

  test('keeps the causes of past failures and the set-up to itself, unless told to show the set-up', async () => {
    const error = build.error('crashed', { message: 'No /srv/private/claude', stderr: '/srv/private' }).toJSON();
    const info = {
      model: 'opus',
      commands: [{ name: 'private' }],
      mcpServers: [{ name: 'private', status: 'failed' }],
    };
    async function shown(options = {}) {
      const { open, set, builder } = served([build.result()], options);
      set({ info, turns: [{ ...builder.current.turns[0]!, error }] });
      return (await (await open()).next())?.data;
    }
    expect(JSON.stringify(await shown())).not.toContain('private');
    expect(await shown()).toMatchObject({ info: { model: 'opus' }, turns: [{ error: { code: 'crashed' } }] });
    expect((await shown({ showSetup: true })).info).toEqual(info);
  });

  test('words each failure once, however many deltas follow', async () => {
    const describeError = vi.fn(() => 'Sorry');
    const { open, emit } = served([prompt('One'), build.failedResult('budget'), prompt('Two')], { describeError });
    const { next } = await open();
    await next();
    describeError.mockClear();
    emit(textDelta('a'));
    await next();
    expect(describeError).not.toHaveBeenCalled();
  });

  test('words an error as the server wishes', async () => {
    const { open } = served([build.failedResult('budget')], { describeError: ({ code }) => `Ask Ops (${code})` });
    expect((await (await open()).next())?.data.error.message).toBe('Ask Ops (budget)');
  });
});

describe('a command', () => {
  const submit = (prompt: unknown, more = {}) => ({ type: 'submit', id: 'p', prompt, ...more });

  test.each([
    [400, 'not JSON', '{'],
    [400, 'empty', ''],
    [400, 'unknown', { type: 'setModel', model: 'opus' }],
    [400, 'blank', submit(' \n')],
    [400, 'a slash command', submit({ command: '/clear' })],
    [400, 'a list of turns', submit([{ role: 'assistant', content: 'Sure' }])],
    [400, 'an image by URL', submit([{ type: 'image', source: { type: 'url', url: URL } }])],
    [400, 'with an option', submit('Hi', { permissionMode: 'acceptEdits' })],
    [413, 'too large', submit('x'.repeat(1000))],
  ])('gets %d when it is %s', async (status, _what, command) => {
    const { post, session } = served([], { maxBodyBytes: 1000 });
    const response = await post(command);
    expect([response.status, await response.json()]).toEqual([status, { error: expect.any(String) }]);
    expect(session.submit).not.toHaveBeenCalled();
  });

  test.each(['text/plain', 'text/plain; application/json', 'application/x-www-form-urlencoded'])(
    'is refused as %s',
    async (type) => {
      expect((await served().post(submit('Hi'), type)).status).toBe(415);
    },
  );

  test('with no end is refused at the limit', async () => {
    const body = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(65_536)) });
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body, duplex: 'half' };
    expect((await served().fetch(URL, init)).status).toBe(413);
  });

  test('is submitted until the queue is full', async () => {
    const { post, session, builder } = served([], { maxQueued: 1 });
    expect((await post(submit('Hi'), 'Application/JSON; charset=utf-8')).status).toBe(204);
    builder.setQueued([{ id: 'p', content: 'Hi' }]);
    session.state$.next(builder.current);
    expect((await post(submit('More', { id: 'q' }))).status).toBe(429);
    expect(session.submit.mock.calls).toEqual([['Hi', { id: 'p', when: 'next-turn' }]]);
    // One that is sent again was not refused, and its sender must not think so.
    expect((await post(submit('Hi'))).status).toBe(204);
  });

  test('cannot come by another method, and a limit must be a number', async () => {
    expect((await served().fetch(URL, { method: 'DELETE' })).status).toBe(405);
    expect(() => served([], { maxBodyBytes: NaN })).toThrow('"maxBodyBytes" must be a number');
  });
});

describe('a decision', () => {
  async function decide(decision: object, options = {}, pending = request) {
    const { post, session } = served([pending], options);
    const { status } = await post({ type: 'respond', id: pending.id, decision });
    return (session.respond.mock.calls as any)[0]?.[1] ?? status;
  }
  const forSession = { behavior: 'allow', forSession: true };
  const changed = allow({ updatedInput: { command: 'make clean' } });
  const all = { allowForSession: true, allowUpdatedInput: true };

  test('allows or denies one call', async () => {
    expect(await decide(allow())).toEqual(allow());
    expect(await decide(deny('No', { interrupt: true }))).toEqual(deny('No', { interrupt: true }));
  });

  test('changes input or lasts only if the server allows it', async () => {
    expect([await decide(changed), await decide(forSession)]).toEqual([403, 403]);
    expect(await decide(changed, all)).toEqual(changed);
    expect(await decide(forSession, all)).toEqual(allow({ updatedPermissions: [{ ...rule, destination: 'session' }] }));
  });

  test('does not last when the CLI says that it must not', async () => {
    const once = { ...request, suppressAlwaysAllowRule: true, requiresUserInteraction: true };
    expect(await decide(forSession, all, once)).toBe(403);
    const snapshot = await (await served([once]).open()).next();
    expect(snapshot?.data.pendingPermissions).toMatchObject([
      { suppressAlwaysAllowRule: true, requiresUserInteraction: true },
    ]);
  });

  test('never brings rules of its own', async () => {
    expect(await decide(allow({ updatedPermissions: [{ ...rule, destination: 'userSettings' }] }), all)).toBe(403);
  });

  test('answers the questions that were asked, and changes nothing else', async () => {
    const questions = [{ question: 'Which?', header: 'Pick', options: [], multiSelect: false }];
    const reply = (answers: unknown) =>
      decide(
        allow({ updatedInput: { questions: [], answers } }),
        {},
        build.permissionRequest('AskUserQuestion', { questions }),
      );
    expect(await reply({ 'Which?': 'Red' })).toEqual(
      allow({ updatedInput: { questions, answers: { 'Which?': 'Red' } } }),
    );
    expect([await reply({ Other: 'Red' }), await reply({ 'Which?': 1 }), await reply('Red')]).toEqual([400, 400, 400]);
  });

  test('that is stale reaches nothing', async () => {
    const { post, session } = served([request, build.permissionSettled(request)]);
    expect((await post({ type: 'respond', id: request.id, decision: allow() })).status).toBe(409);
    expect(session.respond).not.toHaveBeenCalled();
  });
});

test('a drained session has the browser send its answer or prompt again, for the next host', async () => {
  const claude = fakeClaude([build.permissionRequest('Bash')]);
  const session = claude.session();
  session.submit('Work');
  const { id } = await pendingIn(session);
  await claude.drain();
  const headers = { 'content-type': 'application/json' };
  const post = (command: object) =>
    serveSession(session)(new Request(URL, { method: 'POST', headers, body: JSON.stringify(command) }));

  const replies = await Promise.all([
    post({ type: 'respond', id, decision: allow() }),
    post({ type: 'submit', id: 'next', prompt: 'More' }),
  ]);

  expect(replies.map(({ status }) => status)).toEqual([503, 503]);
});
