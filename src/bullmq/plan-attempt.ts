import { randomUUID } from 'node:crypto';
import { lastValueFrom, noop } from 'rxjs';
import { projectKeyOf } from '../disk/folders.js';
import type { SessionStore } from '../disk/index.js';
import { journalKey } from '../disk/journal-place.js';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import { hasTranscript } from '../options/compile.js';
import type { Options } from '../options/options.js';
import { externalStorage } from '../store/external-storage.js';
import { entryBetween, recordOf } from '../store/journal.js';
import type { JournalRecord } from '../turns/persistence.js';
import { hasWork, type Saved } from '../turns/saved.js';
import type { RunProgress } from './run-progress.js';

/** A job that brings down this many workers would bring down the next. */
const MAX_DEATHS = 3;

const crashed = (why: string): ClaudeError =>
  new ClaudeError('crashed', `The run's worker died, and ${why}.`, { retryable: false });

/** Gives the stored work that this worker must take up, or nothing if it must send the prompt. It throws if neither is safe. */
export async function planAttempt(
  store: SessionStore,
  sessionId: string,
  options: Options,
  past: RunProgress,
  signal: AbortSignal,
): Promise<Saved | undefined> {
  if (past.deaths >= MAX_DEATHS) throw crashed(`it was the last of ${MAX_DEATHS} to do so`);
  if (!hasTranscript(options)) {
    if (options.resume) throw invalidOptions('"resume" needs "persistSession".');
    if (past.has('tool')) throw crashed('a tool had started, with no transcript kept. Going on could run it twice');
    return undefined;
  }
  const saved = await unfinishedWork(store, sessionId, options);
  if (saved && past.has('start')) return saved;
  // The state of a run is stored before its first request is admitted.
  if (past.has('admit')) {
    throw new ClaudeError(
      'storage',
      `The run's worker has gone, and the store has nothing of ${sessionId} to go on from.`,
    );
  }
  await checkIds(store, sessionId, options);
  if (saved) await forgetWork(store, sessionId, signal);
  return undefined;
}

async function unfinishedWork(store: SessionStore, id: string, options: Options): Promise<Saved | undefined> {
  const entries = await lastValueFrom(externalStorage(store, () => options).journal$(id));
  const record = recordOf(entries) as JournalRecord | undefined;
  return record && 'setUp' in record && hasWork(record) ? record : undefined;
}

/** The store has the last word, since a worker's own copy of a transcript can be out of date. */
async function checkIds(store: SessionStore, sessionId: string, { resume, forkSession, cwd }: Options): Promise<void> {
  const isStored = async (id: string): Promise<boolean> =>
    (await store.load({ projectKey: projectKeyOf(cwd), sessionId: id.toLowerCase() })) !== null;
  if (resume !== undefined && !(await isStored(resume))) {
    throw invalidOptions(`The fleet has no conversation ${resume} to "resume". It was never stored here, or is gone.`);
  }
  if ((resume === undefined || forkSession) && (await isStored(sessionId))) {
    throw invalidOptions(`The "sessionId" ${sessionId} is in use.`);
  }
}

/** An earlier job left this work between two workers, when its caller went. Nobody will answer its approvals. */
async function forgetWork(store: SessionStore, id: string, signal: AbortSignal): Promise<void> {
  const release = await store.lock?.(journalKey(id), { signal, onLost: noop });
  try {
    await store.append(journalKey(id), [entryBetween({}, undefined, randomUUID)!]);
  } finally {
    await release?.();
  }
}
