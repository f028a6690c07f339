import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { lastValueFrom, NEVER, ReplaySubject } from 'rxjs';
import { allow, answer, createBudget, defineTool, deny, isQuestion, result, type Hooks } from 'rxclaude';
import type { ModelReply, ModelRequest } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { call, logIn } from '../failure/support.js';
import { all, bash, clisIn, outcomeOf, processesIn, realClaude, subagent } from '../support/client.js';
import { script } from '../support/script.js';
import { answerTo, outline, pendingIn, shownIn, stateWhen, successorOf, turnsOver, until } from './support.js';

const BASH = { allowedTools: ['Bash'] };
const startHost = script('test/turns/host.ts');
const commands = (...all: string[]) => ({ tools: all.flatMap((command) => bash(command).tools) });
const isResuming = ({ prompt }: ModelRequest) => prompt.includes('Your work was paused');

/** Like a real model: it makes its calls, makes them again when it is told that they were not run, and then answers. */
function repeating(calls: ModelReply, again = calls) {
  let hasRepeated = false;
  return (request: ModelRequest) => {
    if (request.step === 0) return calls;
    if (!isResuming(request) || hasRepeated) return 'Done.';
    hasRepeated = true;
    return again;
  };
}

const journalsIn = (configDir: string) =>
  readdirSync(configDir, { recursive: true, encoding: 'utf8' }).flatMap((name) =>
    name.endsWith('.rxclaude') ? join(configDir, name) : [],
  );

test('a drain lets the tool in flight finish, and the resume goes on with no request more and no new message', async () => {
  const { claude, model, cwd } = await realClaude(
    [bash(`touch started; ${until('go')}; echo 1 >> log`), 'Done.'],
    BASH,
  );
  const run = outcomeOf(claude.query('Work', { model: 'claude-haiku-4-5' }));
  await expect.poll(() => existsSync(join(cwd, 'started'))).toBe(true);
  const next = successorOf(claude);
  expect(await next.suspended()).toEqual([]);

  const drained = claude.drain();
  await expect(claude.ask('More')).rejects.toMatchObject({
    code: 'aborted',
    message: expect.stringContaining('drained'),
  });
  writeFileSync(join(cwd, 'go'), '');
  const [id] = await drained;

  expect((await run).error).toMatchObject({ code: 'suspended', sessionId: id, costUsd: 0.001, toolsRan: true });
  expect([logIn(cwd), model.requests.length, processesIn(cwd)]).toEqual([['1'], 1, []]);
  expect([await next.suspended(), await successorOf(claude, { name: 'another app' }).suspended()]).toEqual([[id], []]);
  expect(await lastValueFrom(next.resume(id!).pipe(result()))).toMatchObject({
    text: 'Done.',
    sessionId: id,
    costUsd: 0.001,
  });
  expect([logIn(cwd), model.requests.length, await next.suspended()]).toEqual([['1'], 2, []]);
  expect(outline(await stateWhen(next.session({ id })))).toEqual(['Work', 'Bash: completed', 'Done.']);
  await expect(all(next.resume(id!))).rejects.toThrow(/nothing to resume/);
  expect(journalsIn(model.env.CLAUDE_CONFIG_DIR)).toEqual([]);
});

test('a call that is asked for during a drain is taken up by the CLI itself, a host tool too', async () => {
  const reply$ = new ReplaySubject<ModelReply>();
  let runs = 0;
  const tool = defineTool({ name: 'count', description: 'Counts', input: z.object({}), run: () => ++runs });
  const { claude, model } = await realClaude(({ step }) => (step === 0 ? reply$ : 'Done.'));
  void outcomeOf(claude.query('Work', { hostTools: [tool] }));
  await expect.poll(() => model.requests.length).toBe(1);

  const drained = claude.drain();
  reply$.next(call(tool.toolName));
  const [id] = await drained;

  const next = successorOf(claude);
  await expect(all(next.resume(id!))).rejects.toMatchObject({
    code: 'invalid_options',
    message: expect.stringContaining('the host tool "count"'),
  });
  expect(runs).toBe(0);
  expect(await lastValueFrom(next.resume(id!, { hostTools: [tool] }).pipe(result()))).toMatchObject({ text: 'Done.' });
  expect([runs, model.requests.length]).toEqual([1, 2]);
});

