import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { allow, cumulativeCost, ofType, result, toolCalls, type ClientOptions } from 'rxclaude';
import type { WorkerOptions } from 'rxclaude/bullmq';
import { firstValueFrom, from, lastValueFrom, merge, NEVER, skip, toArray } from 'rxjs';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { editFiles } from '../../examples/batch/edit-files.js';
import { FILES, INSTRUCTION, script } from '../../examples/batch/sample.js';
import type { ScriptedModel } from '../../src/testing/model/start-model.js';
import { folderWith, scriptedModel } from '../support/cli.js';
import { bash } from '../support/client.js';
import { bundleWorker, spawnWorker } from './spawn-worker.js';
import { latch, linesOf, machine, machineOf, useRedis, watch } from './support.js';

const redis = useRedis();
let bundle: string;
beforeAll(() => void (bundle = bundleWorker(folderWith())));

/** Two worker processes that share a working folder, and nothing else but Redis. */
async function twoWorkers(model: ScriptedModel, options?: Partial<WorkerOptions>, own?: ClientOptions) {
  const client: ClientOptions = { cwd: folderWith(), tools: ['Bash'], allowedTools: ['Bash'], ...own };
  const start = async (name: string) => {
    const worker = await spawnWorker(bundle, machine(model, client, name), {
      ...redis.where(),
      concurrency: 2,
      ...options,
    });
    onTestFinished(async () => void (await worker.close()));
    return [name, worker] as const;
  };
  return { workers: Object.fromEntries(await Promise.all(['a', 'b'].map(start))), cwd: client.cwd! };
}

/** Short, so that a death is soon noticed, and long enough for a worker on a busy machine. */
const leaseMs = 8000;

test('20 queries get their own answers and the exact total cost, and leave only what expires', async () => {
  const model = await scriptedModel(({ prompt }) => `Answer to ${prompt}`);
  await twoWorkers(model);
  const fleet = redis.fleet();
  const budget = fleet.budget('meter');
  const prompts = Array.from({ length: 20 }, (_, index) => `question ${index}`);

  const answers = await Promise.all(prompts.map((prompt) => fleet.ask(prompt, { budget })));

  expect(answers.map(({ text }) => text)).toEqual(prompts.map((prompt) => `Answer to ${prompt}`));
  expect(answers.map(({ costUsd }) => costUsd)).toEqual(prompts.map(() => 0.003));
  expect(budget.spentUsd).toBe(0.06);
  expect(model.requests).toHaveLength(20);
  expect(new Set(model.requests.map(machineOf))).toEqual(new Set(['a', 'b']));

  await expect.poll(() => redis.keys('run:*')).toEqual([]);
  await expect.poll(() => redis.keys('queue:*-*-*')).toEqual([]);
  const kept = (await redis.keys()).filter((key) => !key.includes(':queue:'));
  expect(kept.filter((key) => key.endsWith(':entries'))).toHaveLength(20);
  for (const key of kept) expect(await redis.admin().pttl(key), key).toBeGreaterThan(0);
});

test('four endless runs under a $0.06 cap bill at most one request more', async () => {
  const model = await scriptedModel(() => bash('true'));
  await twoWorkers(model);
  const fleet = redis.fleet();
  const budget = fleet.budget('cap', { usd: 0.06 });

  const runs = [1, 2, 3, 4].map((run) => watch(fleet.query(`run ${run}`, { budget })));
  const errors = await Promise.all(runs.map(({ ended }) => ended));

  expect(errors.map((error) => error?.code)).toEqual(['budget', 'budget', 'budget', 'budget']);
  expect(model.requests.length).toBeOneOf([20, 21]);
  expect(await budget.refresh()).toBeCloseTo(model.requests.length * 0.003, 9);
  const seen$ = merge(...runs.map(({ events }) => from(events))).pipe(cumulativeCost());
  expect(await lastValueFrom(seen$)).toBe(budget.spentUsd);
});

test('an unsubscribe stops a remote agent, and a conversation goes on at the other worker', async () => {
  const model = await scriptedModel(({ prompt, prompts, step }) =>
    prompt.includes('Recall') ? `You said: ${prompts[0]}` : bash(`echo ${step} >> steps`),
  );
  const { workers, cwd } = await twoWorkers(model);
  const fleet = redis.fleet();
  const budget = fleet.budget('meter');

  const calls$ = fleet.query('The word is heron', { budget }).pipe(ofType('assistant'));
  const { session_id: resume } = await firstValueFrom(calls$.pipe(skip(2)));
  await expect.poll(() => redis.keys('run:*')).toEqual([]);

  // The third call was seen, and so never ran.
  expect(linesOf(cwd, 'steps')).toEqual(['0', '1']);
  expect(model.requests).toHaveLength(3);
  expect(budget.spentUsd).toBeGreaterThan(0.006);

  const first = machineOf(model.requests[0]!);
  expect(await workers[first]!.close()).toBe(0);
  const answer = await fleet.ask('Recall the word', { resume });

  expect(answer).toMatchObject({ text: 'You said: The word is heron', sessionId: resume, costUsd: 0.003 });
  expect(machineOf(model.requests[3]!)).not.toBe(first);
});

