import { textDeltas } from 'rxclaude';
import { NEVER, tap } from 'rxjs';
import { expect, onTestFinished, test } from 'vitest';
import { BINARY, folderWith, scriptedModel } from '../support/cli.js';
import { all, bash, clisIn } from '../support/client.js';
import { bundleWorker, spawnWorker } from './spawn-worker.js';
import { latch, linesOf, machine, useRedis, watch } from './support.js';

const redis = useRedis();

/** Long enough for a process on a busy machine to renew it. */
const leaseMs = 6000;

test('events come in order and once each, though both ends lose their connections', async () => {
  const words = Array.from({ length: 40 }, (_, index) => `word${index} `);
  const model = await scriptedModel(({ step }) => ({
    text: words.join(''),
    wordDelayMs: 5,
    ...(step === 0 && bash('echo ran >> steps')),
  }));
  const [ofWorker, ofCaller] = [await redis.proxy(), await redis.proxy()];
  const client = machine(model, { allowedTools: ['Bash'] });
  redis.worker(client, { connection: ofWorker.url });
  // Redis carries out each of these, and the sender, who hears nothing, sends it again.
  ofWorker.loseAnswerTo(/word10 /);
  ofCaller.loseAnswerTo(/Count on/);

  const deltas = await all(
    redis
      .fleet({ connection: ofCaller.url })
      .query('Count on')
      .pipe(
        textDeltas(),
        tap((delta) => delta === 'word20 ' && ofCaller.drop()),
      ),
  );

  expect(deltas.join('').split(/\s+/).filter(Boolean)).toEqual([...words, ...words].map((word) => word.trim()));
  expect([ofWorker.answersLost(), ofCaller.answersLost()]).toEqual([1, 1]);
  expect([model.requests.length, linesOf(client.cwd!, 'steps')]).toEqual([2, ['ran']]);
});

test('when a caller falls silent, its run stops as its lease ends, and its queued job never starts', async () => {
  const model = await scriptedModel(() => NEVER);
  const client = machine(model);
  const proxy = await redis.proxy();
  redis.worker(client, { concurrency: 1, leaseMs });
  const fleet = redis.fleet({ connection: proxy.url, leaseMs });
  const runs = [watch(fleet.query('running')), watch(fleet.query('queued'))];
  await expect.poll(() => model.requests).toHaveLength(1);
  expect(clisIn(client.cwd!)).toHaveLength(1);

  proxy.goDown();

  for (const { ended } of runs) expect(await ended).toMatchObject({ code: 'network', toolsRan: false });
  await expect.poll(() => redis.keys('queue:*-*-*')).toEqual([]);
  expect([clisIn(client.cwd!), model.requests.length]).toEqual([[], 1]);
  for (const key of await redis.keys('run:*')) expect(await redis.admin().pttl(key)).toBeGreaterThan(0);
});

test('a worker that cannot reach Redis runs no tool, stops, and leaves the run to another', async () => {
  const cut = latch();
  const model = await scriptedModel(({ index, step }) => {
    if (index === 0) return cut.opened.then(() => bash('echo cut-off >> steps'));
    return step === 0 ? bash('echo heir >> steps') : 'Done.';
  });
  const client = machine(model, { allowedTools: ['Bash'] });
  const proxy = await redis.proxy();
  const cutOff = redis.worker(client, { connection: proxy.url, leaseMs });
  const answer = redis.fleet().ask('Go');
  await expect.poll(() => model.requests).toHaveLength(1);

  proxy.goDown();
  cut.open();
  redis.worker(machine(model, { allowedTools: ['Bash'], cwd: client.cwd }), { leaseMs });
  await cutOff.close();

  expect((await answer).text).toBe('Done.');
  expect(linesOf(client.cwd!, 'steps')).toEqual(['heir']);
  await expect.poll(() => clisIn(client.cwd!)).toEqual([]);
});

test('a job that Redis has lost is an error, and so is a Redis that refuses the login', async () => {
  const { ended } = watch(redis.fleet({ leaseMs }).query('Hello'));
  await expect.poll(() => redis.keys('queue:wait')).toHaveLength(1);
  await redis.admin().del(await redis.keys());
  const connection = (redis.where().connection as string).replace('//', '//nobody:a-wrong-password@');
  const refused = watch(redis.fleet({ connection, leaseMs: 1500 }).query('Hello'));

  expect(await ended).toMatchObject({ code: 'crashed', toolsRan: false });
  expect(await refused.ended).toMatchObject({ code: 'network', message: expect.stringContaining('WRONGPASS') });
  expect(JSON.stringify(await refused.ended)).not.toContain('a-wrong-password');
});

test('a worker that is closed while Redis is out of reach lets its process end', async () => {
  const proxy = await redis.proxy();
  const options = redis.where({ connection: proxy.url, leaseMs });
  const worker = await spawnWorker(bundleWorker(folderWith()), { binary: BINARY }, options, {
    ...process.env,
    NODE_NO_WARNINGS: '1',
  });
  onTestFinished(worker.kill);
  await expect.poll(() => redis.keys('queue:stalled-check')).toHaveLength(1);
  proxy.goDown();
  expect(await worker.close()).toBe(0);
});
