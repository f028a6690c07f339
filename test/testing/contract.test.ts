// Each case runs on the fake and on the real CLI, from one description of the model's replies.
import { join } from 'node:path';
import { concat, first, from, lastValueFrom, NEVER, takeWhile } from 'rxjs';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { allow, createBudget, defineTool, deny, ofType, result, textDeltas, toolCalls, turnResults } from 'rxclaude';
import type { ClaudeEvent, ClientOptions, HookEvent } from 'rxclaude';
import { build, fakeClaude, type ModelReply } from 'rxclaude/testing';
import { folderWith } from '../support/cli.js';
import { all, outcomeOf, realClaude, write } from '../support/client.js';

async function onRealCli(replies: ModelReply[], options?: ClientOptions) {
  const { claude } = await realClaude(replies, { apiRetries: 0, ...options });
  return claude;
}

const isHang = (reply?: ModelReply) => typeof reply === 'object' && 'fault' in reply;

/** The frames of the next turn: every reply up to one that calls no tool. Only `Write` needs approval. */
function framesOf(replies: ModelReply[]): ClaudeEvent[] {
  if (!replies[0] || isHang(replies[0])) return [];
  const reply = replies.shift()!;
  if (typeof reply === 'string') return [...build.streamedText(reply.split(/(?<= )/)), build.cost(0.003)];
  if ('status' in reply) return build.apiFailure(reply.status === 529 ? 'overloaded' : 'billing');
  const { name, input } = reply.tools![0] as { name: string; input: Record<string, unknown> };
  const call = build.toolUse(name, input);
  const asking = name === 'Write' ? [build.permissionRequest(name, input)] : [];
  return [call, build.cost(0.003), ...asking, build.toolResult(call), ...framesOf(replies)];
}

async function onFake(replies: ModelReply[], options?: ClientOptions) {
  const hang$ = concat([build.textDelta('One ')], NEVER);
  return fakeClaude(() => (isHang(replies[0]) && replies.shift() ? hang$ : framesOf(replies)), options);
}

/** The order of events, without those that say nothing of the turn's course. */
const outline = (events: ClaudeEvent[]) =>
  events.flatMap((event) => {
    if (event.type === 'command_lifecycle') return event.state;
    if (event.type === 'permission_settled') return event.outcome;
    if (event.type !== 'system') return event.type === 'stream_event' || event.type === 'cost' ? [] : event.type;
    if (event.subtype === 'session_state_changed') return event.state;
    return event.subtype === 'status' ? event.status : event.subtype;
  });

const OPENING = ['prompt', 'running', 'queued', 'started', 'init', 'requesting'];
const hang: ModelReply = { text: 'One two', fault: 'hang' };
const file = () => join(folderWith(), 'a.txt');

