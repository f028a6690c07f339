import { randomUUID } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { fleetStore } from '../../src/bullmq/fleet-store.js';
import type { Report } from '../../src/bullmq/format.js';
import { planAttempt } from '../../src/bullmq/plan-attempt.js';
import { RedisConnection, type FleetOptions } from '../../src/bullmq/redis-connection.js';
import { RunLog } from '../../src/bullmq/run-log.js';
import { RunProgress } from '../../src/bullmq/run-progress.js';
import { useRedis } from './support.js';

const redis = useRedis();

function connect(options?: Partial<FleetOptions>) {
  const connection = new RedisConnection(redis.where(options));
  onTestFinished(() => connection.close());
  return connection;
}

test('a worker that was taken for dead can report nothing more, and stops', async () => {
  const connection = connect();
  await connection.redis.set(`${connection.prefix}:v1:run:id:lease`, '');
  const [first, second, third] = [1, 2, 3].map((attempt) => new RunLog(connection, 'id', attempt));
  await first!.claim();
  await second!.claim();

  first!.report({ type: 'tool', id: 'too-late' });
  await first!.flushed();

  expect([first!.signal.aborted, second!.signal.aborted]).toEqual([true, false]);
  await third!.claim();
  expect([third!.progress.deaths, third!.progress.has('tool')]).toEqual([2, false]);
});

test('a pause of its own event loop is not taken for an outage', async () => {
  const connection = connect({ leaseMs: 1000 });
  await connection.redis.ping();

  const answer = connection.reach(connection.redis.ping());
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);

  expect(await answer).toBe('PONG');
});

function plan(types: Report['type'][], options = {}) {
  const past = new RunProgress();
  for (const type of types) past.count({ type } as Report);
  return planAttempt(fleetStore(connect(), 60_000), randomUUID(), options, past, new AbortController().signal);
}

test('a run is not taken over where a tool could run twice, its state is gone, or three workers have died of it', async () => {
  const crashed = { code: 'crashed', retryable: false };
  await expect(plan(['claim', 'start', 'tool', 'claim'], { persistSession: false })).rejects.toMatchObject(crashed);
  await expect(plan(['claim', 'start', 'admit', 'claim'])).rejects.toMatchObject({ code: 'storage' });
  await expect(plan(['claim', 'claim', 'claim', 'claim'])).rejects.toMatchObject(crashed);
  expect(await plan(['claim', 'handOver', 'claim', 'handOver', 'claim', 'handOver', 'claim'])).toBeUndefined();
});
