// The work that a conversation has left in a `SessionStore`, for an adapter that decides who goes on with it.
import { randomUUID } from 'node:crypto';
import { lastValueFrom, noop } from 'rxjs';
import { journalKey } from '../disk/journal-place.js';
import type { SessionStore } from '../disk/session-store.js';
import { externalStorage } from '../store/external-storage.js';
import { entryBetween } from '../store/journal.js';
import { readRecord$, savedIn } from '../turns/journal-record.js';
import { hasWork } from '../turns/saved.js';

export interface StoredWork {
  /** The ids of its permission requests that are pending, or whose calls are still to come. */
  readonly approvals: readonly string[];
}

export async function storedWork(store: SessionStore, id: string): Promise<StoredWork | undefined> {
  const storage = externalStorage(store, () => ({}));
  const saved = savedIn(await lastValueFrom(readRecord$(storage, id)));
  if (!saved || !hasWork(saved)) return undefined;
  return { approvals: saved.approvals.map(({ request }) => request.id) };
}

/** Drops the turn, the queue and the approvals, once nobody is working on them. The transcript stays. */
export async function forgetWork(store: SessionStore, id: string, signal: AbortSignal): Promise<void> {
  const release = await store.lock?.(journalKey(id), { signal, onLost: noop });
  try {
    await store.append(journalKey(id), [entryBetween({}, undefined, randomUUID)!]);
  } finally {
    await release?.();
  }
}
