import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  allow,
  createBudget,
  createClaude,
  defineTool,
  handlePermissions,
  takeWhileUnderBudget,
  type ClaudeEvent,
  type QuerySource,
} from 'rxclaude';
import { map, NEVER } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { folderWith, scriptedModel } from '../support/cli.js';
import { all, bash, clisIn, outcomeOf } from '../support/client.js';
import { latch, linesOf, machine, machineOf, useRedis, watch } from './support.js';

const redis = useRedis();

const outcomes = (events: ClaudeEvent[]) =>
  events.flatMap((event) => (event.type === 'permission_settled' ? `${event.outcome} by ${event.by}` : []));

test('gives the events and the error of a local query', async () => {
  const model = await scriptedModel(({ step }) =>
    step === 0 ? { text: 'Let me look.', ...bash('echo hi') } : { status: 400, message: 'Bad' },
  );
  const client = machine(model, { allowedTools: ['Bash'] });
  const claude = createClaude(client);
  onTestFinished(() => claude.close());
  redis.worker(client);

  const sources: QuerySource[] = [claude, redis.fleet()];
  const [local, remote] = await Promise.all(sources.map((source) => outcomeOf(source.query('Look'))));

  // The CLI reads out a cost while it runs the tool, so a cost has no fixed place among the frames.
  const frames = (events: ClaudeEvent[]) =>
    events.filter(({ type }) => ['prompt', 'assistant', 'user', 'result'].includes(type)).map(({ type }) => type);
  const kinds = (events: ClaudeEvent[]) =>
    events
      .map(({ type }) => type)
      .filter((type) => type !== 'system')
      .sort();
  expect(frames(remote!.events)).toEqual(frames(local!.events));
  expect(kinds(remote!.events)).toEqual(kinds(local!.events));
  expect(remote!.error).toBeInstanceOf(local!.error!.constructor);
  expect(remote!.error!.toJSON()).toEqual({ ...local!.error!.toJSON(), sessionId: expect.any(String) });
  expect(remote!.error).toMatchObject({ code: 'invalid_request', costUsd: 0.003, toolsRan: true });
});

test('a request is answered across the wire, and denied when nobody answers', async () => {
  const model = await scriptedModel(({ step, prompt }) => (step === 0 ? bash(`touch ${prompt}`) : 'Done.'));
  const client = machine(model);
  redis.worker(client, { allowUpdatedInput: true });
  const fleet = redis.fleet();

  const runs = await Promise.all([
    all(
      fleet.query('handled', { holdMs: Infinity, retry: { count: Infinity } }).pipe(
        map((event) => ({ ...event })),
        handlePermissions(async () => allow()),
      ),
    ),
    all(fleet.query('asked', { onPermission: () => allow({ updatedInput: { command: 'touch changed' } }) })),
    all(fleet.query('unclaimed')),
    all(fleet.query('held', { onPermission: 'hold', holdMs: 50 })),
  ]);

  expect(runs.map(outcomes)).toEqual([
    ['allowed by policy'],
    ['allowed by policy'],
    ['denied by default'],
    ['denied by timeout'],
  ]);
  const names = ['handled', 'asked', 'changed', 'unclaimed', 'held'];
  expect(names.filter((name) => existsSync(join(client.cwd!, name)))).toEqual(['handled', 'changed']);
});

test("a changed input does not get past the worker's deny rules", async () => {
  const model = await scriptedModel([bash('touch asked'), 'Done.']);
  const configDir = folderWith({ 'settings.json': JSON.stringify({ permissions: { deny: ['Bash(mkdir *)'] } }) });
  const client = machine(model, { configDir });
  redis.worker(client, { allowUpdatedInput: true });
  const onPermission = () => allow({ updatedInput: { command: 'mkdir denied' } });
  expect(outcomes(await all(redis.fleet().query('Go', { onPermission })))).toEqual(['denied by rule']);
  expect(existsSync(join(client.cwd!, 'denied'))).toBe(false);
  expect(model.requests[1]!.toolResults[0]!.text).toContain('Bash(mkdir *)');
});

test("a job cannot seal away the settings that guard the worker's host tools", async () => {
  const run = vi.fn(() => 'Wiped.');
  const wipe = defineTool({ name: 'wipe', description: 'Wipes', input: z.object({}), run });
  const model = await scriptedModel([{ tools: [{ name: wipe.toolName, input: {} }] }, 'Done.']);
  const configDir = folderWith({ 'settings.json': JSON.stringify({ permissions: { deny: [wipe.toolName] } }) });
  redis.worker(machine(model, { configDir, hostTools: [wipe] }));
  const { error } = await outcomeOf(redis.fleet().query('Go', { sealed: true }));
  expect(run).not.toHaveBeenCalled();
  expect(error).toMatchObject({ code: 'invalid_options', message: expect.stringContaining('hostTools') });
});

test('a schema travels as JSON Schema, and a value that the caller refuses goes back to the model', async () => {
  const model = await scriptedModel(({ prompt, step }) => ({
    tools: [{ name: 'StructuredOutput', input: { value: step > 0 ? ['better'] : prompt.split(' ') } }],
  }));
  redis.worker(machine(model));
  const fleet = redis.fleet();
  const schema = z.array(
    z
      .string()
      .refine((word) => word !== 'bad', 'No bad words')
      .transform((word) => word.length),
  );

  const [good, bad] = await Promise.all([fleet.ask('one three', { schema }), fleet.ask('bad', { schema })]);

  expect(good.output).toEqual([3, 5]);
  expect(bad).toMatchObject({ output: [6], costUsd: 0.006 });
  expect(model.requests.find(({ step }) => step > 0)!.toolResults[0]!.text).toContain('No bad words');
});

