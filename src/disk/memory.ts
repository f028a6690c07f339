import { homedir } from 'node:os';
import { basename, isAbsolute, join } from 'node:path';
import { definedOnly } from '../events/defined-only.js';
import { attempt, pathsIn, readEach } from './files.js';
import { projectSlug, realFolder, repositoryRoot } from './folders.js';
import { readMarkdown, textField, type MarkdownFile } from './markdown.js';
import { fileName, inConfig, type ProjectOptions, type Reader } from './reader.js';
import { settings } from './settings.js';

/** Something that the agent remembers about a project. */
export interface Memory extends MarkdownFile {
  /** The file's stem. */
  readonly id: string;
  /** Its name, else its id. */
  readonly name: string;
  /** What it is about. */
  readonly description?: string;
  /** Its kind, such as `user`, `feedback` or `project`. */
  readonly type?: string;
}

async function folderOf(options: ProjectOptions): Promise<string> {
  const moved = (await settings.merged(options)).autoMemoryDirectory?.replace(/^~(?=[\\/])/, homedir);
  if (moved && isAbsolute(moved)) return moved;
  const slug = await projectSlug(await repositoryRoot(realFolder(options.cwd)));
  return inConfig(options, 'projects', slug, 'memory');
}

async function readMemory(path: string, options: ProjectOptions): Promise<Memory> {
  const file = await readMarkdown(path, options);
  const { name, description, metadata } = file.frontMatter;
  const { type } = { ...file.frontMatter, ...(metadata as object) } as { type?: unknown };
  const id = basename(path, '.md');
  return {
    ...file,
    id,
    name: textField(name) ?? id,
    ...definedOnly({ description: textField(description), type: textField(type) }),
  };
}

/** What the agent remembers about the repository around `cwd`. `list` leaves out the index, which is `get('MEMORY')`. */
export const memory: Reader<Memory, ProjectOptions> = {
  async list(options = {}) {
    const paths = await pathsIn(await folderOf(options), options, /^(?!MEMORY\.md$).+\.md$/);
    return readEach(paths, options, (path) => readMemory(path, options));
  },
  get: async (id, options = {}) =>
    attempt(join(await folderOf(options), `${fileName(id)}.md`), options, (path) => readMemory(path, options)),
};
