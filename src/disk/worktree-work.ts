import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { git } from './git.js';

/** A worktree that the CLI made. */
export interface Checkout {
  /** The top of the main checkout. */
  readonly root: string;
  readonly path: string;
  /** The branch that it was made with. */
  readonly branch: string;
  /** Git's own folder for it, in the main checkout's. */
  readonly gitDir: string;
}

const GIT_MS = 60_000;

/** The records that a git command prints about a worktree. It rejects if git fails. */
async function records({ path, gitDir }: Checkout, args: readonly string[]): Promise<string[]> {
  // Named outright, since the run could have pointed the worktree's .git file at a config that runs commands.
  const where = [`--git-dir=${gitDir}`, `--work-tree=${path}`, '--no-optional-locks'];
  const { stdout, stderr, exitCode } = await git(path, [...where, ...args], { timeoutMs: GIT_MS });
  if (exitCode !== 0) throw new Error(stderr);
  return stdout.split('\0').filter(Boolean);
}

/** The CLI copies the ignored files that .worktreeinclude names. A copy that is still the same is of no value. */
async function isCopy({ root, path }: Checkout, file: string): Promise<boolean> {
  try {
    return (await readFile(join(path, file))).equals(await readFile(join(root, file)));
  } catch {
    return false;
  }
}

async function hasChanges(checkout: Checkout): Promise<boolean> {
  const status = ['status', '--porcelain', '-z', '--untracked-files=normal', '--ignored=matching'];
  for (const entry of await records(checkout, status)) {
    if (!entry.startsWith('!! ') || !(await isCopy(checkout, entry.slice(3)))) return true;
  }
  return false;
}

/** Git does not look at a file that is marked assume-unchanged or skip-worktree. */
async function hasUncheckedFiles(checkout: Checkout): Promise<boolean> {
  const files = await records(checkout, ['ls-files', '-v', '-z']);
  return files.some((entry) => !entry.startsWith('H ') && existsSync(join(checkout.path, entry.slice(2))));
}

/** The reflogs count too, since a commit that was reset away can be found only there. */
async function hasMoved(checkout: Checkout): Promise<boolean> {
  const { gitDir, branch } = checkout;
  const base = (await readFile(join(gitDir, 'CLAUDE_BASE'), 'utf8')).trim();
  const head = (await readFile(join(gitDir, 'HEAD'), 'utf8')).trim();
  const log = ['log', '-z', '--format=%H', '--no-show-signature'];
  const now = await records(checkout, [...log, '--max-count=1', 'HEAD', '--']);
  const earlier = await records(checkout, [...log, '--walk-reflogs', 'HEAD', `refs/heads/${branch}`, '--']);
  return head !== `ref: refs/heads/${branch}` || [...now, ...earlier].some((commit) => commit !== base);
}

async function hasStash(checkout: Checkout): Promise<boolean> {
  const subjects = await records(checkout, ['stash', 'list', '-z', '--format=%gs']);
  return subjects.some((subject) => subject.includes(` ${checkout.branch}:`));
}

/** Whether removing a worktree and its branch could lose anything. When git cannot tell, it could. */
export async function holdsWork(checkout: Checkout): Promise<boolean> {
  try {
    for (const check of [hasChanges, hasMoved, hasStash, hasUncheckedFiles]) if (await check(checkout)) return true;
    return false;
  } catch {
    return true;
  }
}
