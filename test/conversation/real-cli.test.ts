import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { allow, slash, type Conversation, toConversation } from 'rxclaude';
import { firstValueFrom, lastValueFrom } from 'rxjs';
import { expect, test } from 'vitest';
import { folderWith, MODEL } from '../support/cli.js';
import { all, bash, processesIn, realClaude, subagent, write } from '../support/client.js';
import { outline, partsOf } from './support.js';

test('a cut stream is shown and taken back, and a subagent is under its call', async () => {
  const script = [
    { text: 'Lost words', fault: 'cut' } as const,
    subagent('Look', false),
    bash('echo hi'),
    'Seen',
    'Done',
  ];
  const { claude } = await realClaude(script, { forwardSubagentText: true });
  const states = await all(claude.query('Go').pipe(toConversation()));
  expect(states.flatMap(outline)).toContain('assistant: Lost ');
  expect(outline(states.at(-1)!)).toEqual([
    'user: Go',
    'assistant: Agent completed [assistant: Bash completed; assistant: Seen]',
    'assistant: Done',
  ]);
});

test('a running call ends as interrupted, and compacting and clearing show', async () => {
  const { claude, cwd } = await realClaude([bash('sleep 1 && tail -f /dev/null'), 'Fine', 'A summary'], {
    allowedTools: ['Bash'],
  });
  const session = claude.session();
  const now = () => firstValueFrom(session.state$);
  session.submit('Wait');
  await expect.poll(() => processesIn(cwd).some(({ argv }) => argv.startsWith('tail'))).toBe(true);
  await session.interrupt();
  expect([(await now()).status, ...outline(await now())]).toEqual([
    'interrupted',
    'user: Wait',
    'assistant: Bash interrupted',
  ]);

  await lastValueFrom(session.send('Hi'));
  await lastValueFrom(session.send(slash('compact')));
  expect(outline(await now()).slice(2)).toEqual([
    'user: Hi',
    'assistant: Fine',
    'user: /compact',
    'system: compaction',
  ]);
  await lastValueFrom(session.send(slash('clear')));
  expect(await now()).toMatchObject({ status: 'idle', messages: [], costUsd: 0.009 });
});

test('a reopened session has the calls, the tokens and the cost that it had', async () => {
  const script = [{ text: 'Trying.', ...bash('touch denied') }, bash('ls missing'), 'Done'];
  const { claude } = await realClaude(script, { onPermission: 'deny' });
  const session = claude.session();
  await lastValueFrom(session.send('Go'));
  const live = await firstValueFrom(session.state$);
  await session.close();

  const reopened = await firstValueFrom(claude.session({ id: session.id }).state$);
  expect(outline(reopened)).toEqual([
    'user: Go',
    'assistant: Trying. | Bash denied',
    'assistant: Bash failed',
    'assistant: Done',
  ]);
  expect(reopened).toMatchObject({ usage: live.usage, costUsd: live.costUsd, turns: [] });
  expect(reopened.usage.outputTokens).toBe(300);
});

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

test('inputs, patches, images, todos, tasks, times and meters show live, and again in a reopened session', async () => {
  const cwd = folderWith({ 'a.txt': 'a\nb\n' });
  writeFileSync(join(cwd, 'dot.png'), PIXEL, 'base64');
  const todo = (name: string, input: object) => ({ tools: [{ name, input }] });
  const script = [
    { tools: ['a.txt', 'dot.png'].map((name) => ({ name: 'Read', input: { file_path: join(cwd, name) } })) },
    { ...write(join(cwd, 'a.txt'), 'a\nchanged\n'), inputChunkLength: 1 },
    todo('TaskCreate', { subject: 'Build', description: 'It' }),
    todo('TaskUpdate', { taskId: '1', status: 'in_progress' }),
    bash('until [ -e go ]; do sleep 0.05; done; exit 3', { description: 'Wait', run_in_background: true }),
    'Started',
    'It failed',
  ];
  const { claude } = await realClaude(script, { cwd, allowedTools: ['Bash'], onPermission: () => allow() });
  const session = claude.session();
  const states: Conversation[] = [];
  session.state$.subscribe((state) => states.push(state));
  const startedAt = Date.now();
  await lastValueFrom(session.send('Go'));
  expect(states.at(-1)).toMatchObject({ status: 'background', tasks: [{ status: 'running' }] });
  expect(outline(states.at(-1)!)).toContain('assistant: Bash background');
  writeFileSync(join(cwd, 'go'), '');
  await expect.poll(() => states.at(-1)?.turns.length).toBe(2);

  const writes = states.flatMap((state) => partsOf(state, 'tool').filter(({ name }) => name === 'Write'));
  expect([...new Set(writes.map(({ status }) => status))].filter((status) => status !== 'pending')).toEqual([
    'preparing',
    'awaiting_approval',
    'running',
    'completed',
  ]);
  expect(writes.map(({ input }) => input.content)).toContain('a\nchan');
  const live = states.at(-1)!;
  expect(live.info).toMatchObject({ permissionMode: 'default', context: { maxTokens: 200_000 }, mcpServers: [] });
  expect(live.info.commands).toContainEqual(expect.objectContaining({ name: 'compact' }));
  await lastValueFrom(session.send(slash('rename', 'Build it')));
  expect(states.at(-1)?.info.title).toBe('Build it');
  await session.close();

  const reopened = await firstValueFrom(claude.session({ id: session.id }).state$);
  for (const state of [live, reopened]) {
    expect(state).toMatchObject({
      status: 'idle',
      todos: [{ text: 'Build', status: 'in_progress' }],
      tasks: [{ kind: 'command', description: 'Wait', status: 'failed' }],
      info: { model: MODEL, context: { usedTokens: 500 } },
    });
    expect(partsOf(state, 'tool')).toMatchObject([
      { status: 'completed', decision: { outcome: 'allowed', by: 'rule' } },
      { images: [{ source: { media_type: 'image/png', data: PIXEL } }] },
      { patch: [{ oldStart: 1, lines: [' a', '-b', '+changed'] }], decision: { outcome: 'allowed' } },
      {},
      {},
      { status: 'failed' },
    ]);
    expect(state.messages[1]?.at).toBeGreaterThanOrEqual(startedAt);
  }
});
