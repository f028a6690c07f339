import { execSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { InMemorySessionStore } from '@anthropic-ai/claude-agent-sdk';
import { lastValueFrom, NEVER } from 'rxjs';
import { result } from 'rxclaude';
import { worktrees } from 'rxclaude/disk';
import { expect, test } from 'vitest';
import { holdsWork } from '../../src/disk/worktree-work.js';
import { latch } from '../failure/support.js';
import { folderWith } from '../support/cli.js';
import { bash, realClaude } from '../support/client.js';
import { answerTo, pendingIn, successorOf } from '../turns/support.js';

const sh = (cwd: string, command: string) => execSync(command, { cwd, encoding: 'utf8', stdio: 'pipe' }).trim();

function repository() {
  const cwd = folderWith({ a: 'a', '.gitignore': '.env\nout/\n', '.env': 'SECRET=1', '.worktreeinclude': '.env\n' });
  sh(cwd, 'git init -qb main && git config user.name t && git config user.email t@t && git add . && git commit -qm t');
  return cwd;
}

const branchesIn = (cwd: string) => sh(cwd, 'git branch --format="%(refname:short)"').split('\n');
const linkedIn = async (cwd: string) => (await worktrees.list({ cwd })).slice(1);
const allowAll = { onPermission: () => ({ behavior: 'allow' as const }) };
const withStore = () => ({ sessionStore: new InMemorySessionStore() });

test('an unchanged worktree goes, and is made again for a resume, whose work then stays unlocked', async () => {
  const cwd = repository();
  const script = ['Planned.', bash('echo done > b; git switch -qc feature'), 'Done.', 'Still here.'];
  const { claude, model } = await realClaude(script, { cwd, ...allowAll });
  const path = join(cwd, '.claude/worktrees/a+b');

  const first = await claude.ask('Plan it', { worktree: 'a/b' });
  expect(first.worktree).toEqual({ path, branch: 'worktree-a+b' });
  expect([existsSync(path), await linkedIn(cwd), branchesIn(cwd)]).toEqual([false, [], ['main']]);

  const second = await claude.ask('Do it', { resume: first.sessionId });
  expect(JSON.stringify(model.requests[1])).toContain('Planned.');
  expect(second.worktree).toEqual({ path, branch: 'feature' });
  expect([readFileSync(join(path, 'b'), 'utf8'), existsSync(join(cwd, 'b'))]).toEqual(['done\n', false]);

  expect((await claude.ask('And?', { resume: first.sessionId })).worktree).toEqual(second.worktree);
  expect((await linkedIn(cwd)).map(({ locked }) => locked)).toEqual([undefined]);
});

test.for([false, true])(
  'a session whose worktree went with its idle process goes on in one of the same name (store: %s)',
  async (hasStore) => {
    const cwd = repository();
    const options = { cwd, ...allowAll, ...(hasStore && withStore()) };
    const { claude } = await realClaude(['One.', bash('touch b'), 'Two.'], options);
    const session = claude.session({ worktree: true, idleMs: 0 });

    const { worktree } = await answerTo(session, 'One');
    await expect.poll(() => branchesIn(cwd)).toEqual(['main']);
    const second = await answerTo(session, 'Two');

    expect(second.worktree).toEqual(worktree);
    expect(existsSync(join(worktree!.path, 'b'))).toBe(true);
  },
);

test.for([
  ['a resume from a store', 'true', withStore(), {}],
  ['a resume from a store', 'touch w', withStore(), {}],
  ['a fork', 'true', {}, { forkSession: true }],
  ['a fork', 'touch w', {}, { forkSession: true }],
  ['a fork', 'touch w; git add w; git commit -qm w', {}, { forkSession: true }],
  ['a fork from a store', 'touch w', withStore(), { forkSession: true }],
  ['a resume with `worktree: true`', 'true', {}, { worktree: true }],
  ['a resume with `worktree: true`', 'touch w', {}, { worktree: true }],
] as const)('%s works in the worktree where the conversation ran `%s`', async ([, command, common, later]) => {
  const cwd = repository();
  const { claude } = await realClaude([bash(command), 'One.', bash('touch b'), 'Two.'], {
    cwd,
    ...allowAll,
    ...common,
  });
  const { sessionId, worktree } = await claude.ask('One', { worktree: true });

  const second = await claude.ask('Two', { resume: sessionId, ...later });

  expect(second.worktree).toEqual(worktree);
  const written = [join(cwd, 'b'), join(worktree!.path, 'b'), join(worktree!.path, 'w')];
  expect(written.map((path) => existsSync(path))).toEqual([false, true, command !== 'true']);
});

test('a long conversation from a store goes back to its worktree', async () => {
  const script = ['x'.repeat(200_000), 'Two.'];
  const { claude } = await realClaude(script, { cwd: repository(), ...withStore() });
  const { sessionId, worktree } = await claude.ask('y'.repeat(100_000), { worktree: true });

  const second = await claude.ask('Two', { resume: sessionId });

  expect([second.worktree, worktree]).toEqual([worktree, expect.anything()]);
});

test('`worktree: true` gives a new one to a fork, and to a conversation that had none', async () => {
  const { claude } = await realClaude(() => 'Done.', { cwd: repository() });
  const { sessionId: resume } = await claude.ask('One');

  const moved = await claude.ask('Two', { resume, worktree: true });
  const fork = await claude.ask('Three', { resume, worktree: true, forkSession: true });

  expect([moved.worktree, fork.worktree]).not.toContain(undefined);
  expect(fork.worktree).not.toEqual(moved.worktree);
});

test('a turn that was drained to a store goes on in its worktree on a host with no transcript', async () => {
  const cwd = repository();
  const { claude } = await realClaude([bash('touch b'), bash('touch b'), 'Done.'], { cwd, ...withStore() });
  const session = claude.session({ worktree: true });
  session.submit('Work');
  await pendingIn(session);
  await claude.drain();
  const next = successorOf(claude, { env: { ...claude.defaults().env, CLAUDE_CONFIG_DIR: folderWith() } });

  const { worktree } = await lastValueFrom(next.resume(session.id, allowAll).pipe(result()));

  expect(existsSync(join(cwd, 'b'))).toBe(false);
  expect(existsSync(join(worktree!.path, 'b'))).toBe(true);
});

test('a worktree stays while another run is in it, and one that was there before a run stays after it', async () => {
  const cwd = repository();
  const secondAsked = latch();
  const { claude, model } = await realClaude(
    (request) => {
      if (!JSON.stringify(request).includes('Linger')) return secondAsked.opened.then(() => 'Done.');
      secondAsked.open();
      return NEVER;
    },
    { cwd },
  );
  const first = claude.ask('Work', { worktree: 'shared' });
  await expect.poll(() => model.requests.length).toBe(1);
  const second = claude.ask('Linger', { worktree: 'shared' }).catch(() => {});

  await first;
  expect(await linkedIn(cwd)).toHaveLength(1);
  await Promise.all([claude.close(), second]);

  expect((await linkedIn(cwd)).map(({ name, locked }) => [name, locked])).toEqual([['shared', undefined]]);
});

test('a run that is stopped leaves no worktree', async () => {
  const cwd = repository();
  const { claude, model } = await realClaude(() => NEVER, { cwd });
  const asking = claude.ask('Work', { worktree: true }).catch(({ code }) => code);
  await expect.poll(() => model.requests.length).toBe(1);

  await claude.close();

  expect([await linkedIn(cwd), branchesIn(cwd), await asking]).toEqual([[], ['main'], 'aborted']);
});

test.for([
  ['true', false],
  ['cp ../.env .env', false],
  ['(cd .. && echo b > a && git stash -q)', false],
  ['echo b > a', true],
  ['rm a', true],
  ['touch new && git config status.showUntrackedFiles no', true],
  ['echo SECRET=2 > .env', true],
  ['mkdir out && touch out/report', true],
  ['git commit -q --allow-empty -m work', true],
  ['git commit -q --allow-empty -m work && git reset -q --hard HEAD~', true],
  ['git switch -qc other', true],
  ['echo b > a && git stash -q', true],
  ['git update-index --assume-unchanged a && echo b > a', true],
  ['rm ../.git/worktrees/wt/CLAUDE_BASE', true],
] as const)('after `%s`, that a worktree holds work is %s', async ([command, expected]) => {
  const root = repository();
  sh(root, 'git worktree add -qb worktree-wt wt && git rev-parse HEAD > .git/worktrees/wt/CLAUDE_BASE');
  const path = join(root, 'wt');

  sh(path, command);

  expect(await holdsWork({ root, path, branch: 'worktree-wt', gitDir: join(root, '.git/worktrees/wt') })).toBe(
    expected,
  );
});
