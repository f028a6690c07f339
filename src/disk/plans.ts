import { basename, join, relative, resolve, sep } from 'node:path';
import { attempt, newestFirst, pathsIn, readBytes } from './files.js';
import { realFolder } from './folders.js';
import { fileName, inConfig, type FileInfo, type ProjectOptions, type Reader } from './reader.js';
import { settings } from './settings.js';
import { typedText } from './typed-text.js';

/** A plan that the agent wrote in plan mode. */
export interface Plan extends FileInfo {
  /** The file's stem. */
  readonly id: string;
  /** Its first heading, else its id. */
  readonly title: string;
  /** All its Markdown. */
  readonly text: string;
}

async function folderOf(options: ProjectOptions): Promise<string> {
  const cwd = realFolder(options.cwd);
  const { plansDirectory } = await settings.merged(options);
  const moved = plansDirectory && resolve(cwd, plansDirectory);
  // The CLI ignores a folder outside the project.
  return moved && relative(cwd, moved).split(sep)[0] !== '..' ? moved : inConfig(options, 'plans');
}

async function readPlans(paths: readonly string[], options: ProjectOptions): Promise<Plan[]> {
  const found: Plan[] = [];
  for (const file of await newestFirst(paths, options)) {
    const bytes = await attempt(file.path, options, readBytes);
    if (!bytes) continue;
    const text = typedText(bytes);
    const id = basename(file.path, '.md');
    found.push({ ...file, id, title: /^#+[ \t]+(\S.*)/m.exec(text)?.[1]?.trim() ?? id, text });
  }
  return found;
}

/** The plans, newest first. */
export const plans: Reader<Plan, ProjectOptions> = {
  list: async (options = {}) => readPlans(await pathsIn(await folderOf(options), options, /\.md$/), options),
  get: async (id, options = {}) => (await readPlans([join(await folderOf(options), `${fileName(id)}.md`)], options))[0],
};
