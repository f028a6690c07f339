import { readFile } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { filesUnder, isMissing } from '../disk/files.js';
import { projectKeyOf } from '../disk/folders.js';
import { splitLines } from '../disk/json-lines.js';
import { readLine } from '../disk/raw-line.js';
import { fileName } from '../disk/reader.js';
import type { SessionKey, SessionStore, SessionStoreEntry } from '../disk/session-store.js';
import { AGENT_METADATA, OWN_SUBKEYS, transcriptSubkeys } from '../disk/stored-transcript.js';
import { isRequestLog } from '../disk/transcript-line.js';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import { restoreOutputs, storeOutputs } from './long-outputs.js';
import { writePrivate } from './write-private.js';

type ConversationKey = Pick<SessionKey, 'projectKey' | 'sessionId'>;

/** The greedy start finds the last `projects` that fits, since the config folder can lie under one too. */
const MIRRORED_PATH = /^(?:.*\/)?projects\/([^/]+)\/([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})(?:\/(.+))?\.jsonl$/is;

/**
 * The key for the `filePath` of a `transcript_mirror` frame. It reads the path alone, which can be another machine's.
 * The CLI moves the transcript of a session that enters a worktree, so `projectKey` can change in mid-conversation.
 */
export function keyOf(filePath: string): SessionKey | undefined {
  const [, projectKey, sessionId, subpath] = MIRRORED_PATH.exec(filePath.replaceAll('\\', '/')) ?? [];
  if (!projectKey || !sessionId) return undefined;
  return { projectKey, sessionId, ...(subpath && { subpath }) };
}

/** The lines of a transcript's file that the CLI mirrors. */
export function transcriptEntries(bytes: Buffer): SessionStoreEntry[] {
  const lines = splitLines(bytes).map((raw) => readLine(raw));
  return lines.filter((line) => line.type !== undefined && !isRequestLog(line)) as SessionStoreEntry[];
}

const bytesOf = (path: string): Promise<Buffer> =>
  readFile(path).catch((error: unknown) => {
    if (isMissing(error)) return Buffer.alloc(0);
    throw error;
  });

/**
 * The entries of `mine` that `theirs` lacks. Bookkeeping entries have no `uuid` and the last of a kind wins, so they
 * count only after the last message that both have: an older one would undo a later title, total or rewind.
 */
function lacking(mine: readonly SessionStoreEntry[], theirs: readonly SessionStoreEntry[]): SessionStoreEntry[] {
  const known = new Set(theirs.map(({ uuid }) => uuid));
  const lastShared = mine.findLastIndex(({ uuid }) => uuid && known.has(uuid));
  const sharedUuid = mine[lastShared]?.uuid;
  const unmatched = theirs
    .slice(theirs.findIndex(({ uuid }) => uuid && uuid === sharedUuid) + 1)
    .filter(({ uuid }) => !uuid);
  return mine.filter((entry, index) => {
    if (entry.uuid) return !known.has(entry.uuid);
    if (index < lastShared) return false;
    const match = unmatched.findIndex((other) => isDeepStrictEqual(other, entry));
    if (match >= 0) unmatched.splice(match, 1);
    return match < 0;
  });
}

/** Stores lines of a transcript, after the long outputs that they name. */
export async function storeLines(
  store: SessionStore,
  key: SessionKey,
  entries: SessionStoreEntry[],
  configDir: () => string,
): Promise<void> {
  await storeOutputs(store, key, entries, configDir);
  await store.append(key, entries);
}

/** Brings one file and its key level with each other, and says whether there is such a transcript. */
async function restoreFile(store: SessionStore, key: SessionKey, stem: string, configDir: string): Promise<boolean> {
  const [loaded, local] = await Promise.all([store.load(key), bytesOf(`${stem}.jsonl`).then(transcriptEntries)]);
  const isMetadata = ({ type }: SessionStoreEntry): boolean => type === AGENT_METADATA;
  const stored = (loaded ?? []).filter((entry) => !isMetadata(entry));
  const onlyLocal = lacking(local, stored);
  const onlyStored = lacking(stored, local);

  // When the conversation went on elsewhere, this machine's lines are a dead branch. At the end of the transcript they
  // would be taken for its latest turn, so they are kept beside it.
  const hasMovedOn = onlyStored.some(({ uuid }) => uuid);
  if (onlyLocal.length > 0) {
    const aside = { ...key, subpath: `${OWN_SUBKEYS}diverged/${key.subpath ?? 'main'}` };
    await storeLines(store, hasMovedOn ? aside : key, onlyLocal, () => configDir);
  }
  if (onlyStored.length > 0) {
    const entries = hasMovedOn ? stored : [...stored, ...onlyLocal];
    await writePrivate(`${stem}.jsonl`, await restoreOutputs(store, key.projectKey, entries, configDir));
  }

  const metadata = loaded?.findLast(isMetadata);
  if (metadata) await writePrivate(`${stem}.meta.json`, `${JSON.stringify({ ...metadata, type: undefined })}\n`);
  else if (key.subpath && local.length > 0) await storeMetadata(store, key, `${stem}.meta.json`);
  return stored.length + local.length > 0;
}

async function storeMetadata(store: SessionStore, key: SessionKey, path: string): Promise<void> {
  const metadata = await readFile(path, 'utf8')
    .then((text) => JSON.parse(text) as object)
    .catch(() => undefined);
  if (metadata) await store.append(key, [{ ...metadata, type: AGENT_METADATA }]);
}

/**
 * Writes a stored conversation, subagents included, where `--resume` finds it. What only the local copy has goes to the
 * store first, be it the whole conversation. It gives false when neither has it. Call it while holding the lock.
 */
export async function restoreTranscript(
  store: SessionStore,
  { projectKey, sessionId }: ConversationKey,
  configDir: string,
): Promise<boolean> {
  const key = { projectKey, sessionId };
  const stem = join(configDir, 'projects', fileName(projectKey), fileName(sessionId));
  try {
    if (!(await restoreFile(store, key, stem, configDir))) return false;
    const local = (await filesUnder(join(stem, 'subagents'), {})).flatMap((path) => keyOf(path)?.subpath ?? []);
    for (const subpath of new Set([...(await transcriptSubkeys(store, key)), ...local])) {
      await restoreFile(store, { ...key, subpath }, join(stem, ...subpath.split('/').map(fileName)), configDir);
    }
    return true;
  } catch (cause) {
    const message = `Cannot restore the conversation ${sessionId} from its store: ${messageOf(cause)}`;
    throw new ClaudeError('storage', message, { cause, sessionId });
  }
}

/** The files that {@link restoreTranscript} has written, by their names under `projects`. The main transcript is first. */
export async function restoredFiles(
  configDir: string,
  cwd: string | undefined,
  id: string,
): Promise<{ name: string; text: string }[]> {
  const projects = resolve(cwd ?? '', configDir, 'projects');
  const stem = join(projects, projectKeyOf(cwd), id);
  const paths = [`${stem}.jsonl`, ...(await filesUnder(join(stem, 'subagents'), {}))];
  const read = async (path: string) => ({
    name: relative(projects, path).replaceAll('\\', '/'),
    text: (await bytesOf(path)).toString(),
  });
  const files = await Promise.all(paths.map(read));
  return files[0]?.text ? files : [];
}
