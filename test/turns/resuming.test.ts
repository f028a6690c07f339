// A turn that is taken up again must be the same turn: its folder, its options, its limits and its queue.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { firstValueFrom, ReplaySubject } from 'rxjs';
import {
  allow,
  defineTool,
  deny,
  ofType,
  slash,
  type Claude,
  type ClientOptions,
  type Hooks,
  type SessionOptions,
} from 'rxclaude';
import type { ModelMessage, ModelReply, ModelRequest } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { killClisIn, logIn } from '../failure/support.js';
import { folderWith, MODEL } from '../support/cli.js';
import { all, bash, clisIn, outcomeOf, realClaude, subagent } from '../support/client.js';
import { answerTo, outline, pendingIn, shownIn, stateWhen, successorOf, turnsOver, until } from './support.js';

const NO_CLI = { binary: '/nonexistent/claude' };
const echo = ({ prompt }: ModelRequest) => `Re: ${prompt}`;
const untilItRuns = ({ toolResults }: ModelRequest) =>
  toolResults.some(({ isError }) => !isError) ? 'Done.' : bash('echo a >> log');

/** A conversation that a drain has left with a pending approval. */
async function drainedAtApproval(
  claude: Claude,
  options: SessionOptions = {},
  prompts: Parameters<Claude['ask']>[0][] = ['Work'],
) {
  const session = claude.session(options);
  for (const prompt of prompts) session.submit(prompt);
  const request = await pendingIn(session);
  await claude.drain();
  return { id: session.id, request };
}

async function reopened(claude: Claude, id: string) {
  const session = claude.session({ id });
  await stateWhen(session);
  return session;
}

test('an approved command runs only in the folder that it was approved for', async () => {
  const cwd = folderWith({ 'sub/keep': '', keep: '' });
  const [enter, remove] = [bash('cd sub'), bash('rm keep')];
  const { claude, model } = await realClaude(({ index }) => [enter, remove, remove, enter, remove][index] ?? 'Done.', {
    cwd,
  });
  const { id, request } = await drainedAtApproval(claude);

  const session = await reopened(successorOf(claude), id);
  session.respond(request.id, allow());
  await turnsOver(session, 1);

  expect(shownIn(model.requests[2])).toContain(`no longer in ${join(cwd, 'sub')}`);
  expect(['keep', 'sub/keep'].map((name) => existsSync(join(cwd, name)))).toEqual([true, false]);
});

test('a resume that cannot start a CLI leaves the approval and the queue stored', async () => {
  const { claude, cwd } = await realClaude(untilItRuns);
  const { id, request } = await drainedAtApproval(claude, {}, ['Work', 'Later']);
  const broken = successorOf(claude, NO_CLI);
  const session = await reopened(broken, id);

  session.respond(request.id, allow());

  const { status, error, queued } = await stateWhen(session, (state) => state.error);
  expect([status, error?.code, queued.length]).toEqual(['suspended', 'binary_not_found', 1]);
  await broken.drain();
  const mended = await reopened(successorOf(claude), id);
  mended.resume();
  await turnsOver(mended, 1);
  expect(logIn(cwd)).toEqual(['a']);
});

/** A session that a drain has left with "one" answered, and with "two" and "three" in its queue. */
async function drainedWithQueue(later: (request: ModelRequest) => ModelReply, options?: ClientOptions) {
  const reply$ = new ReplaySubject<string>();
  const { claude, model } = await realClaude((request) => (request.index === 0 ? reply$ : later(request)), options);
  const session = claude.session();
  for (const prompt of ['one', 'two', 'three']) session.submit(prompt);
  await expect.poll(() => model.requests.length).toBe(1);
  const drained = claude.drain();
  reply$.next('First.');
  await drained;
  return { claude, model, id: session.id };
}

test('nor does a session that cannot start a CLI lose a queue that was stored with no turn', async () => {
  const { claude, id } = await drainedWithQueue(echo);
  const broken = successorOf(claude, NO_CLI);
  const session = await reopened(broken, id);

  session.resume();

  expect(await stateWhen(session, ({ error }) => error)).toMatchObject({ status: 'suspended' });
  await broken.drain();
  const mended = await reopened(successorOf(claude), id);
  mended.resume();
  expect(outline(await turnsOver(mended, 2))).toEqual(['one', 'First.', 'two', 'Re: two', 'three', 'Re: three']);
});

test('a resume that fails keeps the prompts that had not started', async () => {
  const later = (request: ModelRequest) => (request.index === 1 ? { status: 529 } : echo(request));
  const { claude, model, id } = await drainedWithQueue(later, { apiRetries: 0 });

  const codes = [];
  for (const options of [NO_CLI, {}, {}])
    codes.push((await outcomeOf(successorOf(claude, options).resume(id))).error?.code);

  expect(codes).toEqual(['binary_not_found', 'overloaded', undefined]);
  expect(model.requests.at(-1)?.prompt).toMatch(/three$/);
});

