import { homedir } from 'node:os';
import { join } from 'node:path';
import { foldersUpFrom, realFolder } from './folders.js';
import { inConfig, type ProjectOptions } from './reader.js';

/** Whose an agent, skill or command is: the user's, in the config folder, or the project's, in `.claude`. */
export type Scope = 'user' | 'project';

/** What the readers of agents, skills and commands take. */
export interface ScopeOptions extends ProjectOptions {
  /** Look in this scope alone. Default: both, as the CLI does when it loads both. */
  readonly scope?: Scope | undefined;
}

/** The `.claude` folders that a project has, nearest first. The one in the home folder is the user's. */
function projectRoots(cwd: string | undefined): string[] {
  const folders = foldersUpFrom(realFolder(cwd));
  const home = folders.indexOf(realFolder(homedir()));
  return (home < 0 ? folders : folders.slice(0, home)).map((folder) => join(folder, '.claude'));
}

/** Reads the folder of one kind in each scope, strongest first, and keeps the first item of each name. */
export async function strongestByName<Item extends { readonly name: string }>(
  kind: string,
  order: readonly Scope[],
  options: ScopeOptions,
  read: (folder: string, scope: Scope) => Promise<Item[]>,
): Promise<Item[]> {
  const byName = new Map<string, Item>();
  for (const scope of options.scope ? [options.scope] : order) {
    for (const root of scope === 'user' ? [inConfig(options)] : projectRoots(options.cwd)) {
      for (const item of await read(join(root, kind), scope)) if (!byName.has(item.name)) byName.set(item.name, item);
    }
  }
  return [...byName.values()].sort((a, b) => a.name.localeCompare(b.name));
}