test("an operator's cap and a budget of the caller's own stop at the request that they would locally", async () => {
  const model = await scriptedModel(() => bash('true'));
  redis.worker(machine(model, { allowedTools: ['Bash'] }));
  const fleet = redis.fleet();
  const [meter, budget] = [createBudget(), createBudget({ usd: 0.009 })];

  const [, capped] = await Promise.all([
    all(fleet.query('operator', { budget: meter }).pipe(takeWhileUnderBudget(0.006))),
    outcomeOf(fleet.query('budget', { budget })),
  ]);
  await fleet.close();

  expect(capped.error).toMatchObject({ code: 'budget', costUsd: 0.009 });
  expect([meter.spentUsd, budget.spentUsd]).toEqual([0.006, 0.009]);
  expect(
    model.requests
      .map(({ prompt }) => prompt)
      .sort()
      .join(),
  ).toBe('budget,budget,budget,operator,operator');
});

test("a job cannot raise the cap of a fleet budget that the worker's client has", async () => {
  const model = await scriptedModel(() => bash('true'));
  const fleet = redis.fleet();
  redis.worker(machine(model, { allowedTools: ['Bash'], budget: fleet.budget('all', { usd: 0.003 }) }));
  const { error } = await outcomeOf(fleet.query('Go', { budget: fleet.budget('all', { usd: 0.03 }) }));
  expect([error?.code, model.requests.length]).toEqual(['budget', 1]);
});

test('a queued job is removed by an unsubscribe, a signal, a timeout or a close', async () => {
  const fleet = redis.fleet();
  const stopper = new AbortController();
  const jobs = () => redis.keys('queue:*-*-*');
  const subscription = fleet.query('left').subscribe();
  const [aborted, closed] = [watch(fleet.query('aborted', { signal: stopper.signal })), watch(fleet.query('closed'))];
  await expect.poll(jobs).toHaveLength(3);

  subscription.unsubscribe();
  stopper.abort();
  expect(await aborted.ended).toMatchObject({ code: 'aborted', costUsd: 0, toolsRan: false });
  await expect(fleet.ask('late', { timeoutMs: 50 })).rejects.toMatchObject({ code: 'timeout' });
  await expect(fleet.ask('never', { signal: stopper.signal })).rejects.toMatchObject({ code: 'aborted' });
  await expect.poll(jobs).toHaveLength(1);
  await fleet.close();

  expect(await closed.ended).toMatchObject({ code: 'aborted' });
  await expect(fleet.ask('after')).rejects.toMatchObject({ code: 'aborted' });
  expect(await redis.keys('*-*-*')).toEqual([]);
});

test('a signal stops a running job, which errors once its process is gone', async () => {
  const model = await scriptedModel(({ step }) => (step === 0 ? bash('echo 1 >> steps') : NEVER));
  const client = machine(model, { allowedTools: ['Bash'] });
  redis.worker(client);
  const stopper = new AbortController();
  const { ended } = watch(redis.fleet().query('Go', { signal: stopper.signal }));
  await expect.poll(() => model.requests).toHaveLength(2);

  stopper.abort();

  expect(await ended).toMatchObject({ code: 'aborted', costUsd: 0.003, toolsRan: true, sessionId: expect.any(String) });
  expect([clisIn(client.cwd!), linesOf(client.cwd!, 'steps')]).toEqual([[], ['1']]);
});

test('runs of one conversation take turns on any worker, and a fork leaves it as it is', async () => {
  const model = await scriptedModel(({ prompts }) => prompts.join(' '));
  for (const name of ['a', 'b']) redis.worker(machine(model, {}, name), { concurrency: 1 });
  const fleet = redis.fleet();
  const { sessionId: resume } = await fleet.ask('one');

  const fork = await fleet.ask('aside', { resume, forkSession: true });
  const both = await Promise.all([fleet.ask('more', { resume }), fleet.ask('more', { resume })]);
  const afterFork = await fleet.ask('again', { resume: fork.sessionId });

  expect(both.map(({ text }) => text).sort()).toEqual(['one more', 'one more more']);
  expect(new Set(model.requests.slice(2, 4).map(machineOf)).size).toBe(2);
  expect(afterFork).toMatchObject({ text: 'one aside again', costUsd: 0.003 });
  await expect(fleet.ask('anew', { sessionId: resume })).rejects.toMatchObject({ code: 'invalid_options' });
});

test('a closing worker finishes its run and takes no other, and a sealed run stores no transcript', async () => {
  const release = latch();
  const model = await scriptedModel(() => release.opened.then(() => 'Finished.'));
  const worker = redis.worker(machine(model));
  const fleet = redis.fleet();
  const running = fleet.ask('first', { sealed: true });
  await expect.poll(() => model.requests).toHaveLength(1);

  const closing = worker.close();
  const queued = watch(fleet.query('second'));
  await expect.poll(() => redis.keys('queue:wait')).toHaveLength(1);
  release.open();

  expect((await running).text).toBe('Finished.');
  await closing;
  expect([queued.events, await redis.keys('conversation:*:entries')]).toEqual([[], []]);
});