test('a slash command that waited for an approval is not sent again', async () => {
  const cwd = folderWith({ '.claude/commands/ship.md': '---\ndescription: Ships\n---\nSHIP IT' });
  const { claude, model } = await realClaude(untilItRuns, { cwd, settingSources: ['project'] });
  const { id, request } = await drainedAtApproval(claude, {}, [slash('ship')]);

  const session = await reopened(successorOf(claude), id);
  session.respond(request.id, allow());
  await stateWhen(session, (state) => outline(state).includes('Done.'));

  expect(shownIn(model.requests.at(-1)).match(/SHIP IT/g)).toHaveLength(1);
});

test("a resume needs the run's own env and host tools, also to run only its queue", async () => {
  const tool = defineTool({ name: 'who', description: 'Who', input: z.object({}), run: () => 'me' });
  const { claude, model } = await realClaude(untilItRuns);
  const { id } = await drainedAtApproval(claude, { env: { TARGET: 'staging' }, hostTools: [tool] }, ['Work', 'Later']);
  const session = await reopened(successorOf(claude), id);

  await session.interrupt({ keepQueued: true });

  const { status, error } = await stateWhen(session);
  expect([status, model.requests.length]).toEqual(['awaiting_approval', 1]);
  expect(error?.message).toMatch(/the host tool "who", TARGET in "env"/);
});

test('claude.resume holds an approval as its session did, for as long', async () => {
  const { claude, cwd } = await realClaude(untilItRuns, { holdMs: 1 });
  const { id } = await drainedAtApproval(claude, { holdMs: 86_400_000 });
  const next = successorOf(claude);
  const asked = firstValueFrom(next.events$.pipe(ofType('permission_request')));
  const resumed = all(next.resume(id));
  await asked;

  await next.drain();
  await expect(resumed).rejects.toMatchObject({ code: 'suspended' });

  expect((await pendingIn(successorOf(claude).session({ id }))).toolName).toBe('Bash');
  expect(logIn(cwd)).toEqual([]);
});

test('a denial that ends a stored turn takes back the request to repeat the call', async () => {
  const { claude, model } = await realClaude([bash('touch a'), 'Done.']);
  const { id, request } = await drainedAtApproval(claude);
  const session = await reopened(successorOf(claude), id);

  session.respond(request.id, deny('Never that.', { interrupt: true }));
  await answerTo(session, 'Something else');

  expect(shownIn(model.requests.at(-1))).toMatch(/must not be repeated.*touch a.*Never that/);
});

test('maxTurns counts over pauses', async () => {
  const { claude, cwd } = await realClaude(() => bash('echo a >> log'), { maxTurns: 1 });
  const { id, request } = await drainedAtApproval(claude);
  const session = await reopened(successorOf(claude), id);

  session.respond(request.id, allow());

  expect([(await stateWhen(session, ({ error }) => error)).error?.code, logIn(cwd)]).toEqual(['max_turns', ['a']]);
});

test('with retry, an approval outlives the death of its CLI', async () => {
  const { claude, cwd } = await realClaude(untilItRuns, { retry: { initialMs: 0 } });
  const session = claude.session();
  session.submit('Work');
  const request = await pendingIn(session);

  killClisIn(cwd);
  await firstValueFrom(session.events$.pipe(ofType('retry')));
  session.respond(request.id, allow());

  expect([(await turnsOver(session, 1)).turns[0]?.status, logIn(cwd)]).toEqual(['completed', ['a']]);
});

test('a send to a suspended session ends when that closes, and submit says whether its prompt is stored', async () => {
  const { claude } = await realClaude(untilItRuns);
  const { id } = await drainedAtApproval(claude);
  const session = await reopened(successorOf(claude), id);

  await session.submit('Kept');
  expect((await stateWhen(successorOf(claude).session({ id }))).queued).toMatchObject([{ content: 'Kept' }]);
  await expect(session.submit(' ')).rejects.toMatchObject({ code: 'invalid_options' });

  const other = await reopened(successorOf(claude), id);
  const sent = outcomeOf(other.send('More'));
  await other.close();
  expect((await sent).error?.code).toBe('aborted');
});

test('an answer that is given as the session is opened waits for what is stored', async () => {
  const { claude, cwd } = await realClaude(untilItRuns);
  const { id, request } = await drainedAtApproval(claude);
  const session = successorOf(claude).session({ id });

  expect(session.respond(request.id, allow())).toBe(true);

  await turnsOver(session, 1);
  expect(logIn(cwd)).toEqual(['a']);
});