test('an answer in flight is delivered, and the queue comes back under its ids without anything being spent', async () => {
  const reply$ = new ReplaySubject<string>();
  const { claude, model } = await realClaude(({ index, prompt }) => (index === 0 ? reply$ : `Re: ${prompt}`));
  const session = claude.session();
  const answered = answerTo(session, 'one');
  for (const id of ['two', 'three', 'four']) session.submit(id, { id });
  await expect.poll(() => model.requests.length).toBe(1);

  const drained = claude.drain();
  expect(() => session.submit('five')).toThrow(/drained/);
  reply$.next('First.');

  expect([(await answered).text, await drained]).toEqual(['First.', [session.id]]);
  const again = successorOf(claude).session({ id: session.id });
  expect(await stateWhen(again)).toMatchObject({
    status: 'suspended',
    queued: [{ id: 'two' }, { id: 'three' }, { id: 'four' }],
  });
  expect([await again.cancel('three'), model.requests.length]).toEqual([true, 1]);
  again.submit('two', { id: 'two' });
  again.submit('five');
  await turnsOver(again, 3);
  expect(model.requests.at(-1)?.prompts).toEqual(['one', 'two', 'four', 'five']);
});

test('past graceMs a tool and a background command are stopped, and the model is told', async () => {
  const serve = bash('sleep 601', { run_in_background: true });
  const { claude, model, cwd } = await realClaude([serve, bash('touch started; sleep 600'), 'Done.'], BASH);
  const session = claude.session();
  session.submit('Work');
  await expect.poll(() => existsSync(join(cwd, 'started'))).toBe(true);

  expect(await claude.drain({ graceMs: 50 })).toEqual([session.id]);

  expect([processesIn(cwd), (await stateWhen(session)).status]).toEqual([[], 'suspended']);
  const again = successorOf(claude).session({ id: session.id });
  again.resume();
  await turnsOver(again, 1);
  expect(shownIn(model.requests[2])).toMatch(/stopped while it ran.*sleep 600.*sleep 601\) was stopped/);
});

test('a sealed run stores nothing: a drain lets it finish within the grace, and then aborts it', async () => {
  const reply$ = new ReplaySubject<string>();
  const { claude, model } = await realClaude(({ prompt }) => (prompt === 'Quick' ? reply$ : NEVER));
  const runs = ['Quick', 'Slow'].map((prompt) => outcomeOf(claude.query(prompt, { persistSession: false })));
  await expect.poll(() => model.requests.length).toBe(2);

  const drained = claude.drain({ graceMs: 3000 });
  reply$.next('Done.');

  expect((await Promise.all(runs)).map(({ error }) => error?.code)).toEqual([undefined, 'aborted']);
  expect([await drained, journalsIn(model.env.CLAUDE_CONFIG_DIR)]).toEqual([[], []]);
});

/** Leaves a session suspended with an approval pending, and opens it in the next client. */
async function withPendingApproval(...[replies, options]: Parameters<typeof realClaude>) {
  const { claude, ...rest } = await realClaude(replies, options);
  const before = claude.session();
  before.submit('Work');
  const request = await pendingIn(before);
  expect(await claude.drain()).toEqual([before.id]);
  const next = successorOf(claude);
  const session = next.session({ id: before.id });
  expect(await pendingIn(session)).toMatchObject({ id: request.id, input: request.input });
  return { ...rest, next, session, request };
}

