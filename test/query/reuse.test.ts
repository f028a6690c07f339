// A sealed query leaves its process to the next, and nothing must show it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { takeWhile } from 'rxjs';
import { allow, createBudget, defineTool, type ClaudeEvent, type QueryOptions } from 'rxclaude';
import { build, fakeClaude, type FakeClaude, type ModelRequest } from 'rxclaude/testing';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { ownCostText } from '../../src/connection/own-totals.js';
import { all, outcomeOf, realClaude } from '../support/client.js';
import { plain } from '../support/plain.js';
import { at, inVirtualTime, watch } from '../testing/support.js';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const toolOf = (run: () => string) => defineTool({ name: 'look', description: 'Looks', input: z.object({}), run });
const LOOK = { tools: [{ name: 'mcp__host__look', input: {} }] };
const output = (n: unknown) => ({ tools: [{ name: 'StructuredOutput', input: { n } }] });
const folderOf = (events: ClaudeEvent[]) => events.find((e) => e.type === 'system' && e.subtype === 'init')!.cwd;

const SCENES = {
  answer: [output(1)],
  image: [output(2)],
  tool: [LOOK, LOOK, output(3)],
  brokenTool: [LOOK, output(4)],
  missOnce: [output('x'), output(5)],
  refusedValue: [output(-1), output(-1), output(-1), output(6)],
  noValue: ['Words', 'More words'],
  failure: [{ status: 403 }],
  stop: [{ text: 'Never ends', fault: 'hang' as const }],
};
type Scene = keyof typeof SCENES;

test('in any order, each query makes the requests and emits the events that it would in a fresh process', async () => {
  let starts = 0;
  const trace = () => void starts++;
  const script = ({ prompts, step }: ModelRequest) => SCENES[/^\w+/.exec(prompts[0]!)![0] as Scene][step] ?? 'Done';
  const { claude, model } = await realClaude(script, { trace });

  async function play(scene: Scene) {
    const from = model.requests.length;
    const image = { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } } as const;
    const hostTools = [toolOf(() => (scene === 'brokenTool' ? JSON.parse('{') : `Seen for ${scene}`))];
    const budget = createBudget({ usd: 9 });
    const schema = z.object({ n: z.number().refine((n) => n > 0) });
    const run$ = claude.query(scene === 'image' ? [{ type: 'text', text: scene }, image] : scene, {
      sealed: true,
      hostTools,
      schema,
      budget,
    });
    const { events, error } = await outcomeOf(
      run$.pipe(takeWhile((e) => scene !== 'stop' || e.type !== 'stream_event')),
    );
    const requests = model.requests.slice(from).map(({ body, headers }) => ({ body, headers }));
    // It is chance how many readings the cost comes in, and whether a hint from the CLI's start-up is seen.
    const steady = events.filter(
      (e) => e.type !== 'cost' && !('subtype' in e && String(e.subtype) === 'ui_invalidate'),
    );
    const costUsd = events.reduce((sum, e) => sum + (e.type === 'cost' ? e.deltaUsd : 0), 0).toFixed(8);
    const seen = {
      requests,
      events: steady.map((e) => plain(e)).sort(),
      costUsd,
      error: [error?.code, error?.costUsd],
    };
    return { seen: JSON.parse(plain(seen)), events };
  }

  const fresh = new Map<Scene, unknown>();
  for (const scene of Object.keys(SCENES) as Scene[]) {
    fresh.set(scene, (await play(scene)).seen);
    await claude.with({}).close();
  }
  expect(starts).toBe(fresh.size);

  const scenes = fc.constantFrom(...fresh.keys());
  const orders = fc.sample(fc.array(scenes, { minLength: 10, maxLength: 10 }), { seed: 18, numRuns: 3 }).flat();
  const ids = new Set<unknown>();
  for (const [index, scene] of orders.entries()) {
    const { seen, events } = await play(scene);
    expect(seen, orders.slice(0, index + 1).join()).toEqual(fresh.get(scene));
    for (const event of events) ids.add(event.runId).add('session_id' in event ? event.session_id : event.runId);
  }
  expect(new Set(orders).size).toBe(fresh.size);
  expect(ids.size).toBe(orders.length * 2);
  const endings = orders.slice(0, -1).filter((scene) => ['failure', 'noValue', 'stop'].includes(scene));
  expect(starts - fresh.size).toBe(1 + endings.length);
}, 120_000);

test('each query has its own callbacks, context, session id and budget, on one process', async () => {
  let starts = 0;
  const { claude } = await realClaude(({ step }) => (step === 0 ? LOOK : 'Done'), { trace: () => void starts++ });
  const user = new AsyncLocalStorage<string>();
  const ask = (name: string, options: QueryOptions = {}) =>
    user.run(name, async () => {
      const seen: unknown[] = [];
      const budget = createBudget({ usd: 5 });
      const hostTools = [toolOf(() => String(seen.push(`${name} ${user.getStore()}`)))];
      const hooks = { Stop: [{ hooks: [({ session_id }: { session_id: string }) => void seen.push(session_id)] }] };
      const answer = await claude.ask('Go', { sealed: true, budget, hostTools, hooks, ...options });
      expect(seen).toEqual([`${name} ${name}`, ...('hooks' in options ? [] : [answer.sessionId])]);
      expect([answer.costUsd, answer.raw.total_cost_usd, budget.spentUsd]).toEqual([0.006, 0.006, 0.006]);
      return answer.sessionId;
    });
  const sessionId = '11111111-1111-4111-8111-111111111111';

  const ids = [await ask('ann'), await ask('bob', { hooks: {} }), await ask('cy', { sessionId }), await ask('di')];

  expect([starts, new Set(ids).size, ids[2]]).toEqual([1, 4, sessionId]);
});