test('a handle that was open before the turn takes it up when its prompt is given again, and shows that once', async () => {
  const { claude } = await realClaude(untilItRuns);
  const id = crypto.randomUUID();
  const session = await reopened(successorOf(claude), id);
  claude.session({ id }).submit('Work', { id: 'first' });
  await pendingIn(claude.session({ id }));
  await claude.drain();

  session.submit('Work', { id: 'first' });

  await firstValueFrom(session.events$.pipe(ofType('resumed')));
  expect(await stateWhen(session)).toMatchObject({ messages: { 0: { id: 'first' } }, queued: [] });
});

test('maxBudgetUsd counts over pauses', async () => {
  const { claude, model } = await realClaude(({ index }) => bash(index === 2 ? 'touch asks' : `echo ${index}`));
  const { id, request } = await drainedAtApproval(claude, { maxBudgetUsd: 0.01 });
  const session = await reopened(successorOf(claude), id);

  session.respond(request.id, allow());

  expect([(await turnsOver(session, 1)).error?.code, model.requests.length]).toEqual(['budget', 4]);
});

test('the tokens and denials of a turn that gave up its process are all in its result', async () => {
  const script = (request: ModelRequest) => (request.index === 0 ? bash('rm a') : untilItRuns(request));
  const { claude, cwd } = await realClaude(script, { disallowedTools: ['Bash(rm *)'] });
  const session = claude.session({ idleMs: 1 });
  const answer = answerTo(session, 'Work');
  const request = await pendingIn(session);
  await expect.poll(() => clisIn(cwd)).toEqual([]);

  session.respond(request.id, allow());

  expect(await answer).toMatchObject({
    costUsd: 0.012,
    usage: { inputTokens: 2000 },
    modelUsage: { [MODEL]: { costUSD: 0.012 } },
    permissionDenials: [{ tool_input: { command: 'rm a' } }],
  });
});

/** A session that is given a steering prompt after a drain has deferred its call. */
async function steeredAfterDeferring(command: string, options: ClientOptions = {}) {
  const reply$ = new ReplaySubject<ModelMessage>();
  const real = await realClaude(({ index }) => (index === 0 ? reply$ : 'Done.'), {
    allowedTools: ['Bash'],
    ...options,
  });
  const before = real.claude.session();
  before.submit('Work');
  await expect.poll(() => real.model.requests.length).toBe(1);
  const drained = real.claude.drain();
  reply$.next(bash(command));
  await drained;
  const session = successorOf(real.claude).session({ id: before.id });
  session.submit('Steer', { when: 'next-step' });
  return { ...real, session };
}

test('a steering prompt is in the first request after a call that a drain had deferred', async () => {
  const { session, model, cwd } = await steeredAfterDeferring('echo a >> log');

  expect(outline(await turnsOver(session, 1))).toEqual(['Work', 'Bash: completed', 'Steer', 'Done.']);
  expect([shownIn(model.requests[1]).includes('Steer'), model.requests.length, logIn(cwd)]).toEqual([true, 2, ['a']]);
});

test('but it does not end that call where it has moved to the background', async () => {
  const { session, model, cwd } = await steeredAfterDeferring(`${until('go')}; echo a >> log`, { bashTimeoutMs: 500 });
  await expect.poll(() => shownIn(model.requests.at(-1))).toContain('Steer');

  writeFileSync(join(cwd, 'go'), '');

  await turnsOver(session, 1);
  expect(logIn(cwd)).toEqual(['a']);
});

test("a hook's defer of a subagent's call suspends the run too", async () => {
  let isReady = false;
  const hooks: Hooks = {
    PreToolUse: [
      { matcher: 'Bash', hooks: [() => (isReady ? {} : { hookSpecificOutput: { permissionDecision: 'defer' } })] },
    ],
  };
  const script = [subagent('Look', false), bash('echo a >> log'), bash('echo a >> log'), 'Done.'];
  const { claude, model, cwd } = await realClaude(script, { allowedTools: ['Bash'], hooks });
  const { error } = await outcomeOf(claude.query('Work'));
  expect([error?.code, logIn(cwd), model.requests.length]).toEqual(['suspended', [], 2]);
  isReady = true;

  await all(claude.resume(error!.sessionId!));

  expect(shownIn(model.requests[2])).toMatch(/was not run.*echo a >> log/);
  expect(logIn(cwd)).toEqual(['a']);
});

test("so are those of a session's turn that a hook has deferred", async () => {
  const answers = [{ hookSpecificOutput: { permissionDecision: 'defer' as const } }];
  const { claude } = await realClaude([bash('ls'), 'Done.'], {
    hooks: { PreToolUse: [{ hooks: [() => answers.shift()] }] },
  });
  const session = claude.session();
  await outcomeOf(session.send('Work'));

  session.resume();

  expect(await turnsOver(session, 1)).toMatchObject({ costUsd: 0.006, usage: { inputTokens: 1000 } });
});
