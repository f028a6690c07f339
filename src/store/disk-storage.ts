import { appendFileSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { concatAll, defer, EMPTY, Observable, of } from 'rxjs';
import { projectKeyOf } from '../disk/folders.js';
import { JOURNAL_SUFFIX } from '../disk/journal-place.js';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import { isTranscriptPath } from '../options/checks.js';
import type { Options } from '../options/options.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import { lockConversation } from './file-lock.js';
import { clears, type JournalEntry } from './journal.js';
import type { Release, Storage } from './storage.js';

/** Loaded on first use, since most runs never read a transcript. */
const reading = (): Promise<typeof import('./disk-reading.js')> => import('./disk-reading.js');

/** The CLI's own transcripts, with a journal beside each that has work left. */
export function diskStorage(options: () => Options): Storage {
  let knownConfigDir: string | undefined;
  const configDir = (): string => (knownConfigDir ??= streamingLaunch(options()).configDir);
  /** A journal stays where it was found, whatever folder takes the conversation up. */
  const journalPaths = new Map<string, string>();

  async function pathOf(idOrPath: string): Promise<string | undefined> {
    if (isTranscriptPath(idOrPath)) return [resolve(options().cwd ?? '', idOrPath)].find(existsSync);
    return (await reading()).findTranscript(configDir(), idOrPath);
  }

  /** It is synchronous, so that a tool call costs no wait, and a SIGKILL right after it loses nothing. */
  function append(id: string, entry: JournalEntry): void {
    const path =
      journalPaths.get(id) ?? join(configDir(), 'projects', projectKeyOf(options().cwd), id + JOURNAL_SUFFIX);
    journalPaths.set(id, path);
    try {
      if (clears(entry)) return rmSync(path, { force: true });
      if (!existsSync(path)) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      // The newline comes first, and so ends a line that a full disk cut short.
      appendFileSync(path, `\n${JSON.stringify(entry)}`, { mode: 0o600 });
    } catch (cause) {
      throw new ClaudeError('storage', `Cannot store the conversation in ${dirname(path)}: ${messageOf(cause)}`, {
        cause,
      });
    }
  }

  return {
    history$: (idOrPath) =>
      defer(async () => {
        const path = await pathOf(idOrPath);
        return path === undefined ? EMPTY : (await reading()).readTranscript(path, { subagents: true });
      }).pipe(concatAll()),
    head$: (idOrPath) =>
      defer(async () => {
        const path = await pathOf(idOrPath);
        return path === undefined ? undefined : (await reading()).headOf(path);
      }),
    latestId$: () => defer(async () => (await reading()).latestId(configDir(), options().cwd ?? '.')),
    lock$: (id) =>
      new Observable<Release>((subscriber) => {
        const waiting = new AbortController();
        lockConversation(configDir(), id, waiting.signal).then(
          (release) => {
            if (subscriber.closed) return release();
            // The system frees it with the process, so nothing need wait for this.
            return subscriber.next(() => of(release()));
          },
          (error: unknown) => subscriber.error(error),
        );
        return () => waiting.abort();
      }),
    journal$: (id) =>
      defer(async () => {
        const { journalPaths: find, readJournal } = await reading();
        const [path] = await find(configDir(), id);
        if (path !== undefined) journalPaths.set(id, path);
        return path === undefined ? [] : readJournal(path);
      }),
    append$: (id, entry) => defer(() => of(append(id, entry))),
    journalIds$: () =>
      defer(async () =>
        (await (await reading()).journalPaths(configDir())).map((path) => basename(path, JOURNAL_SUFFIX)),
      ).pipe(concatAll()),
    mirror$: () => EMPTY,
    hasResults$: (path, ids) => defer(async () => (await reading()).hasToolResults(path, ids)),
    restore$: () => EMPTY,
    setAside$: (id) =>
      defer(async () => {
        const path = await pathOf(id);
        if (path !== undefined) await rename(path, `${path}.empty`);
      }),
  };
}
