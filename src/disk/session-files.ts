import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { setImmediate as nextTask } from 'node:timers/promises';
import { pathsIn, readEach, skipped } from './files.js';
import { isSlugOf, projectSlug, repositoryRoot } from './folders.js';
import { inConfig, type DiskOptions, type SkipOptions } from './reader.js';
import type { Summarizer } from './session-summary.js';

/** Not `agent-*`, which older releases put beside the sessions, nor a copy that was set aside as `<id>.<why>.jsonl`. */
const SESSION_FILE = /^(?!agent-)[^.]+\.jsonl$/;

/** How long synchronous reads may keep the event loop from other work. */
const SLICE_MS = 4;

export interface SessionFile {
  readonly path: string;
  readonly sizeBytes: number;
  readonly modifiedMs: number;
}

/** Gives a function to call between synchronous reads. It returns a promise to wait for when other work is due. */
export function pacer(): () => Promise<void> | undefined {
  let dueAt = performance.now() + SLICE_MS;
  const pause = async (): Promise<void> => {
    await nextTask();
    dueAt = performance.now() + SLICE_MS;
  };
  return () => (performance.now() < dueAt ? undefined : pause());
}

/** The transcripts of the sessions in these project folders, the last changed first. */
export async function sessionFiles(folders: readonly string[], options: SkipOptions): Promise<SessionFile[]> {
  const paths = await readEach(folders, options, (folder) => pathsIn(folder, options, SESSION_FILE));
  const files: SessionFile[] = [];
  const pace = pacer();
  for (const path of paths.flat()) {
    const pause = pace();
    if (pause) await pause;
    try {
      const stats = statSync(path);
      if (!stats.isFile()) throw new Error('Not a regular file');
      files.push({ path, sizeBytes: stats.size, modifiedMs: stats.mtimeMs });
    } catch (error) {
      skipped(path, options, error);
    }
  }
  return files.sort((a, b) => b.modifiedMs - a.modifiedMs);
}

/** The worktrees that git has on record for a repository, wherever they lie. */
async function linkedWorktrees(root: string): Promise<string[]> {
  const records = await pathsIn(join(root, '.git', 'worktrees'), {});
  return readEach(records, {}, async (record) =>
    dirname(resolve(record, (await readFile(join(record, 'gitdir'), 'utf8')).trim())),
  );
}

/** The project folders that can hold a session of `cwd`. The CLI moves a transcript when its session enters a worktree. */
export async function projectFoldersOf(cwd: string, options: DiskOptions): Promise<string[]> {
  const root = await repositoryRoot(cwd);
  const places = [cwd, ...(await linkedWorktrees(root))];
  // The CLI's own worktrees are found by name too, since git forgets one that is removed.
  const ownWorktrees = `${await projectSlug(join(root, '.claude', 'worktrees'))}-`;
  const folders = await pathsIn(inConfig(options, 'projects'), options);
  const tests = places.map(isSlugOf);
  return folders.filter((folder) => {
    const name = basename(folder);
    return name.startsWith(ownWorktrees) || tests.some((test) => test(name));
  });
}

/**
 * A test of whether a session belongs to `cwd`. Folders such as `a-b` and `a/b` share a slug, so the transcript decides.
 * One that names a folder of another slug was copied to where it lies, and belongs there.
 */
export function belongsTo(cwd: string): (session: Summarizer, project: string) => boolean {
  const own = cwd.normalize('NFC');
  const isOwnSlug = isSlugOf(cwd);
  const isOwn = (folder: string): boolean => folder === own || relative(folder.normalize('NFC'), own) === '';
  return ({ cwd: startCwd, relocatedCwd, originalCwd }, project) => {
    const named = [startCwd, relocatedCwd, originalCwd].filter((folder) => typeof folder === 'string');
    return named.some(isOwn) || (isOwnSlug(project) && !named.some((folder) => isSlugOf(folder)(project)));
  };
}
