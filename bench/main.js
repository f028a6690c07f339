// npm run bench [-- --samples=N] [WORK...]. Contenders take turns, and each sample is a fresh process. Linux only.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { execa } from 'execa';
import { startModel } from 'rxclaude/testing';

const { values, positionals } = parseArgs({
  options: { samples: { type: 'string', default: '7' } },
  allowPositionals: true,
});
const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const model = await startModel(({ prompt, step }) => {
  if (prompt === 'Talk') return { text: 'word '.repeat(10_000), wordDelayMs: 10 };
  if (prompt === 'Hang') return { text: 'Never ends', fault: 'hang' };
  if (prompt === 'Steps') {
    const tools = step < 4 ? [{ name: 'Bash', input: { command: `echo ${step}` } }] : [];
    return { text: 'One more step.', tools, wordDelayMs: 50 };
  }
  return prompt === 'Loop' && step < 50
    ? { tools: [{ name: 'Bash', input: { command: `echo ${step}` } }] }
    : 'Hello there.';
});
const home = mkdtempSync(join(tmpdir(), 'rxclaude-bench-'));
const env = {
  ...{ PATH: process.env.PATH, HOME: home, ...model.env },
  BENCH_CLI: here('../node_modules/@anthropic-ai/claude-code/bin/claude.exe'),
  BENCH_STAND_IN: here('stand-in.js'),
};

async function sample(script, ...args) {
  const before = model.requests.length;
  const options = { cwd: home, env, extendEnv: false };
  const { stdout } = await execa(
    process.execPath,
    ['--expose-gc', here(`samples/${script}.js`), ...args.map(String)],
    options,
  );
  if (args[0] === 'stop') assert.equal(model.requests.length, before + 1, 'A request followed the stop.');
  return Number(stdout);
}

/** The median of each series, with the series taking turns. */
async function medians(series) {
  const figures = series.map(() => []);
  for (let round = 0; round < Number(values.samples); round++) {
    for (const [index, args] of series.entries()) figures[index].push(await sample(...args));
  }
  return figures.map((each) => each.sort((a, b) => a - b)[each.length >> 1]);
}

const show = (figure) => (figure >= 100 ? figure.toFixed(0) : figure.toPrecision(2));
const verdict = (ratio, target) => `${ratio.toFixed(2)} (target ${target}${ratio <= target ? '' : ', MISSED'})`;

const versus =
  (title, target, work, amount = '', theirs = work) =>
  async () => {
    const series = [
      ['rxclaude', work],
      ['official', theirs],
      ['floor', theirs],
    ];
    const [ours, official, floor] = await medians(series.map(([who, what]) => ['versus', what, who, amount]));
    return `${title}: rxclaude ${show(ours)}, official ${show(official)}, floor ${show(floor)}; ratio ${verdict(ours / official, target)}`;
  };

const scaling = (title, target, work, small, large) => async () => {
  const [few, many] = await medians([small, large].map((amount) => ['scaling', work, amount]));
  return `${title}: ${show(few)} at ${small}, ${show(many)} at ${large}; ratio ${verdict(many / few, target)}`;
};

const disk =
  (title, target, work, limit = '') =>
  async () => {
    const [ours, official] = await medians(['rxclaude', 'official'].map((who) => ['disk', work, who, limit]));
    return `${title}: rxclaude ${show(ours)}, official ${show(official)}; ratio ${verdict(ours / official, target)}`;
  };

const growth = (title, work, amount) => async () =>
  `${title}: ${(await medians([['scaling', work, amount]]))[0].toFixed(2)}`;

/** 8 runs of five requests, which cost $0.12 in all. */
const batch = (title, target, work, cap) => async () => {
  const [capped, free] = await medians([
    ['budget', work, cap],
    ['budget', work === 'capped' ? 'far' : work],
  ]);
  const ratio = target ? `; ratio ${verdict(capped / free, target)}` : '';
  return `${title}: ${show(capped)}, with no budget ${show(free)}${ratio}`;
};

const ROWS = {
  deltas: versus('CPU ms for 500,000 deltas', 0.6, 'deltas', 500_000),
  line: versus('CPU ms for a 50 MB line', 1, 'line', 50),
  longLine: versus('CPU ms for a 200 MB line', 1, 'line', 200),
  cold: versus('ms to first text, cold', 1.05, 'cold'),
  warm: versus('ms to first text, warm: 1 against cold', 0.3, 'warm', '', 'cold'),
  fromStart: versus("ms from Node's start to first text", 1.15, 'fromStart'),
  stop: versus('ms from a stop to the process being gone', 0.05, 'stop'),
  loop: versus('ms for a 50-step tool loop', 1.1, 'loop'),
  list: disk('ms to list 500 sessions of 1 MB', 0.5, 'list'),
  page: disk('ms to list the latest 20 of them', 0.5, 'list', 20),
  transcript: disk('ms to read a 50 MB transcript', 1, 'read'),
  farFromCap: batch('ms for 8 runs under a cap 1,000 times their cost', 1.1, 'far', 120),
  stuckRun: batch('ms for the same beside a stuck run', 1.1, 'stuck', 120),
  intoCap: batch('ms for 8 runs that reach a cap of $0.10', undefined, 'capped', 0.1),
  reducer: scaling('CPU µs per delta in toConversation, by messages', 1.5, 'reducer', 200, 2000),
  wire: scaling('CPU µs per delta over SSE, by messages', 1.5, 'wire', 200, 2000),
  sessions: scaling('CPU µs per event, by sessions', 1.3, 'sessions', 1, 32),
  events: growth('MB of heap gained over 1,000,000 events', 'events', 1_000_000),
  turns: growth('MB of heap gained over 1,000 turns, beyond the Conversation', 'turns', 1000),
};

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}; medians of ${values.samples}`);
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(ROWS)) console.log(await ROWS[name]());
} finally {
  await model.close();
  rmSync(home, { recursive: true, force: true });
}
