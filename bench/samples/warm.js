// One kind of run, in a process of its own: node warm.js WORK WARM. It prints the median time to the first text.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { lastValueFrom, tap } from 'rxjs';
import { createBudget, createClaude, defineTool, textDeltas } from 'rxclaude';
import * as z from 'zod';

const RUNS = 5;
const [work, warm] = process.argv.slice(2);
const cwd = work === 'repository' ? mkdtempSync('repository-') : undefined;
if (cwd) execFileSync('git', ['init', '--quiet'], { cwd });
const claude = createClaude({ binary: process.env.BENCH_CLI, model: 'claude-sonnet-4-6', cwd, warm: Number(warm) });
const closing = [claude];
const someName = () => `a${randomUUID().slice(0, 8)}`;
const query = (options) => () => () => claude.query('Hello', options());

/** Each gives a function that gets one run ready, and gives what starts it. No two runs have the same options. */
const WORK = {
  plain: () => query(() => ({})),
  repository: () => query(() => ({})),
  prompt: () => query(() => ({ systemPrompt: someName() })),
  schema: () => query(() => ({ schema: z.object({ n: z.number().describe(someName()) }) })),
  tools: () =>
    query(() => ({
      hostTools: [defineTool({ name: someName(), description: 'Looks', input: z.object({}), run() {} })],
    })),
  budget: () => query(() => ({ budget: createBudget({ usd: 5 + Math.random() }) })),
  cwd: () => query(() => ({ cwd: mkdtempSync('folder-') })),
  session: () => () => () => claude.session().send('Hello'),
  reopened: () => async () => {
    const { sessionId: id } = await claude.ask('Hello');
    const session = claude.session({ id });
    return () => session.send('Hello');
  },
  async job() {
    const { connectFleet, startWorker } = await import('rxclaude/bullmq');
    const where = { connection: process.env.BENCH_REDIS };
    const fleet = connectFleet(where);
    closing.unshift(fleet, await startWorker(claude, where));
    return () => () => fleet.query('Hello');
  },
};

const prepare = await WORK[work]();
const times = [];
// The first loads whatever is loaded late, and shows the pool what kind of run to expect.
for (let run = 0; run <= RUNS; run++) {
  const start$ = await prepare();
  // Time for a process to start ahead.
  if (warm !== '0') await sleep(Number(process.env.BENCH_REST_MS));
  const start = performance.now();
  let at;
  const noted = tap(() => (at ??= performance.now()));
  await lastValueFrom(start$().pipe(textDeltas(), noted));
  if (run > 0) times.push(at - start);
}
for (const each of closing) await each.close();
console.log(times.sort((a, b) => a - b)[RUNS >> 1]);
