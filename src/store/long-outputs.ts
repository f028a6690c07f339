// The CLI puts a long tool output in a file beside the transcript, and tells the model its path.
import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { SessionKey, SessionStore, SessionStoreEntry } from '../disk/session-store.js';
import { OWN_SUBKEYS } from '../disk/stored-transcript.js';
import { writePrivate } from './write-private.js';

/** How a result names such a file, in JSON. A tool can print the same words, so the path before `projects` is never used. */
const SAVED_TO =
  /(saved to:? )(?:\/|[A-Z]:)(?:[^"\\]|\\\\){0,1000}?projects[/\\]+([\w-]+)[/\\]+([\da-f-]{36})[/\\]+tool-results[/\\]+([\w-]+\.\w+)/g;

/** A file can have 64 MB, which is more than many a store takes in one entry. */
const PIECE = /.{1,65536}/gsu;

interface Piece extends SessionStoreEntry {
  readonly type: 'rxclaude-output';
  readonly version: 1;
  readonly index: number;
  readonly encoding: 'utf8' | 'base64';
  readonly data: string;
}

/** Where a file is on this machine, and in the store. A fork names the files of its source. */
function placeOf([, , folder = '', sessionId = '', name = '']: string[], projectKey: string, configDir: string) {
  const key: SessionKey = { projectKey, sessionId, subpath: `${OWN_SUBKEYS}tool-results/${name}` };
  return { key, path: join(configDir, 'projects', folder, sessionId, 'tool-results', name) };
}

/** The model can repeat a path, but its thinking is signed, and must go back to the API as it came. */
const mayNameFiles = ({ type }: SessionStoreEntry): boolean => type !== 'assistant';

function filesNamedIn(
  entries: readonly SessionStoreEntry[],
  projectKey: string,
  configDir: () => string,
): Map<string, SessionKey> {
  const json = JSON.stringify(entries.filter(mayNameFiles));
  const places = [...json.matchAll(SAVED_TO)].map((match) => placeOf(match, projectKey, configDir()));
  return new Map(places.map(({ path, key }) => [path, key]));
}

/** Stores the files that these lines of a conversation name, if they are its own and on this machine. */
export async function storeOutputs(
  store: SessionStore,
  { projectKey, sessionId }: SessionKey,
  entries: readonly SessionStoreEntry[],
  configDir: () => string,
): Promise<void> {
  for (const [path, key] of filesNamedIn(entries, projectKey, configDir)) {
    if (key.sessionId !== sessionId || !existsSync(path)) continue;
    const bytes = await readFile(path);
    const encoding = isUtf8(bytes) && !bytes.includes(0) ? 'utf8' : 'base64';
    const pieces = (bytes.toString(encoding).match(PIECE) ?? ['']).map((data, index): Piece => ({
      type: 'rxclaude-output',
      version: 1,
      uuid: randomUUID(),
      index,
      encoding,
      data,
    }));
    await store.append(key, pieces);
  }
}

/** Writes the stored files that a transcript names, and gives its text with the paths that they have here. */
export async function restoreOutputs(
  store: SessionStore,
  projectKey: string,
  entries: readonly SessionStoreEntry[],
  configDir: string,
): Promise<string> {
  for (const [path, key] of filesNamedIn(entries, projectKey, () => configDir)) {
    const pieces = (existsSync(path) ? null : await store.load(key)) as Piece[] | null;
    if (pieces?.[0]?.version !== 1) continue;
    // An append that was tried again repeats its pieces.
    const parts: string[] = [];
    for (const { index, data } of pieces) parts[index] = data;
    await writePrivate(path, Buffer.from(parts.join(''), pieces[0].encoding));
  }
  const moved = (...match: string[]): string => {
    const [named = '', words = ''] = match;
    const { path } = placeOf(match, projectKey, configDir);
    return existsSync(path) ? words + JSON.stringify(path).slice(1, -1) : named;
  };
  const lineOf = (entry: SessionStoreEntry): string =>
    mayNameFiles(entry) ? JSON.stringify(entry).replace(SAVED_TO, moved) : JSON.stringify(entry);
  return entries.map((entry) => `${lineOf(entry)}\n`).join('');
}
