// The command and the fleet, in a process of its own: node adapters.js WORK AMOUNT. It prints a figure.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { connectFleet, startWorker } from 'rxclaude/bullmq';
import { build, fakeClaude } from 'rxclaude/testing';

const [work, given] = process.argv.slice(2);
const amount = Number(given);

const WORK = {
  /** Microseconds for each delta that the command prints, with its start. */
  async command() {
    const manifest = new URL('../../package.json', import.meta.url);
    const file = fileURLToPath(new URL(JSON.parse(readFileSync(manifest, 'utf8')).bin.rxclaude, manifest));
    const options = { env: { RXCLAUDE_BINARY: process.env.BENCH_STAND_IN }, stdin: 'ignore' };
    const { stdout, durationMs } = await execa(process.execPath, [file, `deltas ${amount}`], options);
    assert.ok(stdout.length > 0);
    return (durationMs * 1000) / amount;
  },

  /** Microseconds of CPU for each job, in the caller and the worker together, when all are queued at once. */
  async jobs() {
    const where = { connection: process.env.BENCH_REDIS };
    const worker = await startWorker(fakeClaude([build.text('Hi')]), { ...where, concurrency: 4 });
    const fleet = connectFleet(where);
    const askAll = (jobs) => Promise.all(Array.from({ length: jobs }, () => fleet.ask('Hi')));
    await askAll(20);
    const start = process.cpuUsage();
    await askAll(amount);
    const { user, system } = process.cpuUsage(start);
    await Promise.all([fleet.close(), worker.close()]);
    return (user + system) / amount;
  },
};

console.log(await WORK[work]());
