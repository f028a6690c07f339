// One batch of 8 runs, in a process of its own: node budget.js WORK [CAP]. It prints the wall time in milliseconds.
import assert from 'node:assert/strict';
import { createBudget, createClaude } from 'rxclaude';

const [work, cap] = process.argv.slice(2);
const budget = cap ? createBudget({ usd: Number(cap) }) : undefined;
const claude = createClaude({ binary: process.env.BENCH_CLI, model: 'claude-sonnet-4-6' });

// Whatever is loaded late is measured elsewhere.
await claude.ask('Hello');

let stuck;
if (work === 'stuck') {
  await new Promise((resolve) => {
    stuck = claude.query('Hang', { budget }).subscribe(({ type }) => type === 'stream_event' && resolve());
  });
}

const start = performance.now();
const outcomes = await Promise.allSettled(Array.from({ length: 8 }, () => claude.ask('Steps', { budget })));
const elapsedMs = performance.now() - start;

stuck?.unsubscribe();
await claude.close();
const codes = outcomes.flatMap(({ reason }) => reason?.code ?? []);
assert.deepEqual([...new Set(codes)], work === 'into' && budget ? ['budget'] : []);
console.log(elapsedMs);
