import { attempt, statFile } from './files.js';
import { inConfig, type DiskOptions } from './reader.js';
import { removeSession, renameSession, type SessionEditOptions } from './session-edits.js';
import { extrasOf, type SessionExtras } from './session-extras.js';
import { listSessions, summaryOf, type SessionListOptions } from './session-list.js';
import type { SessionStore } from './session-store.js';
import type { SessionInfo, SessionSummary, SessionTotals } from './session-summary.js';
import { summarizeAll } from './summarize.js';
import { fileSource } from './transcript-source.js';
import { findTranscript } from './transcript.js';

/** The saved sessions, by id. */
export interface Sessions {
  /** The sessions on disk, each read whole for its totals. */
  list(
    options: SessionListOptions & { readonly totals: true; readonly sessionStore?: undefined },
  ): Promise<(SessionSummary & SessionTotals)[]>;
  /** The sessions on disk. Only the two ends of each transcript are read. */
  list(options?: SessionListOptions & { readonly sessionStore?: undefined }): Promise<SessionSummary[]>;
  /** The sessions of one folder in a store. */
  list(
    options: SessionListOptions & { readonly sessionStore?: SessionStore | undefined },
  ): Promise<(SessionInfo & Partial<SessionTotals>)[]>;
  /** The session with this id in any project on disk, or `undefined`. It reads the whole transcript. */
  get(id: string, options?: DiskOptions): Promise<(SessionSummary & SessionTotals & SessionExtras) | undefined>;
  /** Gives a session a title, which the CLI shows too. An unknown id is an `invalid_options` error. */
  rename(id: string, title: string, options?: SessionEditOptions): Promise<void>;
  /** Deletes a session and what is kept beside it, and says whether there was one. It refuses one that a CLI has open. */
  remove(id: string, options?: SessionEditOptions): Promise<boolean>;
}

const get: Sessions['get'] = async (id, options = {}) => {
  const found = await findTranscript(inConfig(options), id);
  if (!found) return undefined;
  return attempt(found, options, async (path) => {
    const { size, mtimeMs } = await statFile(path);
    const summarizer = await summarizeAll(await fileSource(path), options);
    const summary = summaryOf({ path, sizeBytes: size, modifiedMs: mtimeMs }, summarizer);
    return { ...summary, ...summarizer.totals, ...(await extrasOf(path, options)) };
  });
};

/** The saved sessions, by id. */
export const sessions: Sessions = {
  list: listSessions as Sessions['list'],
  get,
  rename: renameSession,
  remove: removeSession,
};
