import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { firstValueFrom, from } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Report } from '../../src/bullmq/format.js';
import { Link, type FleetOptions } from '../../src/bullmq/link.js';
import { planAttempt } from '../../src/bullmq/plan-attempt.js';
import { RunLog } from '../../src/bullmq/run-log.js';
import type { RunTranscript } from '../../src/bullmq/run-transcript.js';
import { Tally } from '../../src/bullmq/tally.js';
import { storedTranscript, TranscriptStore } from '../../src/bullmq/transcript-store.js';
import { folderWith } from '../support/cli.js';
import { all } from '../support/client.js';
import { useRedis } from './support.js';

const redis = useRedis();

function openLink(options?: Partial<FleetOptions>) {
  const link = new Link(redis.where(options));
  onTestFinished(() => link.close());
  return link;
}

test('a worker that was taken for dead can report nothing more, and stops', async () => {
  const link = openLink();
  await link.redis.set(`${link.prefix}:run:id:lease`, '');
  const [first, second, third] = [1, 2, 3].map((attempt) => new RunLog(link, 'id', attempt));
  await all(from(first!.claim()));
  await all(from(second!.claim()));

  first!.report({ type: 'tool', id: 'too-late' });
  await first!.flushed();

  expect([first!.signal.aborted, second!.signal.aborted]).toEqual([true, false]);
  expect(await all(from(third!.claim()))).toEqual([{ type: 'claim' }, { type: 'claim' }, { type: 'claim' }]);
});

test('a transcript is stored in whole lines, anew when it is rewritten, and only by its latest worker', async () => {
  const link = openLink();
  const path = join(folderWith(), 'transcript.jsonl');
  const stored = async () => `${await storedTranscript(link, 'id')}`;
  const [first, second] = [1, 2].map((attempt) => new TranscriptStore(link, 'id', ['run', attempt], 60_000));
  const long = `${'é'.repeat(2000)}\n`;
  await firstValueFrom(first!.lock());

  writeFileSync(path, `${long}half`);
  await first!.save(path);
  expect(await stored()).toBe(long);
  for (const change of [
    () => appendFileSync(path, ' a line\n'),
    () => {},
    () => writeFileSync(path, `${long}other\n`),
  ]) {
    change();
    await first!.save(path);
    expect(await stored()).toBe(readFileSync(path, 'utf8'));
  }

  await firstValueFrom(second!.lock());
  appendFileSync(path, 'too late\n');
  await expect(first!.save(path)).rejects.toMatchObject({ code: 'crashed' });
  expect(await stored()).toBe(`${long}other\n`);
});

test('a worker that comes back after its heir has finished does not overwrite the conversation', async () => {
  const [late, link] = [openLink({ leaseMs: 100 }), openLink()];
  const folder = folderWith({ stale: 'stale\n', heir: 'the whole conversation\n' });
  const first = new TranscriptStore(late, 'id', ['run', 1], 60_000);
  const second = new TranscriptStore(link, 'id', ['run', 2], 60_000);
  await firstValueFrom(first.lock());
  await firstValueFrom(second.lock());
  await second.save(join(folder, 'heir'));
  await second.unlock();

  const step = vi.spyOn(late, 'run');
  await expect.poll(() => step.mock.calls.length).toBeGreaterThan(0);

  await expect(first.save(join(folder, 'stale'))).rejects.toMatchObject({ code: 'crashed' });
  expect(`${await storedTranscript(link, 'id')}`).toBe('the whole conversation\n');
});

test('a pause of its own event loop is not taken for an outage', async () => {
  const link = openLink({ leaseMs: 1000 });
  await link.redis.ping();

  const answer = link.reach(link.redis.ping());
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);

  expect(await answer).toBe('PONG');
});

test('a worker whose lock has lapsed stores its last step if nobody has written since', async () => {
  const link = openLink({ leaseMs: 1500 });
  const path = join(folderWith({ transcript: 'one\n' }), 'transcript');
  const store = new TranscriptStore(link, 'id', ['run', 1], 60_000);
  await firstValueFrom(store.lock());

  await link.redis.del(await redis.keys('session:id:lock'));
  await expect.poll(() => redis.keys('session:id:lock')).toHaveLength(1);
  await store.save(path);

  expect(`${await storedTranscript(link, 'id')}`).toBe('one\n');
});

test('a transcript that expires in the middle of a run is stored anew, whole', async () => {
  const link = openLink();
  const path = join(folderWith({ transcript: 'one\n' }), 'transcript');
  const store = new TranscriptStore(link, 'id', ['run', 1], 60_000);
  await firstValueFrom(store.lock());
  await store.save(path);

  await link.redis.del(await redis.keys('session:id:transcript'));
  appendFileSync(path, 'two\n');
  await store.save(path);

  expect(`${await storedTranscript(link, 'id')}`).toBe('one\ntwo\n');
});

function tallyOf(...reports: object[]) {
  const tally = new Tally();
  for (const report of reports) tally.count(report as Report);
  return tally;
}

test('the next worker gets what is left of the limits', async () => {
  const past = tallyOf(
    { type: 'admit' },
    { type: 'tool', id: 'a' },
    { type: 'event', event: { type: 'cost', deltaUsd: 0.25 } },
  );
  const transcript = { sessionId: 'id', restoreWith: async () => true } as unknown as RunTranscript;
  expect(await planAttempt('Go', { maxToolCalls: 3, maxTurns: 5, maxBudgetUsd: 1 }, past, transcript)).toEqual({
    prompt: 'continue',
    changes: { maxToolCalls: 2, maxTurns: 4, maxBudgetUsd: 0.75, resume: 'id' },
  });
});

test.each([
  ['a tool ran with no transcript', [{ type: 'tool', id: 'a' }]],
  ['it has given a result', [{ type: 'event', event: { type: 'result' } }]],
  ['three workers have died of it', Array(4).fill({ type: 'claim' })],
])('a run is not taken over when %s', async (_, reports) => {
  await expect(planAttempt('Go', {}, tallyOf(...reports), undefined)).rejects.toMatchObject({
    code: 'crashed',
    retryable: false,
  });
});
