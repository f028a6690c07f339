// What the next process makes of a turn that was cut off, by SIGKILL or by a drain with no grace.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { concat, ignoreElements, lastValueFrom, NEVER, take, timer } from 'rxjs';
import { expect, test } from 'vitest';
import { allow, createBudget, deny, ofType } from 'rxclaude';
import { build, fakeClaude } from 'rxclaude/testing';
import { rulesOf } from '../../src/turns/persistence.js';
import { initialResumeState } from '../../src/turns/resume-state.js';
import { initialState, step } from '../../src/turns/step.js';
import { newTurn } from '../../src/turns/turn.js';
import { bash, outcomeOf, processesIn, realClaude } from '../support/client.js';
import { script } from '../support/script.js';
import { at, inVirtualTime, watch } from '../testing/support.js';
import { outline, shownIn, stateWhen, successorOf, turnsOver, until } from './support.js';

const startHost = script('test/turns/host.ts');
const twoCalls = { tools: ['touch started; sleep 600', 'touch second'].flatMap((command) => bash(command).tools) };
const NOT_RUN = /This call was not run, whatever its result says: Bash \S+?:\\"([^\\]+)/g;
const calledNotRun = (shown: string) => [...shown.matchAll(NOT_RUN)].map(([, command]) => command);

test('after a drain with no grace, the model is told that the call behind the running one was not run', async () => {
  const { claude, model, cwd } = await realClaude([twoCalls, 'Done.'], { allowedTools: ['Bash'] });
  void outcomeOf(claude.query('Work'));
  await expect.poll(() => existsSync(join(cwd, 'started'))).toBe(true);
  const [id] = await claude.drain({ graceMs: 0 });

  await lastValueFrom(successorOf(claude).resume(id!));
  expect(calledNotRun(shownIn(model.requests[1]))).toEqual(['touch second']);
});

test('after SIGKILL, the model is told the same', async () => {
  const { claude, model, cwd } = await realClaude([twoCalls, 'Done.']);
  const id = crypto.randomUUID();
  const first = startHost({ args: ['submit', id], env: model.env, cwd });
  await expect.poll(first.output).toMatch(/\n/);
  first.child.kill('SIGKILL');
  await expect.poll(() => processesIn(cwd)).toEqual([]);

  const session = claude.session({ id, onPermission: 'deny' });
  session.resume();
  await expect.poll(() => model.requests.length).toBeGreaterThan(1);
  expect(calledNotRun(shownIn(model.requests[1]))).toEqual(['touch second']);
});

test('a prompt that was sent, and had not reached the transcript at a SIGKILL, shows as waiting and is sent again', async () => {
  const { claude, model, cwd } = await realClaude(({ index, prompt }) => (index === 0 ? NEVER : `Re: ${prompt}`));
  const id = crypto.randomUUID();
  const first = startHost({ args: ['submit', id], env: model.env, cwd });
  await expect.poll(() => model.requests.length).toBe(1);
  first.child.kill('SIGKILL');
  await expect.poll(() => processesIn(cwd)).toEqual([]);
  const files = readdirSync(model.env.CLAUDE_CONFIG_DIR, { recursive: true, encoding: 'utf8' });
  rmSync(
    join(
      model.env.CLAUDE_CONFIG_DIR,
      files.find((name) => name.endsWith(`${id}.jsonl`))!,
    ),
  );

  const session = claude.session({ id });
  expect(await stateWhen(session)).toMatchObject({ messages: [], queued: [{ id: 'first' }, { id: 'second' }] });
  session.resume();
  const state = await turnsOver(session, 2);
  expect([outline(state), state.queued]).toEqual([['Work', 'Re: Work', 'Then this', 'Re: Then this'], []]);
});

test('a steering prompt that joined just as its host died is not sent again', async () => {
  const { claude, model, cwd } = await realClaude(({ index }) => [bash(until('go')), NEVER][index] ?? 'Done.', {
    allowedTools: ['Bash'],
  });
  const before = claude.session();
  before.submit('Work');
  await expect.poll(() => model.requests.length).toBe(1);
  await before.submit('Steer', { when: 'next-step' });
  const folder = model.env.CLAUDE_CONFIG_DIR;
  const journal = join(
    folder,
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).find((name) => name.endsWith('.rxclaude'))!,
  );
  const beforeTheJoin = readFileSync(journal);
  writeFileSync(join(cwd, 'go'), '');
  await expect.poll(() => model.requests.length).toBe(2);
  await claude.drain({ graceMs: 0 });
  // What a host that was killed at that moment would have left.
  writeFileSync(journal, beforeTheJoin);

  const session = successorOf(claude).session({ id: before.id });
  expect((await stateWhen(session)).queued).toEqual([]);
  session.resume();

  expect(outline(await turnsOver(session, 1))).toEqual(['Work', 'Bash: completed', 'Steer', 'Done.']);
  expect(shownIn(model.requests[2]).match(/Steer/g)).toHaveLength(1);
});