test('killing a worker in the middle of a four-step job repeats no step', async () => {
  const halfway = latch();
  const model = await scriptedModel(({ index, body }) => {
    const done = JSON.stringify(body.messages).match(/"tool_result"/g)?.length ?? 0;
    if (index === 2) return (halfway.open(), NEVER);
    return done < 4 ? bash(`echo ${done + 1} >> steps`) : 'All four are done.';
  });
  const { workers, cwd } = await twoWorkers(model, { leaseMs });
  const fleet = redis.fleet();
  // So little room that the dead worker's reservation must lapse before another request is admitted.
  const budget = fleet.budget('cap', { usd: 0.016 });

  const { events, ended } = watch(fleet.query('Do the four steps', { budget }));
  await halfway.opened;
  workers[machineOf(model.requests[0]!)]!.kill();

  expect(await ended).toBeUndefined();
  expect(linesOf(cwd, 'steps')).toEqual(['1', '2', '3', '4']);
  expect(await lastValueFrom(from(events).pipe(result()))).toMatchObject({
    text: 'All four are done.',
    costUsd: 0.015,
  });
  expect(await lastValueFrom(from(events).pipe(toolCalls(), toArray()))).toHaveLength(4);
  expect(events.filter(({ type }) => type === 'prompt' || type === 'retry')).toMatchObject([
    { content: 'Do the four steps' },
    { attempt: 1, code: 'crashed' },
  ]);
  expect(budget.spentUsd).toBe(0.015);
});

test('of two runs whose worker dies, the one inside a tool is not rerun, and the approval of the other stays pending', async () => {
  const model = await scriptedModel((request) => {
    const [first] = request.prompts;
    if (first === 'ask')
      return request.toolResults.some(({ isError }) => !isError) ? 'Made.' : bash('echo once >> made');
    if (request.index < 2) return bash('echo ran >> steps; until [ -e over ]; do sleep 0.1; done');
    return JSON.stringify(request.body.messages).includes('its outcome is unknown') ? 'I will check.' : 'Not told.';
  });
  const client = {
    cwd: folderWith(),
    allowedTools: ['Bash'],
    settings: { permissions: { ask: ['Bash(echo once*)'] } },
  };
  const doomed = await spawnWorker(bundle, machine(model, client, 'a'), redis.where({ leaseMs }));
  onTestFinished(() => (doomed.kill(), writeFileSync(join(client.cwd, 'over'), '')));
  const fleet = redis.fleet();

  const approval = latch();
  const onPermission = vi.fn(() => approval.opened.then(() => allow()));
  const inTool = fleet.ask('tool');
  const asking = watch(fleet.query('ask', { onPermission }));
  await expect.poll(() => [onPermission.mock.calls.length, linesOf(client.cwd, 'steps')]).toEqual([1, ['ran']]);
  await expect.poll(() => redis.stored()).toContain('askedAt');
  doomed.kill();
  redis.worker(machine(model, client, 'b'), { leaseMs });

  expect((await inTool).text).toBe('I will check.');
  await expect.poll(() => asking.events.map(({ type }) => type)).toContain('retry');
  approval.open();
  expect(await asking.ended).toBeUndefined();
  expect(asking.events.filter(({ type }) => type.startsWith('permission'))).toMatchObject([
    { type: 'permission_request' },
    { outcome: 'allowed', by: 'policy' },
  ]);
  expect([linesOf(client.cwd, 'steps'), linesOf(client.cwd, 'made')]).toEqual([['ran'], ['once']]);
});

test('the batch example runs on the fleet', async () => {
  const model = await scriptedModel(script);
  const own: ClientOptions = { cwd: folderWith(FILES), tools: ['Read', 'Edit'], permissionMode: 'acceptEdits' };
  const { cwd } = await twoWorkers(model, {}, own);
  const fleet = redis.fleet();
  const budget = fleet.budget('batch', { usd: 1 });
  const files = ['price.js', 'tax.js'].map((name) => join(cwd, name));

  const outcomes = await lastValueFrom(editFiles(fleet, budget, { instruction: INSTRUCTION, files }));

  expect(outcomes.toSorted((a, b) => a.costUsd - b.costUsd)).toEqual([
    { file: files[0], status: 'unchanged', costUsd: 0.006 },
    { file: files[1], status: 'edited', costUsd: 0.009 },
  ]);
  expect([linesOf(cwd, 'tax.js'), budget.spentUsd]).toEqual([['export const tax = {};'], 0.015]);
});
