// One sample of one contender, in a process of its own: node versus.js WORK CONTENDER [AMOUNT]. It prints a figure.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const [work, contender, amount] = process.argv.slice(2);
const { connect, sealed } = await import(`../contenders/${contender}.js`);
const real = { binary: process.env.BENCH_CLI, model: 'claude-sonnet-4-6', cwd: process.cwd() };
const standIn = { ...real, binary: process.env.BENCH_STAND_IN };

const isText = ({ type, event }) => type === 'stream_event' && event.delta?.type === 'text_delta';

/** When the first text came, on the clock that starts with Node. */
async function firstTextAt(run) {
  let at;
  await run('Hello', (event) => isText(event) && (at ??= performance.now())).done;
  return at;
}

async function msToFirstText(run) {
  const start = performance.now();
  return (await firstTextAt(run)) - start;
}

/** The first, small run loads whatever is loaded late, which is measured by itself. */
async function cpuMsOf(prompt, onEvent) {
  const run = connect(standIn);
  await run('deltas 1', () => {}).done;
  const start = process.cpuUsage();
  await run(prompt, onEvent).done;
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

const WORK = {
  async deltas() {
    let count = 0;
    const cpuMs = await cpuMsOf(`deltas ${amount}`, (event) => isText(event) && count++);
    assert.equal(count, Number(amount));
    return cpuMs;
  },
  async line() {
    let length = 0;
    const cpuMs = await cpuMsOf(`megabytes ${amount}`, ({ type, message }) => {
      if (type === 'assistant') length = message.content[0].text.length;
    });
    assert.equal(length, amount * 1e6);
    return cpuMs;
  },
  async cold() {
    const run = connect(real);
    await firstTextAt(run);
    return msToFirstText(run);
  },
  /** Queries a second, one after another, for about a second and a half. */
  async sealed() {
    const z = await import('zod');
    const tool = { name: 'look', description: 'Looks', input: z.object({}), run: () => 'Seen' };
    const setUp = { plain: {}, schema: { schema: z.object({ n: z.number() }) }, tool: { tool } }[amount];
    const ask = sealed(real, setUp);
    await ask(amount);
    const start = performance.now();
    let count = 0;
    for (; performance.now() - start < 1500; count++)
      assert.deepEqual(await ask(amount), setUp.schema ? { n: 1 } : 'Hello there.');
    return (count * 1000) / (performance.now() - start);
  },
  fromStart: () => firstTextAt(connect(real)),
  async stop() {
    let running;
    await new Promise((resolve) => (running = connect(real)('Talk', (event) => isText(event) && resolve())));
    const children = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').trim().split(' ');
    const start = performance.now();
    running.stop();
    while (children.some((pid) => existsSync(`/proc/${pid}`))) await sleep(1);
    return performance.now() - start;
  },
  async loop() {
    const run = connect(real);
    await firstTextAt(run);
    let [results, end] = [0, 0];
    const start = performance.now();
    await run('Loop', ({ type }) => (type === 'user' ? results++ : type === 'result' && (end = performance.now())))
      .done;
    assert.equal(results, 50);
    return end - start;
  },
};

console.log(await WORK[work]());
