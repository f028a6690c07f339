// The CLI opens its sandbox to more than `sandbox` names: to a run's folders, and to the allow rules of its settings.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { realFolder } from '../disk/folders.js';
import { isWithin } from './is-within.js';
import type { Options } from './options.js';
import { deniedPathsIn, sandboxOf } from './sandbox.js';
import { permittedBy, stringsAt } from './settings.js';

const allowedFor = (tool: RegExp, { settings }: Options): string[] =>
  permittedBy(settings).allow.flatMap((rule) => tool.exec(rule)?.[1] ?? []);

/** A link may lead out of a folder, so paths are compared as they really are. */
const realPath = (path: string, { cwd = '', env }: Options): string =>
  realFolder(
    resolve(
      cwd,
      path.replace(/^~(?=[\\/]|$)/, () => env?.HOME ?? homedir()),
    ),
  );

/** The part of a rule's path before any wildcard. In a rule, `//` is the root and `/` the working folder. */
const folderOfRule = (path: string): string => path.replace(/^\/(\/?)/, '$1').replace(/[^/]*[*?[].*/, '');

const foldersOf = (options: Options): string[] =>
  [
    '.',
    ...(options.additionalDirectories ?? []),
    ...permittedBy(options.settings).additionalDirectories,
    ...allowedFor(/^Edit\((.+)\)$/, options).map(folderOfRule),
  ].map((path) => realPath(path, options));

const domainsOf = (options: Options): string[] => allowedFor(/^WebFetch\(domain:(.+)\)$/, options);

/** A folder or a domain that `options` would open to commands, and that the sandbox of `outer` keeps closed. */
export function openedPlace(outer: Options, options: Options): string | undefined {
  const sandbox = sandboxOf(outer);
  if (sandbox?.enabled !== true || options.sealed) return undefined;
  // A client that names no working folder leaves that to each run.
  const client = { ...outer, cwd: outer.cwd ?? options.cwd };
  const real = (path: string): string => realPath(path, client);
  const [held, denied] = [foldersOf(outer), deniedPathsIn(sandbox).map(real)];
  const roots = [...foldersOf(client), ...stringsAt(sandbox.filesystem, 'allowWrite').map(real)];
  // A folder of the run would be readable even where the sandbox denies it.
  const isOpenFolder = (folder: string): boolean =>
    roots.some((root) => isWithin(root, folder) && !denied.some((at) => isWithin(root, at) && isWithin(at, folder)));
  const domains = [...domainsOf(outer), ...stringsAt(sandbox.network, 'allowedDomains')];
  const isOpenDomain = (domain: string): boolean =>
    domains.some((each) => each === domain || (each.startsWith('*') && domain.endsWith(each.slice(1))));
  return (
    foldersOf(options).find((folder) => !held.includes(folder) && !isOpenFolder(folder)) ??
    domainsOf(options).find((domain) => !isOpenDomain(domain))
  );
}
