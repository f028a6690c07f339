import { randomUUID } from 'node:crypto';
import { first, firstValueFrom, from, lastValueFrom, NEVER, of, type Observable } from 'rxjs';
import {
  createBudget,
  createClaude,
  result,
  slash,
  textDeltas,
  turnResults,
  type ClaudeEvent,
  type Session,
} from 'rxclaude';
import { expect, test } from 'vitest';
import { all, clisIn, outcomeOf, realClaude } from '../support/client.js';

const echo = ({ prompt }: { prompt: string }) => `You said ${prompt}`;
const answerTo = (session: Session, prompt: Parameters<Session['send']>[0]) =>
  lastValueFrom(session.send(prompt).pipe(result()));
const textOf = async (events$: Observable<ClaudeEvent>) => (await all(events$.pipe(textDeltas()))).join('');
const endless = { text: 'word '.repeat(5000), wordDelayMs: 20 };

test('three queued sends each get their own events, text and cost', async () => {
  const { claude, cwd } = await realClaude(({ prompt, index }) => ({
    text: echo({ prompt }),
    usage: { inputTokens: 1000 * (index + 1), outputTokens: 0 },
  }));
  const session = claude.session();
  const { id } = session;

  const turns = await Promise.all(['a', 'b', 'c'].map((prompt) => all(session.send(prompt))));

  expect(await Promise.all(turns.map((events) => textOf(from(events))))).toEqual([
    'You said a',
    'You said b',
    'You said c',
  ]);
  expect(await Promise.all(turns.map((events) => lastValueFrom(from(events).pipe(result()))))).toMatchObject([
    { costUsd: 0.003, sessionId: id },
    { costUsd: 0.006, sessionId: id },
    { costUsd: 0.009, sessionId: id },
  ]);
  expect(turns.map((events) => [events[0]?.type, events.at(-1)?.type])).toEqual(Array(3).fill(['prompt', 'result']));
  expect(await firstValueFrom(session.state$)).toMatchObject({
    status: 'idle',
    costUsd: 0.018,
    usage: { inputTokens: 6000 },
    turns: [{ costUsd: 0.003 }, { costUsd: 0.006 }, { costUsd: 0.009 }],
  });
  expect(clisIn(cwd)).toHaveLength(1);
});

test('a send right after a stopped turn gets nothing of that turn', async () => {
  const { claude } = await realClaude(({ index }) => (index === 0 ? endless : 'Second.'));
  const session = claude.session();
  await firstValueFrom(session.send('First').pipe(textDeltas()));

  const events = await all(session.send('Next'));

  expect(await textOf(from(events))).toBe('Second.');
  expect(await all(from(events).pipe(turnResults()))).toMatchObject([{ status: 'completed', costUsd: 0.003 }]);
});

test('interrupt ends the turn as interrupted, drops the queued ones, and is not retried', async () => {
  const { claude, model } = await realClaude(() => endless, { retry: { initialMs: 0 } });
  const session = claude.session();
  const [running, queued] = [all(session.send('One').pipe(turnResults())), all(session.send('Two'))];
  await firstValueFrom(session.events$.pipe(textDeltas()));

  await session.interrupt();

  expect([await running, await queued]).toMatchObject([[{ status: 'interrupted' }], []]);
  expect(await firstValueFrom(session.state$)).toMatchObject({ status: 'interrupted', queued: [] });
  expect(model.requests).toHaveLength(1);
});

test('a session goes on after its process idles out, after it is killed, and in a new client', async () => {
  const { claude, model, cwd } = await realClaude(echo);
  const id = randomUUID();
  const brief = claude.session({ id, idleMs: 50 });
  const costs = [(await answerTo(brief, 'one')).costUsd];
  await expect.poll(() => clisIn(cwd)).toEqual([]);
  costs.push((await answerTo(brief, 'two')).costUsd);
  await brief.close();

  const held = claude.session({ id });
  await held.contextUsage();
  process.kill(clisIn(cwd)[0]!, 'SIGKILL');
  costs.push((await answerTo(held, 'three')).costUsd);
  await claude.close();

  await using later = createClaude({ ...claude.defaults() });
  const reopened = later.session({ id });
  expect(await firstValueFrom(reopened.state$)).toMatchObject({ costUsd: 0.009, messages: { length: 6 } });
  costs.push((await answerTo(reopened, 'four')).costUsd);

  expect(costs).toEqual([0.003, 0.003, 0.003, 0.003]);
  expect(model.requests.at(-1)?.prompts).toEqual(['one', 'two', 'three', 'four']);
});

test('a crash in mid-turn fails that turn, and the next one resumes', async () => {
  const { claude, model, cwd } = await realClaude(({ prompt }) => (prompt === 'two' ? endless : 'Fine.'));
  const session = claude.session();
  await answerTo(session, 'one');
  const doomed = outcomeOf(session.send('two'));
  await firstValueFrom(session.events$.pipe(textDeltas()));

  process.kill(clisIn(cwd)[0]!, 'SIGTERM');

  expect(await doomed).toMatchObject({ error: { code: 'crashed', exitCode: 143 } });
  expect(await firstValueFrom(session.state$)).toMatchObject({ status: 'failed', error: { code: 'crashed' } });
  expect(await answerTo(session, 'three')).toMatchObject({ text: 'Fine.', costUsd: 0.003 });
  expect(model.requests.at(-1)?.prompts[0]).toBe('one');
});