test('a pending approval comes back under its id, and its call runs once, whoever else answers it', async () => {
  const { next, session, request, model, cwd } = await withPendingApproval(
    repeating(commands('echo 1 >> log', 'echo 2 >> log')),
  );
  const rival = successorOf(next).session({ id: session.id });
  await pendingIn(rival);
  await expect(next.ask('Never mind', { resume: session.id })).rejects.toMatchObject({ code: 'suspended' });
  expect([outline(await stateWhen(session))[1], clisIn(cwd)]).toEqual(['Bash: awaiting_approval', []]);

  expect(session.respond(request.id, allow())).toBe(true);
  const second = await stateWhen(session, ({ pendingPermissions: [each] }) => each && each.id !== request.id);
  rival.respond(request.id, allow());
  session.respond(second.pendingPermissions[0]!.id, allow());

  const state = await turnsOver(session, 1);
  await stateWhen(rival, (each) => each.status === 'idle' && outline(each).includes('Done.'));
  expect([logIn(cwd), model.requests.length]).toEqual([['1', '2'], 3]);
  expect(outline(state)).toEqual(['Work', 'Bash: completed', 'Bash: completed', 'Done.']);
  expect(outline(await stateWhen(rival))).toEqual(outline(state));
});

test('a repeated call that differs is asked about anew, and the approved one shows as not run', async () => {
  const { session, request, cwd } = await withPendingApproval(
    repeating(bash('echo 1 >> log'), bash('echo other >> log')),
  );

  session.respond(request.id, allow());
  const asked = await stateWhen(session, ({ pendingPermissions: [each] }) => each && each.id !== request.id);
  session.respond(asked.pendingPermissions[0]!.id, deny());

  expect(outline(await turnsOver(session, 1))).toEqual(['Work', 'Bash: interrupted', 'Bash: denied', 'Done.']);
  expect(logIn(cwd)).toEqual([]);
});

test('a denial reaches the model after the restart', async () => {
  const { session, request, model, cwd } = await withPendingApproval([bash('echo 1 >> log'), 'Very well.']);

  session.respond(request.id, deny('Not on a Friday.'));

  expect(outline(await turnsOver(session, 1))).toEqual(['Work', 'Bash: denied', 'Very well.']);
  expect([logIn(cwd), shownIn(model.requests[1])]).toEqual([[], expect.stringContaining('Not on a Friday.')]);
});

test('a clarifying question keeps its answer', async () => {
  const options = ['Red', 'Blue'].map((label) => ({ label, description: label }));
  const questions = [{ question: 'Which colour?', header: 'Colour', options, multiSelect: false }];
  const { session, request, model } = await withPendingApproval(repeating(call('AskUserQuestion', { questions })));

  session.respond(request.id, isQuestion(request) ? answer(request, { 'Which colour?': 'Blue' }) : deny());

  await turnsOver(session, 1);
  expect(model.requests[2]?.toolResults).toMatchObject([{ isError: false, text: expect.stringContaining('Blue') }]);
});

test('an approved plan leaves plan mode', async () => {
  const { session, request } = await withPendingApproval(repeating(call('ExitPlanMode')), { permissionMode: 'plan' });

  session.respond(request.id, allow());

  expect(await turnsOver(session, 1)).toMatchObject({ pendingPermissions: [], info: { permissionMode: 'default' } });
});

test.for([false, true])("a subagent's call is kept too (in the background: %s)", async (isInBackground) => {
  const main = repeating(subagent('Look', isInBackground), bash('echo 1 >> log'));
  const { session, request, model, cwd } = await withPendingApproval((each) =>
    each.prompts[0] === 'Look' ? bash('echo 1 >> log') : main(each),
  );

  session.respond(request.id, allow());

  await turnsOver(session, 1);
  expect(logIn(cwd)).toEqual(['1']);
  expect(shownIn(model.requests.at(-1))).toMatch(/subagent .* was stopped before it ended.*echo 1 >> log/);
});

