import { join } from 'node:path';
import { concatAll, defer, type Observable } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { isMissing, newestFirst, pathsIn } from './files.js';
import { linesBackwards } from './json-lines.js';
import { readLine } from './raw-line.js';
import { fileName, type SkipOptions } from './reader.js';
import type { SessionStore, SessionStoreEntry } from './session-store.js';
import { fromStore, storedSubagents } from './stored-transcript.js';
import { eventBatches } from './transcript-events.js';
import { blocksOf } from './transcript-line.js';
import { entrySource, fileSource, fileSubagents } from './transcript-source.js';

/** How to read a transcript. */
export interface TranscriptOptions extends SkipOptions {
  /** Also emit the frames of the session's subagents, each with its `parent_tool_use_id`. */
  readonly subagents?: boolean | undefined;
}

/** A conversation in a store. */
export interface StoredTranscript {
  /** The store that has it. */
  readonly sessionStore: SessionStore;
  /** The slug of its project. */
  readonly projectKey: string;
  /** Its id. */
  readonly sessionId: string;
}

/** The path of a session's transcript, in whichever project it lies; the newest if there are several. */
export async function findTranscript(configDir: string, sessionId: string): Promise<string | undefined> {
  const name = `${fileName(sessionId)}.jsonl`;
  const paths = (await pathsIn(join(configDir, 'projects'), {})).map((project) => join(project, name));
  return (await newestFirst(paths, {}))[0]?.path;
}

async function* batchesInFile(path: string, options: TranscriptOptions): AsyncGenerator<ClaudeEvent[]> {
  try {
    const subagents = options.subagents ? await fileSubagents(path, options) : undefined;
    yield* eventBatches(await fileSource(path), subagents, options);
  } catch (cause) {
    throw new ClaudeError('invalid_options', `Cannot read the transcript ${path}: ${messageOf(cause)}`, { cause });
  }
}

async function* batchesInStore(stored: StoredTranscript, options: TranscriptOptions): AsyncGenerator<ClaudeEvent[]> {
  const { sessionStore, projectKey, sessionId } = stored;
  const key = { projectKey, sessionId };
  const entries = await fromStore(`load ${sessionId}`, () => sessionStore.load(key));
  if (!entries) return;
  const subagents = options.subagents
    ? await fromStore(`load the subagents of ${sessionId}`, () => storedSubagents(sessionStore, key))
    : undefined;
  yield* eventBatches(entrySource(sessionId, entries), subagents, options);
}

/**
 * A transcript as events, so that `toConversation`, `toolCalls`, `textDeltas` and `cumulativeCost` apply to it.
 *
 * Cold: each subscription streams the file, or loads from the store. It emits `prompt`, `assistant`, `user` (tool
 * results), `cost`, `system/compact_boundary`, `system/task_started` and `system/task_notification` events,
 * `permission_settled` for an input that a hook changed, `conversation_reset` after a `/clear` that began it, and last
 * of all the title, as `system/session_title_changed`. Messages that a rewind left behind are left out, and their cost
 * is kept.
 * A bad line is skipped and reported. A file that cannot be read is an `invalid_options` error, a store that
 * fails is a `storage` error, and a conversation that a store does not have has no events.
 *
 * @example
 * readTranscript(session.path).pipe(toolCalls()).subscribe(console.log);
 */
export const readTranscript = (
  from: string | StoredTranscript,
  options: TranscriptOptions = {},
): Observable<ClaudeEvent> =>
  defer(() =>
    typeof from === 'object' && from && 'sessionStore' in from
      ? batchesInStore(from, options)
      : batchesInFile(from, options),
  ).pipe(concatAll());

/** What {@link readTranscript} emits for a main transcript whose entries are already loaded. */
export const eventsOfEntries = (entries: readonly SessionStoreEntry[]): Observable<ClaudeEvent> =>
  defer(() => eventBatches(entrySource('', entries), undefined, {})).pipe(concatAll());

/** The calls asked about are recent. This many blocks of other replies in a row mean that they are not written yet. */
const LOOK_BACK_BLOCKS = 100;

/** Whether the transcript holds the result of each of these recent tool calls. It reads only the end of the file. */
export async function hasToolResults(path: string, toolUseIds: readonly string[]): Promise<boolean> {
  const missing = new Set<string | undefined>(toolUseIds);
  let otherBlocks = 0;
  try {
    for await (const text of linesBackwards(path)) {
      if (toolUseIds.some((id) => text.includes(id))) {
        otherBlocks = 0;
        for (const block of blocksOf(readLine(Buffer.from(text)))) {
          // A result comes after its call, so there is no use in looking further back.
          if (block.type === 'tool_use' && missing.has(block.id)) return false;
          if (block.type === 'tool_result') missing.delete(block.tool_use_id);
        }
      } else if (text.includes('"type":"assistant"')) otherBlocks += 1;
      if (missing.size === 0 || otherBlocks > LOOK_BACK_BLOCKS) break;
    }
  } catch (error) {
    if (isMissing(error)) return false;
    throw error;
  }
  return missing.size === 0;
}