test.each([
  ['stores a prompt whose lock comes soon after', 500, { suspended: 1, error: undefined }],
  ['fails a prompt whose lock does not come', 60_000, { suspended: 0, error: 'aborted' }],
])('a drain with no grace %s', (_, heldMs, expected) => {
  const claude = fakeClaude((prompt) => (prompt === 'First' ? timer(heldMs).pipe(ignoreElements()) : []));
  const [events, states] = inVirtualTime(() => {
    const sessionId = crypto.randomUUID();
    const drained = claude.with({});
    watch(claude.query('First', { sessionId }));
    const session = drained.session({ id: sessionId });
    session.submit('Second');
    void drained.drain({ graceMs: 0 });
    return [watch(session.events$.pipe(ofType('suspended'))), watch(session.state$)] as const;
  });
  expect({ suspended: events.values.length, error: states.values.at(-1)?.error?.code }).toEqual(expected);
});

// The real CLI shows this only if the grace ends in the few milliseconds for which a call waits at its gate.
test('an approval is kept when its repeated call is cut short at the go-ahead', () => {
  const request = build.permissionRequest('Bash', { command: 'make' });
  const approvals = [{ request, askedAt: 0, answer: { decision: allow(), by: 'respond' as const }, isSettled: true }];
  const repeated = { id: 'again', name: 'Bash', input: request.input, cwd: '/', status: 'gated' as const };
  const rules = rulesOf('run', { kind: 'session', name: 'app', options: {}, own: {} });
  const idle = initialState(rules, initialResumeState({}));
  const turn = { ...newTurn({ ...idle, outputs: [], at: 0, chance: 0 }), isResuming: true };
  const work = { isBusy: true, isInTurn: true, hasHadTasks: false, tasks: [], calls: [repeated], gates: [], news: [] };
  const process = { number: 1, stage: 'ready' as const, interrupts: 0, ...work };
  const running = { ...idle, isHeld: true, phase: { name: 'running' as const, turn }, approvals, process };

  const [cut] = step(running, { type: 'graceOver', at: 0, chance: 0 });
  const frame = build.toolResult('again', 'Rejected', { isError: true });
  const [state] = step(cut, { type: 'frame', frame, at: 0, chance: 0 });
  expect(state).toMatchObject({ approvals, notes: [expect.stringContaining('was not run')] });
});

test('a denial outlives a SIGKILL that comes before the next step, should the model repeat the call', () => {
  const ask = (toolUseId: string) => [build.permissionRequest('Bash', { command: 'rm a' }, { toolUseId })];
  let claude = fakeClaude(concat(ask('first'), timer(100).pipe(ignoreElements()), ask('again')));
  const { runs } = claude;
  inVirtualTime(() => {
    const session = claude.session();
    const requests = watch(session.events$.pipe(ofType('permission_request')));
    session.submit('Work');
    claude = claude.restart();
    claude.session({ id: session.id }).respond(requests.values[0]!.id, deny('Keep it.'));
    at(50, () => claude.restart().session({ id: session.id }).resume());
  });
  expect(runs).toMatchObject([{ outcome: 'completed', answers: [{ decision: { message: 'Keep it.' }, at: 100 }] }]);
});

test('what the CLI counted and a host that died never booked is booked by the next, and by no later one', async () => {
  const call = build.toolUse('Read');
  const budgets = [createBudget({}), createBudget({}), createBudget({})];
  let claude = fakeClaude(concat([call, build.cost(0.25), build.toolResult(call), build.cost(0.5)], NEVER));
  const { id } = claude.session();
  const told: number[] = [];
  for (const budget of budgets) {
    claude = claude.restart({ budget });
    claude.events$
      .pipe(ofType('cost'))
      .subscribe(({ deltaUsd, sessionId }) => deltaUsd > 0 && sessionId === id && told.push(deltaUsd));
    claude.session({ id }).submit('Work', { id: 'work' });
    claude.session({ id }).resume();
  }
  await claude.close();
  expect([budgets.map(({ spentUsd }) => spentUsd), told]).toEqual([
    [0.25, 0.5, 0],
    [0.25, 0.5],
  ]);
});

test('it is still booked if the host in between was drained before it had a process', async () => {
  const call = build.toolUse('Read');
  const first = fakeClaude(concat([call, build.cost(0.25), build.toolResult(call), build.cost(0.5)], NEVER));
  const { id } = first.session();
  first.session({ id }).submit('Work');
  const second = first.restart({ maxProcesses: 1 });
  second.session().submit('Take the only slot');
  second.session({ id }).resume();
  await second.drain({ graceMs: 0 });

  const budget = createBudget({});
  const third = second.restart({ budget });
  third.session({ id }).resume();
  await third.close();

  expect(budget.spentUsd).toBe(0.5);
});

test('a cost that a host has told of just as it died is not counted again', async () => {
  const [call, budget] = [build.toolUse('Read'), createBudget({})];
  const first = fakeClaude(concat([call, build.cost(0.25), build.toolResult(call)], NEVER), { budget });
  const { id } = first.session();
  let second = first;
  first.events$.pipe(ofType('cost'), take(1)).subscribe(() => (second = first.restart({ budget })));
  first.session({ id }).submit('Work');

  second.session({ id }).resume();
  await second.close();

  expect([second === first, budget.spentUsd]).toEqual([false, 0.25]);
});