test('idleMs: 0 is a process for each turn, and a change of model outlasts the process', async () => {
  const started: (readonly string[])[] = [];
  const { claude, model } = await realClaude(echo, { trace: ({ args }) => started.push(args) });
  const session = claude.session({ idleMs: 0 });

  await answerTo(session, 'one');
  await session.setModel('claude-haiku-4-5');
  await Promise.all([answerTo(session, 'two'), answerTo(session, 'three')]);

  expect(started.length).toBeGreaterThanOrEqual(3);
  expect(model.requests.at(-1)).toMatchObject({ model: 'claude-haiku-4-5', prompts: ['one', 'two', 'three'] });
});

test('submit runs once for each id, also after a restart, and an id gives one handle', async () => {
  const { claude, model } = await realClaude(echo);
  const session = claude.session();
  session.submit('Hello', { id: 'message-1' });
  session.submit('Hello', { id: 'message-1' });
  await firstValueFrom(session.state$.pipe(first(({ turns }) => turns.length > 0)));
  expect(claude.session({ id: session.id })).toBe(session);
  expect(() => claude.session({ id: session.id, model: 'opus' })).toThrow(/open with other options/);
  await session.close();

  const again = claude.session({ id: session.id });
  again.submit('Hello', { id: 'message-1' });
  await answerTo(again, 'Bye');

  expect(model.requests.map(({ prompt }) => prompt)).toEqual(['Hello', 'Bye']);
  again.submit(' ');
  expect(await firstValueFrom(again.state$)).toMatchObject({ error: { code: 'invalid_options' } });
});

test('a fork has the history and an id of its own, and leaves the original alone', async () => {
  const { claude, model } = await realClaude(echo);
  const { sessionId } = await claude.ask('one');
  const fork = claude.session({ resume: sessionId, forkSession: true, idleMs: 0 });
  expect((await firstValueFrom(fork.state$)).messages).toHaveLength(2);

  expect(await answerTo(fork, 'two')).toMatchObject({ sessionId: fork.id, costUsd: 0.003 });
  await answerTo(fork, 'three');
  await answerTo(claude.session({ resume: sessionId }), 'four');

  expect(fork.id).not.toBe(sessionId);
  expect(model.requests.slice(2).map(({ prompts }) => prompts)).toEqual([
    ['one', 'two', 'three'],
    ['one', 'four'],
  ]);
});

test('slash commands run, and after /clear the session goes on under its new id', async () => {
  const { claude, model } = await realClaude(() => 'Fine.');
  const session = claude.session({ idleMs: 0 });
  const firstId = session.id;
  await answerTo(session, 'one');

  const compacting = await all(session.send(slash('compact')));
  await answerTo(session, slash('clear'));
  const after = await answerTo(session, 'two');

  expect(compacting).toContainEqual(expect.objectContaining({ subtype: 'compact_boundary' }));
  expect(JSON.stringify(model.requests.at(-1)?.prompts)).not.toMatch(/one|summar/i);
  expect(after).toMatchObject({ costUsd: 0.003, sessionId: session.id });
  expect(session.id).not.toBe(firstId);
});

test('images and documents reach the model', async () => {
  const { claude, model } = await realClaude(['Seen.']);
  const data = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

  await claude.ask([
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data } },
    { type: 'document', source: { type: 'text', media_type: 'text/plain', data: 'A memo' } },
    { type: 'text', text: 'What are these?' },
  ]);

  expect(JSON.stringify(model.requests[0]?.body.messages)).toMatch(/"type":"image".*"type":"document".*A memo/);
});

test('duplex runs a turn for each prompt on one process, and goes on after a failed one', async () => {
  const started: unknown[] = [];
  const { claude, cwd } = await realClaude(({ prompt }) => (prompt === 'bad' ? { status: 500 } : 'Fine.'), {
    apiRetries: 0,
    trace: (command) => started.push(command),
  });

  const turns = await all(claude.duplex(of('good', 'bad', 'better')).pipe(turnResults()));

  expect(turns).toMatchObject([{ text: 'Fine.' }, { status: 'failed', error: { code: 'server' } }, { text: 'Fine.' }]);
  expect([started.length, clisIn(cwd)]).toEqual([1, []]);
});

test('a session with no transcript says so when it has lost its process', async () => {
  const { claude, model, cwd } = await realClaude(echo, { persistSession: false });
  const session = claude.session({ idleMs: 50 });
  await answerTo(session, 'one');
  await expect.poll(() => clisIn(cwd)).toEqual([]);

  await expect(answerTo(session, 'two')).rejects.toThrow(/history is lost/);

  expect(model.requests).toHaveLength(1);
});

test("an open session's id never gives a handle that lacks the guards asked for", async () => {
  await using claude = createClaude({ spawn: () => NEVER });
  const budget = createBudget();
  const own = () => ({ budget, maxToolCalls: 3, onPermission: () => ({ behavior: 'allow' }) as const });
  const { id } = claude.session(own());

  for (const guard of [{ sealed: true }, { budget: createBudget() }, { disallowedTools: ['Bash'] }]) {
    expect(() => claude.with(guard).session({ id })).toThrow(/open with other options/);
  }
  for (const change of [{ budget: createBudget() }, { maxToolCalls: 1 }, { cwd: '/' }, { onPermission: 'deny' }]) {
    expect(() => claude.session({ id, ...own(), ...(change as object) })).toThrow(/open with other options/);
  }
  expect(claude.session({ id, ...own() })).toBe(claude.with({ budget }).session({ id }));
});

test('a session that is opened again while it closes waits for the old process, and goes on', async () => {
  const { claude, model } = await realClaude(echo);
  const session = claude.session();
  await answerTo(session, 'one');

  void session.close();
  const again = claude.session({ id: session.id });

  expect(await answerTo(again, 'two')).toMatchObject({ costUsd: 0.003 });
  expect(model.requests[1]?.prompts).toEqual(['one', 'two']);
  expect(claude.session({ id: session.id })).toBe(again);
});
