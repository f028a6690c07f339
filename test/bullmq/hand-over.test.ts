import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Queue } from 'bullmq';
import { allow, createClaude, result, toConversation, toolCalls, type ClaudeEvent } from 'rxclaude';
import { startWorker } from 'rxclaude/bullmq';
import { projectSlug } from 'rxclaude/disk';
import { from, lastValueFrom, NEVER, toArray } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { folderWith, scriptedModel } from '../support/cli.js';
import { bash, clisIn } from '../support/client.js';
import { latch, linesOf, machine, machineOf, useRedis, watch } from './support.js';

const redis = useRedis();

const OWN_EVENTS = /^(prompt|retry|suspended|resumed|permission_.*|result)$/;
const milestones = (events: ClaudeEvent[]) => events.map(({ type }) => type).filter((type) => OWN_EVENTS.test(type));

test('a run goes through three workers as one stream, with a call in flight and then an approval pending', async () => {
  const reply = latch();
  const model = await scriptedModel(async ({ index, prompts, prompt, body }) => {
    if (prompt === 'Next') return `After ${prompts[0]}`;
    if (index === 0) return reply.opened.then(() => bash('echo first >> steps'));
    return JSON.stringify(body.messages).includes('"second done')
      ? 'Both done.'
      : bash('echo second >> steps; echo second done');
  });
  const own = { cwd: folderWith(), allowedTools: ['Bash'], settings: { permissions: { ask: ['Bash(echo second*)'] } } };
  const claude = createClaude(machine(model, own, 'a'));
  onTestFinished(() => claude.close());
  const first = startWorker(claude, redis.where());
  const fleet = redis.fleet();
  const approval = latch();
  const onPermission = vi.fn(() => approval.opened.then(() => allow()));
  const sessionId = randomUUID();
  const budget = fleet.budget('meter');
  const { events, ended } = watch(fleet.query('Go', { sessionId, onPermission, budget }));
  await expect.poll(() => model.requests).toHaveLength(1);
  const next = fleet.ask('Next', { resume: sessionId });

  const closing = first.close();
  reply.open();
  await closing;
  expect(linesOf(own.cwd, 'steps')).toEqual([]);
  const second = redis.worker(machine(model, own, 'b'), { concurrency: 1 });
  await expect.poll(() => onPermission).toHaveBeenCalled();
  await second.close();
  expect(clisIn(own.cwd)).toEqual([]);
  approval.open();
  redis.worker(machine(model, own, 'c'), { concurrency: 1 });

  expect(await ended).toBeUndefined();
  expect((await next).text).toBe('After Go');
  expect(linesOf(own.cwd, 'steps')).toEqual(['first', 'second']);
  expect(milestones(events)).toEqual(['prompt', 'permission_request', 'permission_settled', 'result']);
  expect(events.find(({ type }) => type === 'permission_settled')).toMatchObject({ outcome: 'allowed', by: 'policy' });
  expect([...new Set(events.map(({ runId }) => runId))]).toEqual([expect.any(String)]);
  expect(model.requests.map(machineOf).join('')).toBe('abccc');
  expect(await lastValueFrom(from(events).pipe(result()))).toMatchObject({
    text: 'Both done.',
    costUsd: 0.012,
    usage: { inputTokens: 2000 },
  });
  expect(budget.spentUsd).toBe(0.012);
  const { messages } = await lastValueFrom(from(events).pipe(toConversation()));
  expect(
    messages.flatMap(({ parts }) => parts).map((part) => (part.type === 'tool' ? part.status : part.type)),
  ).toEqual(['text', 'completed', 'completed', 'text']);
  expect(await lastValueFrom(from(events).pipe(toolCalls(), toArray()))).toHaveLength(2);
  expect(await claude.version()).toBeDefined();
});

test('past the grace a request is made again elsewhere, and a job that was given up leaves its conversation usable', async () => {
  const model = await scriptedModel((request) => {
    if (request.prompt === 'Later') return 'Usable.';
    if (request.prompt === 'ask') return bash('touch never');
    return machineOf(request) === 'a' ? NEVER : 'Elsewhere.';
  });
  const cwd = folderWith();
  const worker = redis.worker(machine(model, { cwd }, 'a'));
  const fleet = redis.fleet();
  const stopper = new AbortController();
  const answers = Promise.all([fleet.ask('stored'), fleet.ask('unstored', { persistSession: false })]);
  const { events, ended } = watch(fleet.query('ask', { onPermission: 'hold', signal: stopper.signal }));
  await expect.poll(() => [model.requests.length, milestones(events).at(-1)]).toEqual([3, 'permission_request']);

  await worker.close({ graceMs: 0 });
  stopper.abort();
  const error = await ended;
  redis.worker(machine(model, { cwd }, 'b'));

  expect([error?.code, events.at(-1)]).toMatchObject(['aborted', { outcome: 'withdrawn', by: 'stop' }]);
  expect((await answers).map(({ text }) => text)).toEqual(['Elsewhere.', 'Elsewhere.']);
  expect((await fleet.ask('Later', { resume: error!.sessionId! })).text).toBe('Usable.');
});