describe.each([
  ['the fake', onFake],
  ['the real CLI', onRealCli],
])('%s', (_, claudeWith) => {
  test('takes an approved call through the same events, hooks and costs', async () => {
    const called: string[] = [];
    const names: HookEvent[] = [
      'UserPromptSubmit',
      'PreToolUse',
      'PermissionRequest',
      'PostToolUse',
      'PostToolBatch',
      'Stop',
    ];
    const hooks = Object.fromEntries(names.map((name) => [name, [{ hooks: [() => void called.push(name)] }]]));
    const claude = await claudeWith([write(file()), 'All done.'], { hooks, onPermission: () => allow() });
    const events = await all(claude.query('Go'));

    const tool = ['assistant', 'requires_action', 'permission_request', 'allowed', 'running', 'user', 'requesting'];
    expect(outline(events)).toEqual([...OPENING, ...tool, 'assistant', 'result', 'completed', 'idle']);
    expect(called).toEqual(names);
    expect(await all(from(events).pipe(textDeltas()))).toEqual(['All ', 'done.']);
    expect(events.filter(({ type }) => type === 'cost')).toMatchObject([
      { deltaUsd: 0.003, final: false },
      { deltaUsd: 0.003, final: true },
    ]);
  });

  test('gives a denial to the model, and ends the turn on one that interrupts', async () => {
    const answers = [deny('Not there.'), deny('Stop.', { interrupt: true })];
    const claude = await claudeWith([write(file()), 'Fine.', write(file())], { onPermission: () => answers.shift()! });
    expect(await all(claude.duplex(from(['a', 'b'])).pipe(turnResults()))).toMatchObject([
      {
        text: 'Fine.',
        toolCalls: [{ isError: true, output: expect.stringContaining('Not there.') }],
        permissionDenials: [{ tool_name: 'Write' }],
      },
      { status: 'interrupted', costUsd: 0.003 },
    ]);
  });

  test('runs host tools when sealed, up to maxToolCalls', async () => {
    const input = z.object({ n: z.number() });
    const double = defineTool({ name: 'double', description: 'Doubles', input, run: ({ n }) => n * 2 });
    const call = (n: number) => ({ tools: [{ name: double.toolName, input: { n } }] });
    const claude = await claudeWith([call(2), call(3), 'Four.'], { hostTools: [double], maxToolCalls: 1 });
    expect(await all(claude.query('Go', { sealed: true }).pipe(toolCalls()))).toMatchObject([
      { output: '4', isError: false },
      { output: expect.stringContaining('used its 1 tool calls'), isError: true },
    ]);
  });

  test('retries an overloaded API inside one subscription, and not a lack of credit', async () => {
    const broke = { status: 400, message: 'Your credit balance is too low' };
    const claude = await claudeWith([{ status: 529 }, broke], { retry: { initialMs: 0 } });
    const { events, error } = await outcomeOf(claude.query('Go'));
    expect(events.filter(({ type }) => type === 'retry')).toMatchObject([{ attempt: 1, code: 'overloaded' }]);
    expect(events.filter(({ type }) => type === 'result')).toHaveLength(1);
    expect(error).toMatchObject({ code: 'billing', retryable: false });
  });

  test('stops at the go-ahead once a budget is spent', async () => {
    const budget = createBudget({ usd: 0.005 });
    const replies = [write(file()), write(file()), write(file()), 'Never.'];
    const claude = await claudeWith(replies, { budget, onPermission: () => allow() });
    await expect(claude.ask('Go')).rejects.toMatchObject({ code: 'budget', costUsd: 0.006 });
    expect(budget.spentUsd).toBe(0.006);
  });

  test('withdraws a pending approval on an interrupt, and keeps a stopped turn out of the next', async () => {
    const session = (await claudeWith([write(file()), hang, 'Last.'])).session();
    const turn = all(session.send('a'));
    await lastValueFrom(session.events$.pipe(ofType('permission_request'), first()));
    await session.interrupt();
    expect(
      outline(await turn)
        .filter((name) => name !== 'user')
        .slice(-4),
    ).toEqual(['permission_request', 'withdrawn', 'running', 'result']);
    expect(await all(from(await turn).pipe(turnResults()))).toMatchObject([{ status: 'interrupted' }]);

    await all(
      session.send('b').pipe(
        textDeltas(),
        takeWhile(() => false),
      ),
    );
    expect(await all(session.send('c').pipe(textDeltas()))).toEqual(['Last.']);
  });

  test('resumes a closed session with its history, and books only the new turn', async () => {
    const claude = await claudeWith(['First.', 'Second.']);
    const earlier = claude.session();
    await all(earlier.send('a'));
    await earlier.close();
    const session = claude.session({ id: earlier.id });
    expect(await lastValueFrom(session.send('b').pipe(result()))).toMatchObject({
      costUsd: 0.003,
      sessionId: earlier.id,
    });
    const { messages } = await lastValueFrom(session.state$.pipe(first()));
    expect(messages.map(({ parts }) => parts[0])).toMatchObject(
      ['a', 'First.', 'b', 'Second.'].map((text) => ({ text })),
    );
  });

  test('reports a prompt that a hook blocks, and an id that cannot be resumed', async () => {
    const claude = await claudeWith([]);
    const hooks = { UserPromptSubmit: [{ hooks: [() => ({ decision: 'block' as const, reason: 'Off topic.' })] }] };
    const blocked = { code: 'blocked', message: expect.stringContaining('Off topic.') };
    await expect(claude.ask('Go', { hooks })).rejects.toMatchObject(blocked);
    await expect(claude.ask('Go', { resume: crypto.randomUUID() })).rejects.toMatchObject({ code: 'invalid_options' });
  });
});
