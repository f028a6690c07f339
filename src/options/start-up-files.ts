// The CLI reads its folder and the user's files as it starts, and they can change while a spare waits for its run.
import { existsSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Options } from './options.js';

/** What the model is shown of the config folder. */
const CONTEXT = ['CLAUDE.md', 'rules', 'skills', 'commands', 'agents', 'output-styles'];

export const loadsProject = ({ settingSources = [] }: Options): boolean =>
  settingSources.some((source) => source !== 'user');

const isInRepository = (folder: string): boolean =>
  existsSync(join(folder, '.git')) || (dirname(folder) !== folder && isInRepository(dirname(folder)));

/**
 * A text that stays the same for as long as all that a process read at its start does. There is none where that is
 * more than a glance can cover, as with the state of a repository. Such a spare waits to be claimed, and reads it then.
 */
export function stampOf(options: Options, cwd: string, configDir: string): string | undefined {
  // A sealed run reads none of it, and what a `spawn` reads may be on another machine.
  if (options.sealed || options.spawn) return '';
  if (loadsProject(options) || isInRepository(cwd) || CONTEXT.some((name) => existsSync(join(configDir, name))))
    return undefined;
  const folder = statSync(cwd, { throwIfNoEntry: false });
  return [folder?.ino, folder?.birthtimeMs].join();
}