test('a run, a resume and a budget whose data Redis has lost all fail, and none goes on from nothing', async () => {
  const reply = latch();
  const model = await scriptedModel(({ index }) =>
    index === 0 ? 'Hello.' : reply.opened.then(() => bash('echo ran >> steps')),
  );
  const client = machine(model, { allowedTools: ['Bash'] });
  redis.worker(client);
  const fleet = redis.fleet({ leaseMs: 6000 });
  const budget = fleet.budget('cap', { usd: 10 });
  const { sessionId: resume } = await fleet.ask('Hi', { budget });
  const { ended } = watch(fleet.query('Go'));
  await expect.poll(() => model.requests).toHaveLength(2);

  await redis.admin().flushall();
  reply.open();

  expect(await ended).toMatchObject({ code: 'crashed', toolsRan: false });
  await expect(fleet.ask('More', { resume })).rejects.toMatchObject({ code: 'invalid_options' });
  await expect(fleet.ask('Spend', { budget })).rejects.toMatchObject({ code: 'storage' });
  await expect(lastValueFrom(budget.admit('model'))).rejects.toMatchObject({ code: 'storage' });
  expect([model.requests.length, linesOf(client.cwd!, 'steps')]).toEqual([2, []]);
});

test('a job, a transcript and a budget in the layout of 0.1.0 are served, and a job from a later release is refused', async () => {
  const model = await scriptedModel(({ prompts }) => prompts.join(' '));
  const old = machine(model);
  const claude = createClaude(old);
  onTestFinished(() => claude.close());
  const { sessionId } = await claude.ask('one');
  const file = join(old.env!.CLAUDE_CONFIG_DIR!, 'projects', await projectSlug(old.cwd!), `${sessionId}.jsonl`);
  const admin = redis.admin();
  const prefix = `${redis.where().prefix}:v1`;
  await admin.set(`${prefix}:session:${sessionId}:transcript`, readFileSync(file), 'PX', 60_000);
  await admin.hset(`${prefix}:budget:team:ledger`, { total: '0.5000000000', 'dearest:model': '0.1', places: 7 });
  const queue = new Queue('queue', { connection: admin, prefix });
  onTestFinished(() => queue.close());
  const job = {
    prompt: 'two',
    options: { resume: sessionId },
    sessionId,
    budgets: [{ name: 'team', usd: 9 }],
    hasPolicy: false,
  };
  for (const [jobId, data] of Object.entries({ old: job, later: { ...job, version: 3 } })) {
    await admin.set(`${prefix}:run:${jobId}:lease`, '', 'PX', 60_000);
    await queue.add('query', data, { jobId, removeOnComplete: true, removeOnFail: true });
  }
  /** Gives each go-ahead, as a caller of 0.1.0 does, and the reports so far. */
  async function answer(jobId: string) {
    const entries = await admin.xrange(`${prefix}:run:${jobId}:reports`, '-', '+');
    const reports: { type: string; id?: string }[] = entries.flatMap(([, [, json]]) => JSON.parse(json!));
    const replies = reports.flatMap(({ type, id }) => (type === 'admit' ? { id } : []));
    await admin.xadd(`${prefix}:run:${jobId}:replies`, '*', 'json', JSON.stringify(replies));
    await admin.publish(`${prefix}:run:${jobId}:replies`, '');
    return reports;
  }

  redis.worker(machine(model));

  await expect.poll(async () => (await answer('old')).at(-1)).toEqual({ type: 'end' });
  expect(JSON.stringify(await answer('later'))).toContain('Upgrade the workers first');
  const fleet = redis.fleet();
  expect(await fleet.ask('three', { resume: sessionId })).toMatchObject({ text: 'one two three', costUsd: 0.003 });
  expect(await fleet.budget('team').refresh()).toBe(0.503);
});
