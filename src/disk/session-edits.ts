import { constants } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import { pathsIn, readEach } from './files.js';
import { projectSlug } from './folders.js';
import { journalKey } from './journal-place.js';
import { liveSessions } from './live-sessions.js';
import { fileName, inConfig, type DiskOptions } from './reader.js';
import type { SessionKey, SessionStore, SessionStoreEntry } from './session-store.js';
import { fromStore } from './stored-transcript.js';
import { findTranscript } from './transcript.js';

/** Where to find the session that is renamed or removed. */
export interface SessionEditOptions extends DiskOptions {
  /** The store that keeps it. Default: the config folder. */
  readonly sessionStore?: SessionStore | undefined;
  /** With a store, the folder that it was run in. Default: the host's working folder. */
  readonly cwd?: string | undefined;
}

/** The folders in the config folder that have an entry for each session, under its id. */
const PER_SESSION = ['file-history', 'session-env', 'tasks'];

const keyOf = async (sessionId: string, { cwd = '.' }: SessionEditOptions): Promise<SessionKey> => ({
  projectKey: await projectSlug(cwd),
  sessionId: fileName(sessionId),
});

const isStored = async (store: SessionStore, key: SessionKey): Promise<boolean> =>
  Boolean(await fromStore(`load ${key.sessionId}`, () => store.load(key)));

const diskError = (verb: string, sessionId: string, cause: unknown): ClaudeError =>
  new ClaudeError('storage', `Cannot ${verb} the session ${sessionId}: ${messageOf(cause)}`, { cause, sessionId });

/** One write at the end, which is safe beside a CLI that appends too. */
async function appendEntry(path: string, entry: SessionStoreEntry): Promise<void> {
  const file = await open(path, constants.O_RDWR | constants.O_APPEND);
  try {
    const { size } = await file.stat();
    const { buffer: last } = await file.read(Buffer.from('\n'), 0, 1, Math.max(0, size - 1));
    // A crash can have left half a line.
    await file.appendFile(`${last.toString() === '\n' ? '' : '\n'}${JSON.stringify(entry)}\n`);
  } finally {
    await file.close();
  }
}

export async function renameSession(sessionId: string, title: string, options: SessionEditOptions = {}): Promise<void> {
  if (typeof title !== 'string' || !title.trim()) throw invalidOptions('The title must be text that is not blank.');
  const entry = { type: 'custom-title', customTitle: title.trim(), sessionId };
  const { sessionStore: store } = options;
  if (store) {
    const key = await keyOf(sessionId, options);
    if (!(await isStored(store, key))) throw invalidOptions(`The store has no session ${sessionId} for this "cwd".`);
    return fromStore(`rename ${sessionId}`, () => store.append(key, [entry]));
  }
  const path = await findTranscript(inConfig(options), sessionId);
  if (!path) throw invalidOptions(`There is no session ${sessionId} in ${inConfig(options)}.`);
  await appendEntry(path, entry).catch((cause: unknown) => {
    throw diskError('rename', sessionId, cause);
  });
}

async function removeStored(store: SessionStore, key: SessionKey): Promise<boolean> {
  if (!store.delete) throw invalidOptions('This "sessionStore" has no "delete" method.');
  const wasStored = await isStored(store, key);
  await fromStore(`remove ${key.sessionId}`, async () => {
    await store.delete?.(key);
    await store.delete?.(journalKey(key.sessionId));
  });
  return wasStored;
}

/** Removes every copy. The files named `<id>.*` go last, so that a removal that fails can be tried again. */
async function removeFiles(sessionId: string, options: DiskOptions): Promise<boolean> {
  const projects = await pathsIn(inConfig(options, 'projects'), options);
  const all = await readEach(projects, options, (project) => pathsIn(project, options));
  const files = all.flat().filter((path) => basename(path).startsWith(`${sessionId}.`));
  if (files.length === 0) return false;
  const folders = [
    ...PER_SESSION.map((name) => inConfig(options, name, sessionId)),
    ...files.map((path) => join(dirname(path), sessionId)),
  ];
  for (const path of [...folders, ...files]) await rm(path, { recursive: true, force: true });
  return true;
}

export async function removeSession(sessionId: string, options: SessionEditOptions = {}): Promise<boolean> {
  const live = await liveSessions.get(fileName(sessionId), options);
  // Its process would write the file again, with the end of the conversation and no start.
  if (live) throw invalidOptions(`The session ${sessionId} is open in process ${live.pid}. Close it first.`);
  const { sessionStore: store } = options;
  const wasStored = store ? await removeStored(store, await keyOf(sessionId, options)) : false;
  // With a store too, since a resume would put this machine's copy back into it.
  const wasOnDisk = await removeFiles(sessionId, options).catch((cause: unknown) => {
    throw diskError('remove', sessionId, cause);
  });
  return wasStored || wasOnDisk;
}