test('queries that wait for a slot take over the process, other work ends it, and so does closing', async () => {
  let starts = 0;
  const { claude } = await realClaude(() => 'Fine.', { maxProcesses: 1, trace: () => void starts++ });
  const sealed = async () => folderOf(await all(claude.query('Hi', { sealed: true })));

  const folders = await Promise.all([sealed(), sealed(), sealed()]);
  expect([starts, existsSync(folders[0])]).toEqual([1, true]);
  await claude.ask('Open');
  expect([starts, existsSync(folders[0])]).toEqual([2, false]);
  const last = await sealed();
  await claude.drain();
  expect(existsSync(last)).toBe(false);
});

test.for<[string, QueryOptions, QueryOptions]>([
  ['another system prompt', { systemPrompt: 'One' }, { systemPrompt: 'Two' }],
  ["the CLI's own cap, which counts for a whole process", { maxBudgetUsd: 1 }, { maxBudgetUsd: 1 }],
])('a process does not pass on with %s', async ([, first, second]) => {
  let starts = 0;
  const { claude } = await realClaude(() => 'Fine.', { trace: () => void starts++ });

  for (const options of [first, second]) await claude.ask('Hi', { sealed: true, ...options });

  expect(starts).toBe(2);
});

test('a rule that one query was granted does not reach the next', async () => {
  const { claude } = await realClaude(({ step }) => (step === 0 ? LOOK : 'Done'));
  const rules = [{ toolName: 'mcp__host__look' }];
  const updatedPermissions = [{ type: 'addRules', rules, behavior: 'deny', destination: 'session' } as const];
  const run = vi.fn(() => 'Seen');
  const options = { sealed: true, askAlways: true, hostTools: [toolOf(run)] };

  await claude.ask('Go', { ...options, onPermission: () => ({ ...allow(), updatedPermissions }) });
  run.mockClear();
  await claude.ask('Go', { ...options, onPermission: () => allow() });

  expect(run).toHaveBeenCalledOnce();
});

const lifetimes = ({ processes }: FakeClaude) => processes.map(({ startedAt, endedAt }) => [startedAt, endedAt]);

test.for([
  { why: 'when it has had no query for 30 s', count: 2, everyMs: 31_000, first: [0, 30_000] },
  { why: 'at the age of five minutes', count: 16, everyMs: 21_000, first: [0, 300_000] },
  { why: 'after 200 queries', count: 201, everyMs: 1, first: [0, 199] },
])('a kept process is retired $why', ({ count, everyMs, first }) => {
  const claude = fakeClaude([build.text('Hi')], { sealed: true });

  inVirtualTime(() => {
    for (let index = 0; index < count; index++) at(index * everyMs, () => watch(claude.query('Go')));
  });

  expect(lifetimes(claude)).toEqual([first, expect.anything()]);
});

test('clients that are made for one query each, and never closed, keep eight processes between them', () => {
  const clients = Array.from({ length: 20 }, () => fakeClaude([build.text('Hi')], { sealed: true }));

  inVirtualTime(() => clients.map((claude) => watch(claude.query('Go'))));

  expect(clients.flatMap(lifetimes).filter(([, endedAt]) => endedAt !== 0)).toHaveLength(8);
});

test("the fake's queries have their scripted usage on a kept process, and their guards on a warm one", async () => {
  const usage = { inputTokens: 5, outputTokens: 2, cacheReadInputTokens: 0, cacheCreationInputTokens: 0, costUSD: 1 };
  const script = [build.toolUse('mcp__host__look', {}), { ...build.result(), modelUsage: { m: usage } }];
  const onPermission = vi.fn(() => allow());
  const hostTools = [toolOf(() => 'Seen')];
  const claude = fakeClaude(script, { sealed: true, warm: 1, askAlways: true, onPermission, hostTools });

  const answers = [await claude.ask('Go'), await claude.ask('Go'), await claude.ask('Go')];

  expect(answers.map(({ raw }) => raw.modelUsage)).toEqual(Array(3).fill({ m: usage }));
  expect(onPermission).toHaveBeenCalledTimes(3);
  await claude.close();
});

test('a rounded total, less what earlier queries spent, is never above what is certain', () => {
  expect(ownCostText('Estimated cost: $0.0090\nMore', 0.006)).toBe('Estimated cost: $0.0030\nMore');
  expect([0.4991, 0.6].map((usd) => ownCostText('$0.51', usd))).toEqual(['$0.01', '$0.00']);
});
