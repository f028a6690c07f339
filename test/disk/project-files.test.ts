import { dirname, join } from 'node:path';
import { liveSessions, memory, plans, worktrees } from 'rxclaude/disk';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { ModelScript } from '../../src/testing/model/start-model.js';
import { folderWith, scriptedModel } from '../support/cli.js';
import { git, initRepository, promptLine, realCli } from './real-cli.js';

/** A model that writes the files that it makes up from what the CLI tells it. */
const writing =
  (filesFor: (request: string) => Record<string, string>): ModelScript =>
  ({ step, body }) => {
    if (step > 0) return 'Done.';
    const files = Object.entries(filesFor(JSON.stringify(body)));
    return { tools: files.map(([file_path, content]) => ({ name: 'Write', input: { file_path, content } })) };
  };

const FACT = '---\nname: tabs\ndescription: Indents with tabs\nmetadata:\n  type: user\n---\nAlways tabs.\n';
const remembering = writing((request) => {
  const folder = /`(\/[^`]*\/memory)\/`/.exec(request)![1];
  return { [`${folder}/tabs.md`]: FACT, [`${folder}/MEMORY.md`]: '- [Tabs](tabs.md)' };
});
const planning = writing((request) => ({
  [/\/[^\s"`]*\/plans\/[\w-]+\.md/.exec(request)![0]]: 'Intro\n\n# Tidy up\n\n1. Sweep',
}));

test('a run in a worktree leaves it locked, and its memory belongs to the whole repository', async () => {
  const repository = folderWith({ 'sub/file': '' });
  await initRepository(repository);
  const cli = realCli(await scriptedModel(remembering), repository);
  await cli.run('Remember', '--worktree=wt', '--allowedTools=Write', '--permission-mode=default');

  const path = join(repository, '.claude/worktrees/wt');
  const head = (await git(repository, 'rev-parse', 'HEAD')).stdout;
  expect(await worktrees.list({ cwd: join(repository, 'sub') })).toMatchObject([
    { path: repository, isMain: true, branch: 'main', head },
    { name: 'wt', path, isMain: false, branch: 'worktree-wt', locked: expect.any(String) },
  ]);
  for (const cwd of [join(repository, 'sub'), path]) {
    expect(await memory.list({ ...cli.at, cwd })).toMatchObject([
      { id: 'tabs', name: 'tabs', description: 'Indents with tabs', type: 'user', body: 'Always tabs.' },
    ]);
  }
});

test('a detached worktree has no branch, and a folder outside a repository is an error', async () => {
  const cwd = folderWith();
  await expect(worktrees.list({ cwd })).rejects.toMatchObject({ code: 'command_failed', exitCode: 128 });
  await initRepository(cwd);
  const path = join(folderWith(), 'café bar');
  await git(cwd, 'worktree', 'add', '--detach', path);
  expect(await worktrees.get('café bar', { cwd })).toEqual({
    name: 'café bar',
    path,
    isMain: false,
    isBare: false,
    head: expect.any(String),
  });
});

test('memory follows autoMemoryDirectory', async () => {
  const cwd = folderWith({ '.claude/settings.json': '{ "autoMemoryDirectory": "~/moved/memory" }' });
  const cli = realCli(await scriptedModel(remembering), cwd);
  await cli.run('Remember', '--allowedTools=Write', '--permission-mode=default');
  expect((await memory.get('tabs', cli.at))?.path).toBe(join(process.env.HOME!, 'moved/memory/tabs.md'));
  expect((await memory.get('MEMORY', cli.at))?.body).toContain('tabs.md');
});

describe('plans', () => {
  test.each([
    { plansDirectory: 'docs/plans', isFollowed: true },
    { plansDirectory: '../plans', isFollowed: false },
  ])('with plansDirectory $plansDirectory', async ({ plansDirectory, isFollowed }) => {
    const cwd = folderWith({ '.claude/settings.json': JSON.stringify({ plansDirectory }) });
    const cli = realCli(await scriptedModel(planning), cwd);
    await cli.run('Plan', '--permission-mode=plan');
    const found = await plans.list(cli.at);
    expect(found).toMatchObject([{ title: 'Tidy up', text: expect.stringContaining('1. Sweep') }]);
    expect(dirname(found[0]!.path)).toBe(isFollowed ? join(cwd, plansDirectory) : join(cli.at.configDir, 'plans'));
    expect(await plans.get(found[0]!.id, cli.at)).toEqual(found[0]);
  });
});

test('a session is live while its own process is', async () => {
  const cli = realCli(await scriptedModel(['Hello.']), folderWith());
  const child = cli.start('--name=Held');
  onTestFinished(() => void child.kill('SIGKILL'));
  child.stdin.write(promptLine('Hi'));
  await expect.poll(() => liveSessions.list(cli.at)).toMatchObject([{ pid: child.pid, cwd: cli.at.cwd, name: 'Held' }]);
  const [session] = await liveSessions.list(cli.at);
  expect(await liveSessions.get(session!.sessionId, cli.at)).toMatchObject({ pid: child.pid });

  const copyWith = (changes: object) => ({
    configDir: folderWith({ 'sessions/1.json': JSON.stringify({ ...session, ...changes }) }),
  });
  const copy = copyWith({});
  expect(await liveSessions.list(copy)).toHaveLength(1);
  // Only Linux tells when a process started.
  if (process.platform === 'linux') expect(await liveSessions.list(copyWith({ pid: process.pid }))).toEqual([]);
  expect(await liveSessions.list(copyWith({ pid: 0 }))).toEqual([]);

  child.kill('SIGKILL');
  await child;
  expect([await liveSessions.list(cli.at), await liveSessions.list(copy)]).toEqual([[], []]);
});
