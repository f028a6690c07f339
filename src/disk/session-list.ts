import { basename, dirname } from 'node:path';
import { invalidOptions } from '../errors/claude-error.js';
import { pathsIn, skipped } from './files.js';
import { projectSlug, realFolder } from './folders.js';
import { inConfig, type DiskOptions } from './reader.js';
import { belongsTo, pacer, projectFoldersOf, sessionFiles, type SessionFile } from './session-files.js';
import type { SessionStore } from './session-store.js';
import type { SessionInfo, SessionSummary, SessionTotals, Summarizer } from './session-summary.js';
import { fromStore } from './stored-transcript.js';
import { summarizeAll, summarizeEnds } from './summarize.js';
import { entrySource, fileSource } from './transcript-source.js';

/** Which sessions to list, and in what order. */
export interface SessionListOptions extends DiskOptions {
  /** Only those run in this folder. Default: those of every project, or with a store, the host's working folder. */
  readonly cwd?: string | undefined;
  /** `recent`, the default, reads no transcript past the page. `name` goes by title, else id, and looks at them all. */
  readonly sort?: 'recent' | 'name' | undefined;
  /** Leave out those with no messages. */
  readonly hideEmpty?: boolean | undefined;
  /** How many to pass over. */
  readonly offset?: number | undefined;
  /** The most to give. */
  readonly limit?: number | undefined;
  /** Add `messageCount` and `usage`, for which each transcript is read whole. */
  readonly totals?: boolean | undefined;
}

interface Found<Session> {
  readonly session: Session;
  readonly summarizer: Summarizer;
}

/** How many conversations are loaded from a store at one time. */
const STORE_LOADS = 8;

export const summaryOf = ({ path, sizeBytes, modifiedMs }: SessionFile, { info }: Summarizer): SessionSummary => ({
  id: basename(path, '.jsonl'),
  project: basename(dirname(path)),
  path,
  sizeBytes,
  modifiedAt: new Date(modifiedMs).toISOString(),
  ...info,
});

async function* onDisk(cwd: string | undefined, options: SessionListOptions): AsyncGenerator<Found<SessionSummary>> {
  const folders = await (cwd ? projectFoldersOf(cwd, options) : pathsIn(inConfig(options, 'projects'), options));
  const files = await sessionFiles(folders, options);
  const pace = pacer();
  for (const file of files) {
    await pace();
    try {
      const summarizer = options.totals
        ? await summarizeAll(await fileSource(file.path), options)
        : summarizeEnds(file.path, file.sizeBytes);
      yield { session: summaryOf(file, summarizer), summarizer };
    } catch (error) {
      skipped(file.path, options, error);
    }
  }
}

async function* inStore(store: SessionStore, cwd: string, options: DiskOptions): AsyncGenerator<Found<SessionInfo>> {
  if (!store.listSessions) throw invalidOptions('This "sessionStore" has no "listSessions" method.');
  const project = await projectSlug(cwd);
  const listed = await fromStore('list the sessions', async () => (await store.listSessions?.(project)) ?? []);
  const load = async ({ sessionId: id, mtime }: (typeof listed)[number]): Promise<Found<SessionInfo> | []> => {
    const entries = await fromStore(`load ${id}`, () => store.load({ projectKey: project, sessionId: id }));
    if (!entries) return [];
    const summarizer = await summarizeAll(entrySource(id, entries), options);
    return { session: { id, project, modifiedAt: new Date(mtime).toISOString(), ...summarizer.info }, summarizer };
  };
  const newest = listed.toSorted((a, b) => b.mtime - a.mtime);
  for (let start = 0; start < newest.length; start += STORE_LOADS) {
    yield* (await Promise.all(newest.slice(start, start + STORE_LOADS).map(load))).flat();
  }
}

export async function listSessions(
  options: SessionListOptions & { readonly sessionStore?: SessionStore | undefined } = {},
): Promise<(SessionInfo & Partial<SessionTotals>)[]> {
  const { sessionStore, sort = 'recent', hideEmpty, offset = 0, limit = Infinity } = options;
  if (!(offset >= 0 && limit >= 0)) throw invalidOptions('"offset" and "limit" must be numbers, 0 or more.');
  const cwd = sessionStore || options.cwd !== undefined ? realFolder(options.cwd) : undefined;
  const belongs = cwd === undefined ? () => true : belongsTo(cwd);

  const found: SessionInfo[] = [];
  const candidates = sessionStore && cwd ? inStore(sessionStore, cwd, options) : onDisk(cwd, options);
  for await (const { session, summarizer } of candidates) {
    if (summarizer.isSubagent || (hideEmpty && summarizer.isEmpty) || !belongs(summarizer, session.project)) continue;
    found.push(options.totals ? { ...session, ...summarizer.totals } : session);
    if (sort === 'recent' && found.length >= offset + limit) break;
  }
  if (sort === 'name') found.sort((a, b) => (a.title ?? a.id).localeCompare(b.title ?? b.id));
  return found.slice(offset, offset + limit);
}
