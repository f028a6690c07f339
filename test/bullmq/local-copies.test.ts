import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { createClaude, type ClientOptions } from 'rxclaude';
import { redisSessionStore } from 'rxclaude/bullmq';
import { sessions } from 'rxclaude/disk';
import { NEVER } from 'rxjs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { scriptedModel } from '../support/cli.js';
import { bash, subagent } from '../support/client.js';
import { latch, machine, useRedis, watch } from './support.js';

const redis = useRedis();

const configDirOf = ({ env }: ClientOptions) => env!.CLAUDE_CONFIG_DIR!;
const pathOf = async (id: string, client: ClientOptions) =>
  (await sessions.get(id, { configDir: configDirOf(client) }))!.path;

/** All in a machine's config folder that is named for a conversation. */
const leftOn = (client: ClientOptions) =>
  readdirSync(configDirOf(client), { recursive: true, encoding: 'utf8' }).filter((path) =>
    /^(projects|session-env|rxclaude-fleet).*[\da-f]{8}-[\da-f]{4}-/.test(path),
  );

test('a worker keeps no copy of a conversation, of its subagents or of its forks, and can still go on with it', async () => {
  const model = await scriptedModel(({ prompt, prompts, step }) =>
    prompt === 'one' && step === 0 ? subagent('Look', false) : prompts.join(' '),
  );
  const client = machine(model);
  const worker = redis.worker(client);
  const fleet = redis.fleet();

  const { sessionId: resume } = await fleet.ask('one');
  expect(leftOn(client)).toEqual([]);
  await fleet.ask('two', { resume });
  const forks = await Promise.all(['a', 'b', 'c'].map((name) => fleet.ask(name, { resume, forkSession: true })));
  await worker.close();

  expect(forks.map(({ text }) => text)).toEqual(['one two a', 'one two b', 'one two c']);
  expect(leftOn(client)).toEqual([]);
});

test('nor of a run that fails, is stopped, is handed over, or takes a warm process', async () => {
  const model = await scriptedModel(({ prompt }) => (prompt === 'hang' ? NEVER : bash('touch made')));
  const client = machine(model, { warm: 1 });
  const worker = redis.worker(client);
  const fleet = redis.fleet();

  for (const prompt of ['one', 'two']) await expect(fleet.ask(prompt, { maxTurns: 1 })).rejects.toThrow('turn');
  const stopped = fleet.query('hang').subscribe();
  await expect.poll(() => model.requests).toHaveLength(3);
  stopped.unsubscribe();
  const onPermission = vi.fn(() => NEVER);
  watch(fleet.query('ask', { onPermission }));
  await expect.poll(() => onPermission).toHaveBeenCalled();
  await worker.close();

  expect(leftOn(client)).toEqual([]);
});

test('a copy stays while a job of another worker in the same config folder uses it', async () => {
  const reply = latch();
  const model = await scriptedModel(({ prompt }) => (prompt === 'slow' ? reply.opened.then(() => 'Late.') : 'Soon.'));
  const client = machine(model);
  const slow = redis.worker(client, { concurrency: 1 });
  const fleet = redis.fleet();
  const { sessionId: resume } = await fleet.ask('one');
  const { ended } = watch(fleet.query('slow', { resume, forkSession: true }));
  await expect.poll(() => model.requests).toHaveLength(2);

  const quick = redis.worker(client);
  await fleet.ask('quick', { resume, forkSession: true });
  await quick.close();
  expect(leftOn(client).join()).toContain(`${resume}.jsonl`);

  reply.open();
  await ended;
  await slow.close();
  expect(leftOn(client)).toEqual([]);
});

test('a copy with a line that the store lacks stays, until a later job has stored that', async () => {
  const line = { type: 'system', subtype: 'note', uuid: crypto.randomUUID() };
  const sessionId = crypto.randomUUID();
  const model = await scriptedModel(async ({ index }) => {
    if (index > 0) return 'Again.';
    await expect.poll(() => leftOn(client).join()).toContain('.jsonl');
    appendFileSync(await pathOf(sessionId, client), `${JSON.stringify(line)}\n`);
    return 'Hello.';
  });
  const client = machine(model);
  const fleet = redis.fleet();
  const first = redis.worker(client);
  await fleet.ask('one', { sessionId });
  await first.close();
  expect(readFileSync(await pathOf(sessionId, client), 'utf8')).toContain(line.uuid);

  const second = redis.worker(client);
  await fleet.ask('two', { resume: sessionId });
  await second.close();
  expect([leftOn(client), await redis.stored()]).toEqual([[], expect.stringContaining(line.uuid)]);
});

test('a transcript that was there before the job stays', async () => {
  const model = await scriptedModel(() => 'Hello.');
  const sessionStore = redisSessionStore(redis.where());
  onTestFinished(() => sessionStore.close());
  const client = machine(model, { sessionStore });
  const claude = createClaude(client);
  onTestFinished(() => claude.close());
  const { sessionId: resume } = await claude.ask('one');

  const worker = redis.worker(client);
  await redis.fleet().ask('two', { resume });
  await redis.fleet().ask('other');
  await worker.close();

  expect(leftOn(client).filter((path) => path.endsWith('.jsonl'))).toEqual([expect.stringContaining(resume)]);
});
