// The part of the storage on disk that reads. It is a module of its own, so that a new conversation does not load it.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isMissing, pathsIn } from '../disk/files.js';
import { JOURNAL_SUFFIX } from '../disk/journal-place.js';
import { linesBackwards } from '../disk/json-lines.js';
import { listSessions } from '../disk/session-list.js';
import { transcriptCwd } from '../disk/summarize.js';
import { tryParseJson } from '../events/try-parse-json.js';
import type { JournalEntry } from './journal.js';
import { isMessage, type Line, type TranscriptHead } from './storage.js';

export { findTranscript, hasToolResults, readTranscript } from '../disk/transcript.js';

export async function headOf(path: string): Promise<TranscriptHead> {
  for await (const text of linesBackwards(path)) {
    const line = /"type":"(user|assistant)"/.test(text) ? (tryParseJson(text) as Line | undefined) : undefined;
    if (isMessage(line)) return { lastUuid: line?.uuid, cwd: await transcriptCwd(path) };
  }
  return { lastUuid: undefined };
}

export async function latestId(configDir: string, cwd: string): Promise<string | undefined> {
  return (await listSessions({ configDir, cwd, limit: 1 }))[0]?.id;
}

/** The journals of all projects, or that of one conversation. */
export async function journalPaths(configDir: string, id?: string): Promise<string[]> {
  const projects = await pathsIn(join(configDir, 'projects'), {});
  if (id !== undefined) return projects.map((project) => join(project, id + JOURNAL_SUFFIX)).filter(existsSync);
  const files = await Promise.all(projects.map((project) => pathsIn(project, {})));
  return files.flat().filter((path) => path.endsWith(JOURNAL_SUFFIX));
}

export async function readJournal(path: string): Promise<JournalEntry[]> {
  const text = await readFile(path, 'utf8').catch((error: unknown) => {
    if (isMissing(error)) return '';
    throw error;
  });
  // A crash can have cut a line short.
  return text.split('\n').flatMap((line) => (tryParseJson(line) as JournalEntry | undefined) ?? []);
}
