import { basename, resolve } from 'node:path';
import { ClaudeError } from '../errors/claude-error.js';
import { definedOnly } from '../events/defined-only.js';
import type { Spawn } from '../process/spawn.js';
import { git } from './git.js';
import { listReader, type Reader } from './reader.js';

/** A checkout of a git repository. */
export interface Worktree {
  /** Its folder's name, which is what `--worktree` was given. */
  readonly name: string;
  /** Where it is. */
  readonly path: string;
  /** Whether it is the repository's own checkout. */
  readonly isMain: boolean;
  /** Whether the repository has no checkout of its own. */
  readonly isBare: boolean;
  /** The commit that it is on. */
  readonly head?: string;
  /** Its branch, unless it is detached. */
  readonly branch?: string;
  /** Set when it is locked, to the reason, which can be empty. */
  readonly locked?: string;
  /** Set when git would prune it, to the reason. */
  readonly prunable?: string;
}

/** What the reader of worktrees takes. */
export interface WorktreeOptions {
  /** Any folder in the repository. Default: the host's working folder. */
  readonly cwd?: string | undefined;
  /** What starts git. Default: a process on this machine. */
  readonly spawn?: Spawn | undefined;
  /** How long git may take. Default: 30 seconds. */
  readonly timeoutMs?: number | undefined;
  /** Stops git. */
  readonly signal?: AbortSignal | undefined;
}

function worktreeOf(block: string, index: number): Worktree {
  const field = (name: string): string | undefined =>
    block
      .split('\n')
      .find((line) => line.split(' ', 1)[0] === name)
      ?.slice(name.length + 1);
  const path = field('worktree') ?? '';
  const branch = field('branch')?.replace(/^refs\/heads\//, '');
  const known = definedOnly({ head: field('HEAD'), branch, locked: field('locked'), prunable: field('prunable') });
  return { name: basename(path), path, isMain: index === 0, isBare: field('bare') !== undefined, ...known };
}

async function list({ cwd = '.', spawn, timeoutMs = 30_000, signal }: WorktreeOptions): Promise<Worktree[]> {
  const args = ['-c', 'core.quotePath=false', 'worktree', 'list', '--porcelain'];
  const { stdout, stderr, exitCode, timedOut } = await git(cwd, args, { spawn, timeoutMs, signal });
  if (timedOut) throw new ClaudeError('timeout', `git did not list the worktrees within ${timeoutMs} ms.`);
  if (exitCode !== 0) {
    const message = `git cannot list the worktrees of ${resolve(cwd)}: ${stderr.trim()}`;
    throw new ClaudeError('command_failed', message, { stderr, exitCode });
  }
  return stdout.split('\n\n').filter(Boolean).map(worktreeOf);
}

/** The worktrees of a repository, by name, the main one first. Outside a repository it fails as `command_failed`. */
export const worktrees: Reader<Worktree, WorktreeOptions> = listReader(list, ({ name }) => name);
