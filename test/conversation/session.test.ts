import { join } from 'node:path';
import { allow, result, slash, type Session } from 'rxclaude';
import { lastValueFrom } from 'rxjs';
import { expect, test } from 'vitest';
import { ROOT, scriptedModel } from '../support/cli.js';
import { bash, realClaude, subagent } from '../support/client.js';
import { pendingIn, stateWhen, turnsOver } from '../turns/support.js';
import { outline, partsOf } from './support.js';

const call = (name: string, input: object) => ({ tools: [{ name, input }] });
const command = (session: Session, name: string, args?: string) =>
  lastValueFrom(session.send(slash(name, args)).pipe(result()));

test("a command's output shows once, and a reopened session has it, the title and a turn's failure", async () => {
  const { claude } = await realClaude(({ prompt }) =>
    prompt.endsWith('Fail') ? { status: 400, message: 'No such thing' } : 'Fine',
  );
  const session = claude.session();
  session.submit('Hi');
  session.submit('Fail');
  const { turns } = await turnsOver(session, 2);
  await command(session, 'rename', 'Chores');
  const compacted = await command(session, 'compact');
  session.submit('Fail');
  const live = await turnsOver(session, 5);
  await session.close();

  expect(compacted.text).not.toContain('Chores');
  const reopened = claude.session({ id: session.id });
  for (const state of [live, await stateWhen(reopened)]) {
    expect(outline(state)).toEqual([
      'user: Hi',
      'assistant: Fine',
      'user: Fail',
      'user: /rename Chores',
      'assistant: Session renamed to: Chores',
      'user: /compact',
      'system: compaction',
      'user: Fail',
    ]);
    expect(state.info.title).toBe('Chores');
    const failed = { error: { code: 'invalid_request', message: turns[1]!.error!.message } };
    expect(state.turns.filter(({ status }) => status === 'failed')).toMatchObject([
      { ...failed, promptId: state.messages[2]!.id },
      { ...failed, promptId: state.messages.at(-1)!.id },
    ]);
  }
  await reopened.rewind(live.messages.at(-1)!.id);
  expect((await stateWhen(reopened)).turns).toMatchObject([{ promptId: turns[1]!.promptId }]);
});

test("a subagent's to-dos are on the list, and a rewind takes off those that came after", async () => {
  const create = (subject: string) => call('TaskCreate', { subject, description: 'It' });
  const { claude } = await realClaude([subagent('Plan', false), create('Build'), 'Made', 'One', create('Ship'), 'Two']);
  const session = claude.session();
  session.submit('Plan');
  session.submit('More', { id: 'more' });
  const { todos, info } = await turnsOver(session, 2);
  expect(todos).toEqual([
    { id: '1', text: 'Build', status: 'pending' },
    { id: '2', text: 'Ship', status: 'pending' },
  ]);
  expect(info.commands).toContainEqual(expect.objectContaining({ name: 'compact', description: expect.any(String) }));
  await session.rewind('more');
  expect(await stateWhen(session)).toMatchObject({ todos: [todos[0]], turns: [{}] });
});

test('TodoWrite, a changed input and an elicitation show, and a stop withdraws the elicitation', async () => {
  const todos = [{ content: 'Sign', status: 'in_progress', activeForm: 'Signing' }];
  const { claude } = await realClaude([call('TodoWrite', { todos }), bash('touch a'), call('mcp__forms__sign', {})], {
    env: { CLAUDE_CODE_ENABLE_TASKS: '0' },
    mcpServers: { forms: { command: process.execPath, args: [join(ROOT, 'test/web/form-server.js')] } },
  });
  const session = claude.session();
  session.submit('Go');
  session.respond((await pendingIn(session)).id, allow({ updatedInput: { command: 'touch b' } }));
  const signing = await stateWhen(session, (state) => state.pendingPermissions[0]?.toolName === 'mcp__forms__sign');
  session.respond(signing.pendingPermissions[0]!.id, allow());
  const asking = await stateWhen(session, ({ pendingElicitations }) => pendingElicitations[0]);
  expect(asking).toMatchObject({
    status: 'awaiting_approval',
    todos: [{ text: 'Sign', status: 'in_progress' }],
    pendingElicitations: [{ serverName: 'forms', message: 'Who?' }],
  });
  expect(partsOf(asking, 'tool')[1]).toMatchObject({ input: { command: 'touch b' }, decision: { by: 'respond' } });
  await session.interrupt();
  expect(await stateWhen(session)).toMatchObject({ status: 'interrupted', pendingElicitations: [] });
});

test("info has a subscription's limit, and drops the window's size with the model", async () => {
  const resetsAt = Math.round(Date.now() / 1000) + 7200;
  const limit = {
    status: 'rejected',
    reset: resetsAt,
    'representative-claim': 'five_hour',
    '5h-utilization': 1,
    '5h-reset': resetsAt,
  };
  const headers = Object.fromEntries(
    Object.entries(limit).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, String(value)]),
  );
  // As a proxy it refuses all, which keeps a CLI that has a sign-in off the network.
  const proxy = (await scriptedModel([])).env.ANTHROPIC_BASE_URL!;
  const env = { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'made-up', HTTPS_PROXY: proxy, HTTP_PROXY: proxy };
  const { claude } = await realClaude(({ index }) => (index === 0 ? 'Hi' : { status: 429, headers }), { env });
  const session = claude.session();
  session.submit('One');
  session.submit('Two');
  expect((await turnsOver(session, 2)).info).toMatchObject({
    rateLimit: { status: 'rejected', type: 'five_hour', resetsAt: resetsAt * 1000, utilization: 1 },
    context: { maxTokens: 200_000 },
  });
  await session.setModel('haiku');
  expect((await stateWhen(session)).info.context).toEqual({ usedTokens: 500 });
});
