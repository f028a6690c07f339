import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { InMemorySessionStore } from '@anthropic-ai/claude-agent-sdk';
import fc from 'fast-check';
import { slash } from 'rxclaude';
import { projects, projectSlug, sessions } from 'rxclaude/disk';
import { expect, test } from 'vitest';
import { transcriptCwd } from '../../src/disk/summarize.js';
import { folderWith, scriptedModel } from '../support/cli.js';
import { bash, realClaude, subagent } from '../support/client.js';
import { answerTo } from '../turns/support.js';
import { converse } from './live-cli.js';
import { git, initRepository, realCli } from './real-cli.js';

const jsonl = (entries: object[]) => entries.map((entry) => `${JSON.stringify(entry)}\n`).join('');
const prompt = (content: string, cwd = '/app') => ({ type: 'user', uuid: randomUUID(), cwd, message: { content } });

test('a folder has its own sessions alone, whatever shares its slug and however its name is spelt', async () => {
  const model = await scriptedModel(() => 'Done.');
  const [root, configDir] = [folderWith(), folderWith()];
  const [composed, decomposed] = ['café'.normalize('NFC'), 'café'.normalize('NFD')];
  for (const name of ['caf-', decomposed, 'cafü']) {
    const cwd = join(root, name);
    mkdirSync(cwd);
    await realCli(model, cwd, configDir).run(name);
  }
  const promptsIn = async (name: string) =>
    (await sessions.list({ configDir, cwd: join(root, name) })).map(({ firstPrompt }) => firstPrompt);
  expect((await projects.list({ configDir })).map(({ slug }) => slug)).toEqual([
    await projectSlug(join(root, 'cafü')),
    await projectSlug(join(root, decomposed)),
  ]);
  expect(await Promise.all(['caf-', 'cafü', composed, decomposed].map(promptsIn))).toEqual([
    ['caf-'],
    ['cafü'],
    [decomposed],
    [decomposed],
  ]);
});

test('a folder has the sessions that an older release filed under another slug, and those copied to it', async () => {
  const cwd = '/gone/café';
  const configDir = folderWith({
    'projects/-gone-cafe-/a.jsonl': jsonl([prompt('Decomposed', cwd.normalize('NFD'))]),
    'projects/-gone-cafe-/b.jsonl': jsonl([prompt('Other', '/gone/cafe_')]),
    'projects/-gone-caf-/c.jsonl': jsonl([prompt('Copied', '/another/machine')]),
  });
  expect(await sessions.list({ configDir, cwd, sort: 'name' })).toMatchObject([{ id: 'a' }, { id: 'c' }]);
});

test('a session that entered a worktree stays with its folder, and is resumed from there', async () => {
  const enter = { tools: [{ name: 'EnterWorktree', input: { name: 'wt' } }] };
  const model = await scriptedModel([enter, 'In.', bash('pwd'), 'Done.']);
  const cwd = folderWith();
  await initRepository(cwd);
  const cli = realCli(model, cwd);
  await cli.run('Move');
  const worktree = join(cwd, '.claude/worktrees/wt');
  const [session] = await sessions.list(cli.at);
  expect(session).toMatchObject({ cwd, project: await projectSlug(worktree), gitBranch: 'worktree-wt' });
  expect(await sessions.list({ ...cli.at, cwd: worktree })).toEqual([session]);
  expect(await projects.get(session!.project, cli.at)).toMatchObject({ cwd: worktree });

  expect(await transcriptCwd(session!.path)).toBe(cwd);
  const frames = await cli.run('Where?', `--resume=${session!.id}`, '--allowedTools=Bash', '--permission-mode=default');
  expect(frames.find(({ type }) => type === 'user').tool_use_result.stdout).toBe(worktree);

  await git(cwd, 'worktree', 'remove', '--force', '--force', worktree);
  expect(await sessions.list(cli.at)).toMatchObject([{ id: session!.id }]);
});

