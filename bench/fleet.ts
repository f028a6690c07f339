// A worker's memory, and what a run sends through Redis: `npx tsx bench/fleet.ts`. It needs redis-server and Linux.
// The worker is a process of its own, with the real CLI and a scripted model.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { pidtree } from 'pidtree';
import { lastValueFrom } from 'rxjs';
import { connectFleet } from '../src/bullmq/index.js';
import { result } from '../src/operators/index.js';
import { startModel } from '../src/testing/model/start-model.js';
import { startRedis } from '../test/bullmq/redis.js';
import { bundleWorker, spawnWorker } from '../test/bullmq/spawn-worker.js';

const BINARY = fileURLToPath(new URL('../node_modules/@anthropic-ai/claude-code/bin/claude.exe', import.meta.url));
const RUNS = 10;
const CONCURRENCY = 4;
const ANSWER = 'word '.repeat(200);

const home = mkdtempSync(join(tmpdir(), 'rxclaude-bench-'));
const held: (() => void)[] = [];
const model = await startModel(({ prompt, step }) => {
  if (prompt === 'hold') return new Promise((resolve) => held.push(() => resolve('Done.')));
  if (prompt === 'tools' && step < 4) return { tools: [{ name: 'Bash', input: { command: 'seq 100' } }] };
  // The pause keeps each word in a write of its own, as with a real model.
  return { text: ANSWER, wordDelayMs: 5 };
});
const server = await startRedis();
const admin = new Redis(server.url);
const client = { binary: BINARY, model: 'claude-sonnet-4-6', cwd: home, env: model.env, allowedTools: ['Bash'] };
const where = { connection: server.url };
const worker = await spawnWorker(
  bundleWorker(home),
  client,
  { ...where, concurrency: CONCURRENCY },
  { HOME: home, TMPDIR: home, PATH: '/usr/bin:/bin' },
);
const fleet = connectFleet(where);

const figure = (text: string, name: string) => Number(new RegExp(`^${name}:\\s*(\\d+)`, 'm').exec(text)?.[1]);

const megabytes = (pids: number[], name: 'Rss' | 'Pss') =>
  Math.round(
    pids.reduce((kb, pid) => kb + figure(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'), name), 0) * 1024e-6,
  );

async function memory(state: string) {
  const children = await pidtree(worker.pid);
  return {
    state,
    workerRssMb: megabytes([worker.pid], 'Rss'),
    childrenRssMb: megabytes(children, 'Rss'),
    childrenPssMb: megabytes(children, 'Pss'),
  };
}

async function traffic(run: string, start: () => Promise<{ sessionId: string }>) {
  await admin.config('RESETSTAT');
  let sessionId = '';
  for (let count = 0; count < RUNS; count++) ({ sessionId } = await start());
  const stats = await admin.info('stats');
  const key = `rxclaude:v2:conversation:${sessionId}:entries`;
  const perRun = (name: string, unit = 1) => Math.round(figure(stats, name) / RUNS / unit);
  return {
    run,
    toRedisKb: perRun('total_net_input_bytes', 1000),
    fromRedisKb: perRun('total_net_output_bytes', 1000),
    commands: perRun('total_commands_processed'),
    storedKb: Math.round(((await admin.memory('USAGE', key, 'SAMPLES', 0)) ?? 0) / 1000),
  };
}

try {
  const budget = fleet.budget('bench', { usd: 100 });
  await sleep(1000);
  const memories = [await memory('idle')];
  const holding = Array.from({ length: CONCURRENCY }, () => fleet.ask('hold'));
  while (held.length < CONCURRENCY) await sleep(50);
  memories.push(await memory(`${CONCURRENCY} runs`));
  for (const release of held) release();
  await Promise.all(holding);

  console.table([
    await traffic('ask', () => fleet.ask('answer', { budget })),
    await traffic('query', () => lastValueFrom(fleet.query('answer', { budget }).pipe(result()))),
    await traffic('ask, four tool calls', () => fleet.ask('tools', { budget })),
  ]);
  console.table([...memories, await memory(`idle after ${CONCURRENCY + 3 * RUNS} runs`)]);
} finally {
  await Promise.all([fleet.close(), worker.close()]);
  admin.disconnect();
  await Promise.all([server.close(), model.close()]);
  rmSync(home, { recursive: true, force: true });
}
