import {
  catchError,
  concatAll,
  defer,
  lastValueFrom,
  map,
  Observable,
  of,
  retry,
  switchMap,
  throwError,
  timeout,
} from 'rxjs';
import { projectKeyOf } from '../disk/folders.js';
import { journalKey } from '../disk/journal-place.js';
import type { SessionKey, SessionStore } from '../disk/session-store.js';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';
import { isTranscriptPath } from '../options/checks.js';
import type { Options } from '../options/options.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import { diskStorage } from './disk-storage.js';
import { clears, type JournalEntry } from './journal.js';
import { isMessage, type Line, type Release, type Storage, type TranscriptHead } from './storage.js';

const STORE_MS = 30_000;
const TRIES = { count: 2, delay: 100 };

const failed = (task: string, cause: unknown): ClaudeError =>
  cause instanceof ClaudeError && cause.code === 'storage'
    ? cause
    : new ClaudeError('storage', `The session store could not ${task}: ${messageOf(cause)}`, { cause });

/** Calls the store. An entry has a `uuid` wherever a repeat would matter, so a call that fails is tried again. */
function call$<T>(task: string, call: () => Promise<T>): Observable<T> {
  return defer(async () => call()).pipe(
    retry(TRIES),
    timeout({ first: STORE_MS, with: () => throwError(() => new Error(`it took over ${STORE_MS / 1000} s`)) }),
    catchError((cause: unknown) => throwError(() => failed(task, cause))),
  );
}

function lock$(store: SessionStore, key: { projectKey: string; sessionId: string }): Observable<Release> {
  return new Observable((subscriber) => {
    const waiting = new AbortController();
    const onLost = (cause: unknown): void => subscriber.error(failed('keep its lock on the conversation', cause));
    Promise.resolve()
      .then(() => store.lock!(key, { signal: waiting.signal, onLost }))
      .then((release) => {
        const release$ = answerOf(release).pipe(timeout({ first: STORE_MS }));
        return subscriber.closed
          ? lastValueFrom(release$, { defaultValue: undefined })
          : subscriber.next(() => release$);
      })
      .catch((cause: unknown) => subscriber.closed || subscriber.error(failed('lock the conversation', cause)));
    return () => waiting.abort();
  });
}

/** A `SessionStore`. The CLI still works on a transcript of its own, whose lines it mirrors. */
export function externalStorage(store: SessionStore, options: () => Options): Storage {
  const disk = diskStorage(options);
  const keyOf = (sessionId: string) => ({ projectKey: projectKeyOf(options().cwd), sessionId });
  const configDir = (): string => streamingLaunch(options()).configDir;
  /** The calls whose results the store has, until a gate has asked about them. */
  const storedResults = new Set<unknown>();

  const restore$ = (id: string): Observable<boolean> =>
    call$('restore the conversation', async () => {
      const { restoreTranscript } = await import('./mirror.js');
      return restoreTranscript(store, keyOf(id), configDir());
    });

  /** The last message that was stored from here, since the store was last read. */
  let written: { readonly id: string; readonly lastUuid: string | undefined } | undefined;

  function head$(id: string): Observable<TranscriptHead | undefined> {
    if (isTranscriptPath(id)) return disk.head$(id);
    return call$('load the conversation', () => {
      written = undefined;
      return store.load(keyOf(id));
    }).pipe(
      switchMap((entries) => {
        if (entries?.length) return of({ lastUuid: entries.findLast(isMessage)?.uuid });
        return disk.head$(id).pipe(map((head) => head && { ...head, isOnlyLocal: true }));
      }),
    );
  }

  function list$(projectKey: string): Observable<{ sessionId: string; mtime: number }[]> {
    if (!store.listSessions) throw invalidOptions('This needs a "sessionStore" that has listSessions.');
    return call$('list its conversations', () => store.listSessions!(projectKey));
  }

  return {
    history$: (id) =>
      defer(async () => {
        const { readTranscript } = await import('./disk-reading.js');
        const isStored =
          !isTranscriptPath(id) && (await lastValueFrom(call$('load the conversation', () => store.load(keyOf(id)))));
        // One that began before there was a store moves there on its next turn.
        return isStored
          ? readTranscript({ sessionStore: store, ...keyOf(id) }, { subagents: true })
          : disk.history$(id);
      }).pipe(concatAll()),
    head$,
    ownHead$: (id) => defer(() => (written?.id === id ? of({ lastUuid: written.lastUuid }) : head$(id))),
    latestId$: () =>
      defer(() => list$(keyOf('').projectKey)).pipe(
        map((all) => all.toSorted((a, b) => b.mtime - a.mtime)[0]?.sessionId),
      ),
    // Under the journal's key, which does not depend on the folder that a conversation is taken up in.
    lock$: (id) => (store.lock ? lock$(store, journalKey(id)) : disk.lock$(id)),
    journal$: (id) =>
      call$('load the state of the conversation', () => store.load(journalKey(id))).pipe(
        map((entries) => (entries ?? []) as JournalEntry[]),
      ),
    append$: (id, entry) =>
      call$('save the state of the conversation', () =>
        clears(entry) && store.delete
          ? store.delete(journalKey(id))
          : store.append(journalKey(id), [JSON.parse(JSON.stringify(entry)) as JournalEntry]),
      ),
    journalIds$: () =>
      defer(() => list$(journalKey('').projectKey)).pipe(switchMap((all) => all.map(({ sessionId }) => sessionId))),
    mirror$: (id, { filePath, entries }) =>
      call$('save the conversation', async () => {
        const mirror = await import('./mirror.js');
        const key: SessionKey = mirror.keyOf(filePath) ?? keyOf(id);
        await mirror.storeLines(store, { ...key, projectKey: keyOf(id).projectKey }, entries, configDir);
        const last = key.subpath ? undefined : (entries as Line[]).findLast(isMessage);
        if (last) written = { id: key.sessionId, lastUuid: last.uuid };
        const blocks = entries.flatMap(({ message }) => (message as { content?: unknown } | undefined)?.content ?? []);
        for (const block of blocks) storedResults.add((block as { tool_use_id?: string }).tool_use_id);
      }),
    hasResults$: (_, ids) =>
      defer(() => {
        const hasAll = ids.every((id) => storedResults.has(id));
        if (hasAll) for (const id of ids) storedResults.delete(id);
        return of(hasAll);
      }),
    restore$: (id) => (isTranscriptPath(id) ? of(false) : restore$(id)),
    setAside$: (id) =>
      disk
        .setAside$(id)
        .pipe(switchMap(() => call$('remove an empty conversation', async () => store.delete?.(keyOf(id))))),
  };
}
