import { map, type Observable } from 'rxjs';
import type { StoredSetUp } from '../options/stored-set-up.js';
import { recordOf } from '../store/journal.js';
import type { Storage } from '../store/storage.js';
import type { Saved } from './saved.js';

type SavedRecord = Saved & { readonly setUp: StoredSetUp };

/** What a journal holds: the state of a conversation, or after `/clear` the id under which it went on. */
export type JournalRecord = SavedRecord | { readonly clearedTo: string };

export const readRecord$ = (storage: Storage, id: string): Observable<JournalRecord | undefined> =>
  storage.journal$(id).pipe(map((entries) => recordOf(entries) as JournalRecord | undefined));

export const savedIn = (record: JournalRecord | undefined): SavedRecord | undefined =>
  record && 'setUp' in record ? record : undefined;