test("a hook's defer suspends the run, and a resume is never looser than that run", async () => {
  let isReady = false;
  const hooks: Hooks = {
    PreToolUse: [{ hooks: [() => (isReady ? {} : { hookSpecificOutput: { permissionDecision: 'defer' } })] }],
  };
  const { claude, model, cwd } = await realClaude([bash('echo 1 >> log'), bash('rm log'), 'Done.'], BASH);
  const own = { hooks, budget: createBudget(), env: { MY_TOKEN: 'made-up-secret' } };
  const { error } = await outcomeOf(claude.query('Work', { ...own, disallowedTools: ['Bash(rm *)'] }));
  const id = error!.sessionId!;
  expect(error?.code).toBe('suspended');
  expect(readFileSync(journalsIn(model.env.CLAUDE_CONFIG_DIR)[0]!, 'utf8')).not.toContain('made-up-secret');

  await expect(all(claude.resume(id))).rejects.toThrow(/a PreToolUse hook, a "budget"/);
  const bare = claude.session({ id });
  bare.resume();
  expect(await stateWhen(bare, (state) => state.error)).toMatchObject({
    status: 'suspended',
    error: { code: 'invalid_options' },
  });
  await bare.close();
  await expect(all(claude.resume(id, own))).rejects.toMatchObject({ code: 'suspended' });
  isReady = true;

  expect(await lastValueFrom(claude.resume(id, own).pipe(result()))).toMatchObject({
    permissionDenials: [{ tool_input: { command: 'rm log' } }],
  });
  expect([logIn(cwd), model.requests.length]).toEqual([['1'], 3]);
});

test('runs that wait for a person give up their processes, and go on when they are answered', async () => {
  const models = new Map<string, ReturnType<typeof repeating>>();
  const { claude, cwd } = await realClaude(
    (request) => {
      const name = request.prompts[0]!;
      if (!models.has(name)) models.set(name, repeating(name === 'New' ? 'At once.' : bash(`echo ${name} >> log`)));
      return models.get(name)!(request);
    },
    { maxProcesses: 1 },
  );
  const sessions = ['a', 'b'].map(() => claude.session());
  const answers = sessions.map((session, index) => answerTo(session, 'ab'[index]!));
  const requests = await Promise.all(sessions.map(pendingIn));

  expect((await claude.ask('New')).text).toBe('At once.');
  expect([clisIn(cwd), await claude.suspended()]).toEqual([[], []]);
  sessions.forEach((session, index) => session.respond(requests[index]!.id, allow()));

  expect(await Promise.all(answers)).toMatchObject(
    Array(2).fill({ text: 'Done.', costUsd: 0.009, toolCalls: [{ isError: false }], permissionDenials: [] }),
  );
  expect(logIn(cwd).sort()).toEqual(['a', 'b']);
});

test('after SIGKILL the queue and the approval come back, and a call that had started is not run again', async () => {
  const id = '6f0c5b1e-52a3-4c7d-9e14-0b7a3d8c2f61';
  const slow = bash('echo slow >> log; sleep 600');
  const script = repeating(slow);
  const { claude, model, cwd } = await realClaude((request) =>
    request.index === 2 ? 'It may have run.' : script(request),
  );
  const killWhen = async (scene: string, isThere: () => unknown) => {
    const host = startHost({ args: [scene, id], cwd, env: model.env });
    await expect.poll(() => host.output() && isThere()).toBeTruthy();
    host.child.kill('SIGKILL');
    await expect.poll(() => processesIn(cwd)).toEqual([]);
    return host.output();
  };

  const asked = await killWhen('submit', () => true);
  expect(await killWhen('approve', () => logIn(cwd).length)).toBe(asked);
  expect(await claude.suspended()).toEqual([id]);
  const session = claude.session({ id });
  expect(await stateWhen(session)).toMatchObject({
    status: 'suspended',
    pendingPermissions: [],
    queued: [{ id: 'second' }],
  });
  session.resume();
  await turnsOver(session, 2);

  expect(logIn(cwd)).toEqual(['slow']);
  expect(model.requests.at(-1)?.prompt).toBe('Then this');
  expect(shownIn(model.requests[2])).toMatch(/outcome is unknown/);
});
