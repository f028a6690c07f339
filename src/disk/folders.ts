import { existsSync, realpathSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';

const MAX_SLUG_LENGTH = 200;

/** A working folder as the CLI sees it, with links resolved. One that is gone keeps the name that it is given. */
export const realFolder = (cwd = '.'): string => (existsSync(cwd) ? realpathSync.native(cwd) : resolve(cwd));

function slugOf(path: string): string {
  const slug = path.replace(/[^A-Za-z0-9]/g, '-');
  if (slug.length <= MAX_SLUG_LENGTH) return slug;
  const hash = path.split('').reduce((sum, unit) => (sum * 31 + unit.charCodeAt(0)) | 0, 0);
  return `${slug.slice(0, MAX_SLUG_LENGTH)}-${Math.abs(hash).toString(36)}`;
}

/** The name of the folder under `projects/` that holds the sessions run in `cwd`. It cannot be decoded. */
export const projectSlug = (cwd: string): Promise<string> => Promise.resolve(projectKeyOf(cwd));

export function projectKeyOf(cwd = '.'): string {
  const path = realFolder(cwd);
  // On macOS both spellings of an accent name one folder. Elsewhere the CLI takes the name as it is.
  return slugOf(process.platform === 'darwin' ? path.normalize('NFC') : path);
}

/** A test for any slug that a release has given a folder: with its accents spelt either way, and any hash if it is long. */
export function isSlugOf(folder: string): (slug: string) => boolean {
  const unhashed = (slug: string): string => slug.slice(0, MAX_SLUG_LENGTH);
  const slugs = [folder, folder.normalize('NFC'), folder.normalize('NFD')].map((path) => unhashed(slugOf(path)));
  return (slug) => slugs.includes(unhashed(slug));
}

/** A folder and then its parents, as far as the top of its checkout or of the file system. */
export const foldersUpFrom = (folder: string): string[] =>
  existsSync(join(folder, '.git')) || dirname(folder) === folder
    ? [folder]
    : [folder, ...foldersUpFrom(dirname(folder))];

/** The top of the main checkout, which all worktrees of a repository share. Outside a repository it is `folder`. */
export async function repositoryRoot(folder: string): Promise<string> {
  const top = foldersUpFrom(folder).at(-1) ?? folder;
  if (!existsSync(join(top, '.git'))) return folder;
  // In a linked worktree, .git is a file that names <main>/.git/worktrees/<name>.
  const pointer = await readFile(join(top, '.git'), 'utf8').catch(() => '');
  const shared = resolve(top, /^gitdir: (.+)[\\/]worktrees[\\/][^\\/]+$/.exec(pointer.trim())?.[1] ?? '.git');
  return basename(shared) === '.git' ? dirname(shared) : shared;
}
