import { ClaudeError, type SessionStore } from '../index.js';
import {
  forgetWork,
  hasTranscript,
  invalidOptions,
  projectKeyOf,
  storedWork,
  type Options,
  type StoredWork,
} from '../internal.js';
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
): Promise<StoredWork | undefined> {
  if (past.deaths >= MAX_DEATHS) throw crashed(`it was the last of ${MAX_DEATHS} to do so`);
  if (!hasTranscript(options)) {
    if (options.resume) throw invalidOptions('"resume" needs "persistSession".');
    if (past.has('tool')) throw crashed('a tool had started, with no transcript kept. Going on could run it twice');
    return undefined;
  }
  const saved = await storedWork(store, sessionId);
  if (saved && past.has('start')) return saved;
  // The state of a run is stored before its first request is admitted.
  if (past.has('admit')) {
    throw new ClaudeError(
      'storage',
      `The run's worker has gone, and the store has nothing of ${sessionId} to go on from.`,
    );
  }
  await checkIds(store, sessionId, options);
  // An earlier job left this between two workers, when its caller went. Nobody will answer its approvals.
  if (saved) await forgetWork(store, sessionId, signal);
  return undefined;
}

/** The store has the last word, since a worker's own copy of a transcript can be out of date. */
async function checkIds(store: SessionStore, sessionId: string, { resume, forkSession, cwd }: Options): Promise<void> {
  const isStored = async (id: string): Promise<boolean> =>
    (await store.load({ projectKey: projectKeyOf(cwd), sessionId: id })) !== null;
  if (resume !== undefined && !(await isStored(resume))) {
    throw invalidOptions(`The fleet has no conversation ${resume} to "resume". It was never stored here, or is gone.`);
  }
  if ((resume === undefined || forkSession) && (await isStored(sessionId))) {
    throw invalidOptions(`The "sessionId" ${sessionId} is in use.`);
  }
}
