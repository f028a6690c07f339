// npm run bench [-- --samples=N] [ROW...] prints the tables of docs/performance.md. Linux only.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { execa } from 'execa';
import { format } from 'prettier';
import { startModel } from 'rxclaude/testing';
import { tsImport } from 'tsx/esm/api';
import { TABLES } from './rows.js';

const { values, positionals } = parseArgs({
  // `rest` is how many ms a process is given to start ahead. A busy machine needs more.
  options: { samples: { type: 'string' }, rest: { type: 'string', default: '700' } },
  allowPositionals: true,
});
const unknown = positionals.find((name) => !TABLES.some(({ rows }) => name in rows));
assert.ok(!unknown, `There is no row ${unknown}. The rows are ${TABLES.flatMap(({ rows }) => Object.keys(rows))}.`);

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const { REDIS_SERVER, startRedis } = await tsImport('../test/bullmq/redis.ts', import.meta.url);
const call = (name, input) => ({ tools: [{ name, input }] });

let requestCount = 0;
const model = await startModel(({ prompt, prompts, step, tools, toolResults }) => {
  requestCount++;
  // It keeps every request, and a large heap here would slow the samples.
  model.requests.length = 0;
  const echo = call('Bash', { command: `echo ${step}` });
  if (prompt === 'Talk') return { text: 'word '.repeat(10_000), wordDelayMs: 10 };
  if (prompt === 'Hang') return { text: 'Never ends', fault: 'hang' };
  if (prompt === 'Steps') return { text: 'One more step.', wordDelayMs: 50, ...(step < 4 && echo) };
  if (prompt === 'Loop' && step < 50) return echo;
  if (prompts[0].startsWith('Ask ') && toolResults.every(({ isError }) => isError))
    return call('Bash', { command: `echo ${prompts[0].slice(4)} >> log` });
  if (prompt === 'tool' && step === 0) return call('mcp__host__look', {});
  return { text: 'Hello there.', ...(tools.includes('StructuredOutput') && call('StructuredOutput', { n: 1 })) };
});
const redis = REDIS_SERVER && (await startRedis());
const home = mkdtempSync(join(tmpdir(), 'rxclaude-bench-'));
const env = {
  ...{ PATH: process.env.PATH, HOME: home, ...model.env },
  BENCH_CLI: here('../node_modules/@anthropic-ai/claude-code/bin/claude.exe'),
  BENCH_STAND_IN: here('stand-in.js'),
  BENCH_REDIS: redis?.url,
  BENCH_REST_MS: values.rest,
};

/** Each sample is a fresh process. */
async function sample(script, ...args) {
  const before = requestCount;
  const words = ['--expose-gc', here(`samples/${script}.js`), ...args.map(String)];
  const { stdout } = await execa(process.execPath, words, { cwd: home, env, extendEnv: false });
  if (args[0] === 'stop') assert.equal(requestCount, before + 1, 'A request followed the stop.');
  return Number(stdout);
}

/** The median of each series, with the series taking turns. */
async function medians({ series, samples = 3 }) {
  const figures = series.map(() => []);
  for (let round = 0; round < Number(values.samples ?? samples); round++) {
    for (const [index, args] of series.entries()) figures[index].push(await sample(...args));
  }
  return figures.map((each) => each.sort((a, b) => a - b)[each.length >> 1]);
}

const show = (figure) => (figure >= 10 ? Math.round(figure).toLocaleString('en') : figure.toPrecision(2));

async function cellsOf(row) {
  const { title, target, isRate, needsRedis } = row;
  if (needsRedis && !redis) return [title, 'needs redis-server'];
  const figures = await medians(row);
  if (figures.length === 1) return [title, show(figures[0])];
  const ratio = (figures[0] / figures[1]).toFixed(2);
  if (!target) return [title, ...figures.map(show), ratio, 'none'];
  const isMet = isRate ? Number(ratio) >= target : Number(ratio) <= target;
  return [title, ...figures.map(show), ratio, `${isRate ? '≥' : '≤'} ${target}${isMet ? '' : ', **missed**'}`];
}

async function print({ heads, rows }) {
  const columns = heads.length > 2 ? [...heads, 'ratio', 'target'] : heads;
  const lines = [columns, columns.map((_, index) => (index === 0 || index === 4 ? '---' : '--:'))];
  for (const [name, row] of Object.entries(rows)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    const start = performance.now();
    lines.push(await cellsOf(row));
    console.error(
      `${name}: ${lines.at(-1).slice(1).join(' | ')} (${((performance.now() - start) / 1000).toFixed(0)} s)`,
    );
  }
  const table = lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
  if (lines.length > 2) console.log(await format(table, { parser: 'markdown' }));
}

console.log(`Node ${process.version} on ${cpus().length} cores of ${cpus()[0].model}.\n`);
try {
  for (const table of TABLES) await print(table);
} finally {
  await Promise.all([model.close(), redis?.close()]);
  rmSync(home, { recursive: true, force: true });
}
