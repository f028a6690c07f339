import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import type { ResultWorktree } from '../events/schemas/result.js';
import { statFile } from './files.js';
import { realFolder, repositoryRoot } from './folders.js';
import { git } from './git.js';
import { linesBackwards } from './json-lines.js';
import { liveSessions } from './live-sessions.js';
import { readLine } from './raw-line.js';
import { summarizeEnds } from './summarize.js';
import { holdsWork } from './worktree-work.js';

/** The worktree in which a process is about to work. */
export interface RunWorktree extends ResultWorktree {
  /** What `--worktree` calls it. */
  readonly name: string;
  /** The top of the main checkout. */
  readonly root: string;
  /** Whether neither its folder nor its branch is there yet. No other kind is ever removed. */
  readonly isNew: boolean;
}

/** Where the CLI will put a worktree. One with no name gets it here, so that it is known even if the run never starts. */
export async function planWorktree(cwd: string | undefined, given: string | undefined): Promise<RunWorktree> {
  const name = given ?? `run-${randomUUID().slice(0, 8)}`;
  const folder = name.replaceAll('/', '+');
  const root = await repositoryRoot(realFolder(cwd));
  const path = join(root, '.claude', 'worktrees', folder);
  const branch = `worktree-${folder}`;
  const hasNoBranch = async (): Promise<boolean> =>
    (await git(root, ['show-ref', '--verify', '--quiet', `refs/heads/${branch}`])).exitCode === 1;
  return { name, root, path, branch, isNew: !existsSync(path) && (given === undefined || (await hasNoBranch())) };
}

interface WorktreeState {
  readonly type?: string;
  readonly worktreeSession?: { readonly originalCwd: string; readonly worktreeName: string } | null;
}

/** The worktree that a stored conversation was last in, and the folder from which it went there. */
export async function worktreeOfTranscript(
  path: string,
  isFromStore: boolean,
): Promise<{ name: string; cwd: string } | undefined> {
  // A transcript lies in a folder that is named after where it ran, unless that name is too long. Most need no reading.
  // One from a store is restored under the name of the main checkout, so there its two ends must tell.
  const mayHaveOne = isFromStore
    ? summarizeEnds(path, (await statFile(path)).size).originalCwd !== undefined
    : /-claude-worktrees-|.{200}/.test(basename(dirname(path)));
  if (!mayHaveOne) return undefined;
  for await (const line of linesBackwards(path)) {
    // A store may have changed the order of the fields.
    if (!line.includes('"type":"worktree-state"')) continue;
    const { type, worktreeSession } = readLine(Buffer.from(line)) as WorktreeState;
    if (type !== 'worktree-state') continue;
    return worktreeSession ? { name: worktreeSession.worktreeName, cwd: worktreeSession.originalCwd } : undefined;
  }
  return undefined;
}

/** The folder that a checkout's `.git` file names. */
function gitDirOf(checkout: string): string {
  const pointer = readFileSync(join(checkout, '.git'), 'utf8');
  return resolve(checkout, pointer.replace(/^gitdir: /, '').trim());
}

/** Its folder and the branch that it is on now, if the CLI has made it. */
export function describeWorktree({ path, branch }: RunWorktree): ResultWorktree | undefined {
  try {
    const head = readFileSync(join(gitDirOf(path), 'HEAD'), 'utf8');
    return { path, branch: /^ref: refs\/heads\/(.+)/.exec(head)?.[1] ?? branch };
  } catch {
    return undefined;
  }
}

/** Takes off the CLI's lock once its process is gone, and removes a new worktree and its branch if they hold no work. */
export async function releaseWorktree(worktree: RunWorktree, configDir: string): Promise<void> {
  const { root, path, branch, isNew } = worktree;
  const gitDir = realFolder(gitDirOf(path));
  const commonDir = (await git(root, ['rev-parse', '--git-common-dir'])).stdout.trim();
  if (dirname(gitDir) !== realFolder(resolve(root, commonDir, 'worktrees'))) return;
  const running = await liveSessions.list({ configDir });
  if (running.some(({ cwd }) => `${cwd}${sep}`.startsWith(`${path}${sep}`))) return;

  const lockReason = await readFile(join(gitDir, 'locked'), 'utf8').catch(() => '');
  if (lockReason.startsWith('claude session ')) await git(root, ['worktree', 'unlock', path]);
  if (!isNew || (await holdsWork({ root, path, branch, gitDir }))) return;
  // Without --force git checks once more, and refuses one that somebody else has locked.
  const { exitCode } = await git(root, ['worktree', 'remove', path]);
  if (exitCode === 0) await git(root, ['branch', '--delete', '--force', branch]);
}