test('the ends of a file give what the whole of it does', async () => {
  const sized = fc.oneof(fc.nat(50), fc.nat(9000), fc.nat(150_000)).map((length) => 'é'.repeat(length));
  const message = fc.record({
    type: fc.constant('user'),
    uuid: fc.uuid(),
    isMeta: fc.boolean(),
    cwd: fc.constantFrom('/a', '/b'),
    gitBranch: fc.constantFrom('main', 'next'),
    timestamp: fc.nat().map((ms) => new Date(ms).toISOString()),
    message: fc.record({ content: sized }),
  });
  const bookkeeping = fc.subarray([
    { type: 'custom-title', customTitle: 'Mine' },
    { type: 'cost-state', totalCostUSD: 2 },
    { aiTitle: 'Theirs', type: 'ai-title' },
  ]);
  const ending = fc.constantFrom('', '\n', '{"type":"us');
  await fc.assert(
    fc.asyncProperty(fc.array(message, { maxLength: 5 }), bookkeeping, ending, async (messages, notes, end) => {
      const configDir = folderWith({ 'projects/p/s.jsonl': jsonl([...messages, ...notes]) + end });
      const [{ messageCount, usage, ...whole }] = (await sessions.list({ configDir, totals: true })) as [any];
      expect([messageCount, usage.inputTokens]).toEqual([messages.filter(({ isMeta }) => !isMeta).length, 0]);
      expect(await sessions.list({ configDir })).toEqual([whole]);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('a new title outlasts the CLI, running or resumed, and a removal leaves nothing', async () => {
  const long = 'word '.repeat(20_000);
  const model = await scriptedModel(({ index }) =>
    index === 0 ? subagent('Look', false) : index < 3 ? 'Done.' : long,
  );
  const cli = realCli(model, folderWith());
  const id = randomUUID();
  const titles = async () => (await sessions.list(cli.at)).map(({ title }) => title);

  const run = converse(cli, `--session-id=${id}`);
  await run.say('Start');
  await run.control({ subtype: 'rename_session', title: 'Old' });
  await expect.poll(titles).toEqual(['Old']);
  await sessions.rename(id, ' While "open"\n', cli.at);
  await expect(sessions.remove(id, cli.at)).rejects.toThrow('Close it first');
  await run.say('Talk');
  await run.end();
  expect(await titles()).toEqual(['While "open"']);

  appendFileSync((await sessions.get(id, cli.at))!.path, '{"type":"us');
  await sessions.rename(id, 'New', cli.at);
  await cli.run('Talk', `--resume=${id}`);
  expect(await titles()).toEqual(['New']);

  expect([await sessions.remove(id, cli.at), await sessions.remove(id, cli.at)]).toEqual([true, false]);
  expect(readdirSync(cli.at.configDir, { recursive: true }).filter((path) => path.includes(id))).toEqual([]);
  await expect(sessions.rename(id, 'Gone', cli.at)).rejects.toMatchObject({ code: 'invalid_options' });
});

test('only a session can be removed', async () => {
  const configDir = folderWith({ 'projects/p/memory/MEMORY.md': '', 'projects/p/ab.jsonl': '' });
  for (const id of ['memory', 'a']) expect(await sessions.remove(id, { configDir })).toBe(false);
  await expect(sessions.remove('..', { configDir })).rejects.toMatchObject({ code: 'invalid_options' });
  await expect(sessions.rename('ab', ' ', { configDir })).rejects.toMatchObject({ code: 'invalid_options' });
  expect(readdirSync(join(configDir, 'projects/p'))).toEqual(['ab.jsonl', 'memory']);
});

test('list, rename and remove work on a store', async () => {
  const sessionStore = new InMemorySessionStore();
  const configDir = folderWith({ 'projects/-a-b/one.jsonl': jsonl([prompt('One', '/a/b')]) });
  const at = { sessionStore, configDir, cwd: '/a/b' };
  const key = (sessionId: string) => ({ projectKey: '-a-b', sessionId });
  await sessionStore.append(key('one'), [prompt('One', '/a/b'), { type: 'cost-state', totalCostUSD: 1 }]);
  await sessionStore.append({ ...key('one'), subpath: 'rxclaude/state' }, [{ type: 'state' }]);
  await sessionStore.append(key('two'), [prompt('Two', '/a/b')]);
  await sessionStore.append(key('other'), [prompt('Other', '/a-b')]);
  expect(await transcriptCwd((await sessionStore.load(key('other')))!)).toBe('/a-b');

  expect(await sessions.list({ ...at, limit: 1 })).toMatchObject([{ id: 'two', firstPrompt: 'Two' }]);
  await sessions.rename('one', 'Named', at);
  expect(await sessions.list({ ...at, totals: true })).toMatchObject([
    { id: 'one', title: 'Named', costUsd: 1, messageCount: 1 },
    { id: 'two' },
  ]);
  await expect(sessions.rename('three', 'Named', at)).rejects.toMatchObject({ code: 'invalid_options' });

  expect([await sessions.remove('one', at), await sessions.remove('one', at)]).toEqual([true, false]);
  expect([await sessionStore.listSubkeys(key('one')), await sessions.list({ configDir })]).toEqual([[], []]);
  expect(await sessions.list(at)).toMatchObject([{ id: 'two' }]);
});

test('a store that lacks a method or fails gives a typed error', async () => {
  const fail = () => Promise.reject(new Error('Down'));
  const at = { configDir: folderWith(), sessionStore: { append: fail, load: fail } };
  await expect(sessions.list(at)).rejects.toThrow('"listSessions"');
  await expect(sessions.remove('a', at)).rejects.toThrow('"delete"');
  await expect(sessions.rename('a', 'A', at)).rejects.toMatchObject({
    code: 'storage',
    message: expect.stringContaining('Down'),
  });
});

test('a conversation that a /clear began is listed by the first prompt after it', async () => {
  const configDir = folderWith();
  const { claude } = await realClaude(() => 'Done.', { configDir });
  const session = claude.session();
  for (const prompt of ['Before', slash('clear'), 'After']) await answerTo(session, prompt);
  await session.close();

  const listed = await sessions.list({ configDir });

  expect(listed.map(({ firstPrompt }) => firstPrompt).sort()).toEqual(['After', 'Before']);
});
