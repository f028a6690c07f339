import { basename, dirname, join, relative } from 'node:path';
import { commandOf, SKILL_FILE, type CommandFile } from './commands.js';
import { filesUnder, pathsIn, readEach } from './files.js';
import { readMarkdown, textField } from './markdown.js';
import type { Reader } from './reader.js';
import { strongestByName, type ScopeOptions } from './scopes.js';

/** A skill with the rest of its folder. */
export interface Skill extends CommandFile {
  /** The other files, relative to the folder. */
  readonly assets: readonly string[];
}

const folderName = (path: string): string => basename(dirname(path));

async function list(options: ScopeOptions = {}): Promise<CommandFile[]> {
  const byFolder = await strongestByName('skills', ['user', 'project'], options, async (folder, scope) => {
    const paths = (await pathsIn(folder, options)).map((skill) => join(skill, SKILL_FILE));
    return readEach(paths, options, async (path) =>
      commandOf(await readMarkdown(path, options), folderName(path), scope),
    );
  });
  // Which skill wins goes by the folder's name. Only then does the front matter rename it, and only to a free name.
  const taken = new Set(byFolder.map(({ name }) => name));
  return byFolder.map((skill) => {
    const name = textField(skill.frontMatter.name);
    if (!name || taken.has(name)) return skill;
    taken.add(name);
    return { ...skill, name };
  });
}

async function get(id: string, options: ScopeOptions = {}): Promise<Skill | undefined> {
  const all = await list(options);
  const skill = all.find(({ path }) => folderName(path) === id) ?? all.find(({ name }) => name === id);
  if (!skill) return undefined;
  const folder = dirname(skill.path);
  const files = (await filesUnder(folder, options)).map((path) => relative(folder, path));
  return { ...skill, assets: files.filter((name) => name !== SKILL_FILE) };
}

/** The skills in `skills/`, by name or by folder. The user's win over the project's. */
export const skills: Reader<CommandFile, ScopeOptions, Skill> = { list, get };
