import { runSessionStoreConformance } from '@anthropic-ai/claude-agent-sdk/testing';
import { randomUUID } from 'node:crypto';
import { redisSessionStore, type RedisSessionStoreOptions } from 'rxclaude/bullmq';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { useRedis } from './support.js';

const redis = useRedis();
const key = { projectKey: 'project', sessionId: 'id' };
const entry = (type: string) => [{ type }];

function open(options?: Partial<RedisSessionStoreOptions>) {
  const store = redisSessionStore({ ...redis.where(), ...options });
  onTestFinished(() => store.close());
  return store;
}

const context = (signal = new AbortController().signal) => ({ signal, onLost: vi.fn() });

describe('the conformance tests of the official SDK', () => {
  runSessionStoreConformance(() => open({ prefix: randomUUID() }), {
    // They assert by throwing, and every test here needs an `expect`.
    test: (name, run) => test(name, () => expect(run()).resolves.toBeUndefined()),
  });
});

test('writers take turns, and one that gives up waiting takes nothing', async () => {
  const [first, second] = [open(), open()];
  const release = await first.lock(key, context());
  const giveUp = new AbortController();
  const givenUp = second.lock(key, context(giveUp.signal));
  const taken = vi.fn();
  const waiting = second.lock(key, context()).then(taken);
  await second.load(key);

  giveUp.abort();
  await expect(givenUp).rejects.toMatchObject({ code: 'aborted' });
  expect(taken).not.toHaveBeenCalled();
  await release();
  await waiting;
});

test('a lock is renewed, and a holder that has lost it is told, and can neither append nor delete', async () => {
  const [stale, heir] = [open({ leaseMs: 3000 }), open()];
  const held = context();
  const release = await stale.lock(key, held);
  const [lock] = await redis.keys('conversation:id:writer');
  await stale.append(key, entry('kept'));
  await redis.admin().persist(lock!);
  await expect.poll(() => redis.admin().pttl(lock!)).toBeGreaterThan(0);

  await redis.admin().del(lock!);
  await heir.lock(key, context());

  await expect(stale.append(key, entry('late'))).rejects.toMatchObject({ code: 'storage' });
  await expect(stale.delete(key)).rejects.toMatchObject({ code: 'storage' });
  await expect.poll(() => held.onLost).toHaveBeenCalledOnce();
  await release();
  await heir.append(key, entry('next'));
  expect(await stale.load(key)).toEqual([...entry('kept'), ...entry('next')]);
});

test('an append whose answer is lost is stored once, however many entries it has', async () => {
  const proxy = await redis.proxy();
  const store = open({ connection: proxy.url });
  await store.load(key);
  proxy.loseAnswerTo(/no-uuid/);
  await store.append(key, entry('no-uuid'));
  await store.append(key, Array(70_000).fill({ type: 'same', uuid: 'line\nbreak' }));
  expect([proxy.answersLost(), (await store.load(key))?.length]).toEqual([1, 2]);
});

test('a conversation expires as a whole, and only with keepMs', async () => {
  await open().append({ projectKey: 'lasting', sessionId: 'lasting' }, entry('kept'));
  const store = open({ keepMs: 60_000 });
  await store.append(key, entry('main'));
  await store.append({ ...key, subpath: 'subagents/agent-1' }, entry('subagent'));

  const keys = (await redis.keys()).sort();
  const expires = await Promise.all(keys.map(async (each) => (await redis.admin().pttl(each)) > 0));
  expect(keys.map((each, at) => [each.split(':v2:')[1], expires[at]])).toEqual([
    ['conversation:id:entries', true],
    ['conversation:lasting:entries', false],
    ['project:lasting', false],
    ['project:project', true],
  ]);
  expect(() => open({ keepMs: 0 })).toThrow(expect.objectContaining({ code: 'invalid_options' }));
});
