import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { InMemorySessionStore } from '@anthropic-ai/claude-agent-sdk';
import type { SessionStore } from 'rxclaude';
import { projectSlug, readTranscript, sessions } from 'rxclaude/disk';
import { expect, test } from 'vitest';
import { eventsOfEntries } from '../../src/disk/transcript.js';
import { keyOf, restoreTranscript } from '../../src/store/mirror.js';
import { converse } from '../disk/live-cli.js';
import { realCli } from '../disk/real-cli.js';
import { folderWith, scriptedModel } from '../support/cli.js';
import { all, subagent } from '../support/client.js';

const sessionId = randomUUID();
const key = { projectKey: '-app', sessionId };
const FILE = `projects/-app/${sessionId}.jsonl`;

const jsonl = (entries: object[]) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join('');
const said = (uuid: string) => ({ type: 'user', uuid });
const total = (totalCostUSD: number) => ({ type: 'cost-state', totalCostUSD });

test.each([
  [`/home/a/.claude/${FILE}`, key],
  [`C:\\Users\\a\\.claude\\${FILE.replaceAll('/', '\\')}`, key],
  [`/projects/x/config/projects/-app/${sessionId}/subagents/agent-1.jsonl`, { ...key, subpath: 'subagents/agent-1' }],
  [`/c/projects/-app/${sessionId}/subagents/projects/a/b.jsonl`, { ...key, subpath: 'subagents/projects/a/b' }],
  [`/c/projects/-app/${sessionId}/subagents/agent-1.meta.json`, undefined],
  [`/elsewhere/${sessionId}.jsonl`, undefined],
])('the key of %s', (path, expected) => expect(keyOf(path)).toStrictEqual(expected));

test('what the CLI mirrored resumes in an empty config folder, with its cost and its subagent', async () => {
  const model = await scriptedModel(({ index }) => (index === 0 ? subagent('Look', false) : `Reply ${index}`));
  const cwd = folderWith();
  const [first, second] = [realCli(model, cwd, folderWith()), realCli(model, cwd, folderWith())];
  const store: SessionStore = new InMemorySessionStore();
  const own = { projectKey: await projectSlug(cwd), sessionId };

  const run = converse(first, '--session-mirror', `--session-id=${sessionId}`);
  await run.say('Remember 42');
  for (const { filePath, entries } of await run.end()) if (filePath) await store.append(keyOf(filePath)!, entries);
  await store.append({ ...own, subpath: 'rxclaude/state' }, [{ type: 'state' }]);
  const stored = structuredClone((await store.load(own))!);

  const original = (await sessions.get(sessionId, first.at))!;
  const before = readFileSync(original.path);
  expect(await restoreTranscript(store, own, first.at.configDir)).toBe(true);
  expect([await store.load(own), readFileSync(original.path)]).toEqual([stored, before]);

  expect(await restoreTranscript(store, own, second.at.configDir)).toBe(true);
  const restored = (await sessions.get(sessionId, second.at))!;
  expect(restored.subagents).toEqual([{ ...original.subagents[0], path: expect.any(String) }]);
  expect(readdirSync(restored.path.replace('.jsonl', ''))).toEqual(['subagents']);
  expect(statSync(restored.path).mode & 0o777).toBe(0o600);

  const options = { subagents: true };
  expect(await all(eventsOfEntries(stored))).toEqual(await all(readTranscript(restored.path)));
  expect(await all(readTranscript({ sessionStore: store, ...own }, options))).toEqual(
    await all(readTranscript(restored.path, options)),
  );

  const frames = await second.run('Which number?', `--resume=${sessionId}`);
  expect(JSON.stringify(model.requests.at(-1))).toContain('Remember 42');
  expect(frames.at(-1).total_cost_usd).toBeCloseTo(original.costUsd! + 0.003, 9);

  // That turn was not mirrored, so only the local copy has it.
  await restoreTranscript(store, own, second.at.configDir);
  expect(await all(eventsOfEntries((await store.load(own))!))).toMatchObject(
    (await all(readTranscript(restored.path))).map((event) => ({
      ...event,
      ...('deltaUsd' in event && { id: expect.any(String) }),
    })),
  );
});

test.each([
  ['the store lacks the end', [said('a')], [said('a'), said('b'), total(1)], [said('a'), said('b'), total(1)]],
  ['the store has nothing', [], [said('a')], [said('a')]],
  ['the file lacks the end', [said('a'), total(1), said('b')], [said('a'), total(1)], [said('a'), total(1), said('b')]],
  ['each has bookkeeping of its own', [said('a'), total(1)], [said('a'), total(2)], [said('a'), total(1), total(2)]],
])('both end up whole when %s', async (_, stored, local, expected) => {
  const store = new InMemorySessionStore();
  if (stored.length > 0) await store.append(key, stored);
  const configDir = folderWith({ [FILE]: jsonl(local) });
  for (let round = 0; round < 2; round++) expect(await restoreTranscript(store, key, configDir)).toBe(true);
  expect(await store.load(key)).toEqual(expected);
  expect(readFileSync(join(configDir, FILE), 'utf8')).toBe(jsonl(expected));
});

test('lines of a branch that went on elsewhere are kept beside the conversation', async () => {
  const store = new InMemorySessionStore();
  await store.append(key, [said('a'), said('c')]);
  const configDir = folderWith({ [FILE]: jsonl([said('a'), said('b')]) });
  appendFileSync(join(configDir, FILE), '{"type":"us');
  await restoreTranscript(store, key, configDir);
  expect(readFileSync(join(configDir, FILE), 'utf8')).toBe(jsonl([said('a'), said('c')]));
  expect(await store.load({ ...key, subpath: 'rxclaude/diverged/main' })).toEqual([said('b')]);
});

test('an unknown conversation is false, and a store that fails leaves the local copy as it is', async () => {
  const empty = folderWith();
  expect(await restoreTranscript(new InMemorySessionStore(), key, empty)).toBe(false);
  expect(readdirSync(empty)).toEqual([]);

  const configDir = folderWith({ [FILE]: jsonl([said('b')]) });
  const broken = { load: async () => [said('a')], append: () => Promise.reject(new Error('Full')) };
  await expect(restoreTranscript(broken, key, configDir)).rejects.toMatchObject({ code: 'storage', sessionId });
  expect(readFileSync(join(configDir, FILE), 'utf8')).toBe(jsonl([said('b')]));
});

test('a subkey cannot lead out of the folder of its session', async () => {
  const store = new InMemorySessionStore();
  for (const subpath of [undefined, '../other'])
    await store.append({ ...key, ...(subpath && { subpath }) }, [said('a')]);
  const configDir = folderWith();
  await expect(restoreTranscript(store, key, configDir)).rejects.toMatchObject({ code: 'storage' });
  expect(existsSync(join(configDir, 'projects/-app/other.jsonl'))).toBe(false);
});
