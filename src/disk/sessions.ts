import { invalidOptions } from '../errors/claude-error.js';
import { attempt, newestFirst, pathsIn, readEach } from './files.js';
import { projectSlug } from './folders.js';
import { inConfig, type DiskOptions, type Reader } from './reader.js';
import { extrasOf, type SessionExtras } from './session-extras.js';
import { summarize, type SessionSummary } from './session-summary.js';
import { findTranscript } from './transcript.js';

/** Which sessions to list, and in what order. */
export interface SessionListOptions extends DiskOptions {
  /** Only those run in this folder. Default: those of every project. */
  readonly cwd?: string | undefined;
  /** `recent`, the default, reads no transcript past the page. `name` goes by title, else id, and reads them all. */
  readonly sort?: 'recent' | 'name' | undefined;
  /** Leave out those with no messages. */
  readonly hideEmpty?: boolean | undefined;
  /** How many to pass over. */
  readonly offset?: number | undefined;
  /** The most to give. */
  readonly limit?: number | undefined;
}

async function list(options: SessionListOptions = {}): Promise<SessionSummary[]> {
  const { cwd, sort = 'recent', hideEmpty, offset = 0, limit = Infinity } = options;
  if (!(offset >= 0 && limit >= 0)) throw invalidOptions('"offset" and "limit" must be numbers, 0 or more.');
  const root = inConfig(options, 'projects');
  const folders =
    cwd === undefined ? await pathsIn(root, options) : [inConfig(options, 'projects', await projectSlug(cwd))];
  const paths = await readEach(folders, options, (folder) => pathsIn(folder, options, /\.jsonl$/));

  const found: SessionSummary[] = [];
  for (const file of await newestFirst(paths.flat(), options)) {
    if (sort === 'recent' && found.length >= offset + limit) break;
    const summary = await attempt(file.path, options, () => summarize(file, options));
    if (summary && (summary.messageCount > 0 || !hideEmpty)) found.push(summary);
  }
  if (sort === 'name') found.sort((a, b) => (a.title ?? a.id).localeCompare(b.title ?? b.id));
  return found.slice(offset, offset + limit);
}

async function get(id: string, options: DiskOptions = {}): Promise<(SessionSummary & SessionExtras) | undefined> {
  const path = await findTranscript(inConfig(options), id);
  const [file] = await newestFirst(path ? [path] : [], options);
  if (!file) return undefined;
  return attempt(file.path, options, async () => ({
    ...(await summarize(file, options)),
    ...(await extrasOf(file.path, options)),
  }));
}

/** The saved sessions, by id. `get` looks in every project. */
export const sessions: Reader<SessionSummary, SessionListOptions, SessionSummary & SessionExtras> = { list, get };
