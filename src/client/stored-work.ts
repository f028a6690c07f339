// The work that a conversation has left in a `SessionStore`, for an adapter that decides who goes on with it.
import { randomUUID } from 'node:crypto';
import { lastValueFrom, noop } from 'rxjs';
import { journalKey } from '../disk/journal-place.js';
import type { SessionStore } from '../disk/session-store.js';
import { externalStorage } from '../store/external-storage.js';
import { entryBetween, recordOf } from '../store/journal.js';
import type { JournalRecord } from '../turns/persistence.js';
import { hasWork } from '../turns/saved.js';

export interface StoredWork {
  /** The ids of its permission requests that are pending, or whose calls are still to come. */
  readonly approvals: readonly string[];
}

export async function storedWork(store: SessionStore, id: string): Promise<StoredWork | undefined> {
  const entries = await lastValueFrom(externalStorage(store, () => ({})).journal$(id));
  const record = recordOf(entries) as JournalRecord | undefined;
  if (!record || !('setUp' in record) || !hasWork(record)) return undefined;
  return { approvals: record.approvals.map(({ request }) => request.id) };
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
