import { closeSync, openSync, readSync } from 'node:fs';
import { messageOf } from '../errors/claude-error.js';
import { statFile } from './files.js';
import { isSilent, readLine, type RawLine } from './raw-line.js';
import type { SkipOptions } from './reader.js';
import { Summarizer } from './session-summary.js';
import type { SessionStoreEntry } from './session-store.js';
import type { TranscriptLine } from './transcript-line.js';
import type { TranscriptSource } from './transcript-source.js';

const NEWLINE = 0x0a;
const HEAD_BYTES = 4 * 1024;
/** The CLI writes a session's title and place again often enough to keep them this near the end. */
const TAIL_BYTES = 64 * 1024;

/** Parts of the names `customTitle`, `aiTitle`, `totalCostUSD`, `relocatedCwd` and `originalCwd`. */
const BOOKKEEPING = /Title"|CostUSD"|Cwd"/;
const MAX_BOOKKEEPING_BYTES = 8 * 1024;

function add(summarizer: Summarizer, raw: RawLine, onBad?: (reason: string) => void): void {
  try {
    summarizer.add(readLine(raw, onBad));
  } catch (error) {
    onBad?.(messageOf(error));
  }
}

/** Sums up every line of a transcript. */
export async function summarizeAll(source: TranscriptSource, options: SkipOptions): Promise<Summarizer> {
  const summarizer = new Summarizer();
  let line = 0;
  const report = (reason: string): void => options.onSkip?.({ path: source.path, line, reason });
  for await (const batch of source.forwards()) {
    for (const raw of batch) {
      line += 1;
      add(summarizer, raw, report);
    }
  }
  return summarizer;
}

/** Reads are synchronous and one at a time, so the usual ones can share their memory. */
const scratch = Buffer.allocUnsafeSlow(TAIL_BYTES);

function bytesAt(file: number, start: number, end: number): Buffer {
  const buffer = end - start <= scratch.length ? scratch : Buffer.allocUnsafe(end - start);
  return buffer.subarray(0, readSync(file, buffer, 0, end - start, start));
}

/** Adds the lines as far as the first prompt, and gives the position after them. */
function addHead(summarizer: Summarizer, file: number, size: number): number {
  let position = 0;
  for (let length = HEAD_BYTES; position < size; length *= 2) {
    const isLast = position + length >= size;
    const bytes = bytesAt(file, position, Math.min(size, position + length));
    let start = 0;
    while (start < bytes.length) {
      const newline = bytes.indexOf(NEWLINE, start);
      if (newline < 0 && !isLast) break;
      const end = newline < 0 ? bytes.length : newline;
      const raw = bytes.subarray(start, end);
      if (!isSilent(raw)) add(summarizer, raw);
      start = end + 1;
      if (summarizer.firstPrompt !== undefined) return position + start;
    }
    if (isLast) break;
    position += start;
  }
  return size;
}

/** The last lines that a summary needs, the latest first: the bookkeeping, and back to the last that names a folder. */
function tailLines(file: number, from: number, size: number): TranscriptLine[] {
  const lines: TranscriptLine[] = [];
  let hasPlace = false;
  let position = size;
  for (let length = TAIL_BYTES; position > from; length *= 2) {
    const start = Math.max(from, position - length);
    const bytes = bytesAt(file, start, position);
    let end = bytes.length;
    while (end > 0 && !(hasPlace && start + end < size - TAIL_BYTES)) {
      const newline = bytes.lastIndexOf(NEWLINE, end - 1);
      if (newline < 0 && start > from) break;
      const isShort = end - newline < MAX_BOOKKEEPING_BYTES;
      if (!hasPlace || (isShort && BOOKKEEPING.test(bytes.toString('latin1', newline + 1, end)))) {
        const line = readLine(bytes.subarray(newline + 1, end));
        lines.push(line);
        hasPlace ||= line.cwd !== undefined;
      }
      end = newline;
    }
    if (hasPlace || start === from) break;
    position = start + end;
  }
  return lines;
}

/**
 * Sums up the two ends of a regular file. It is synchronous: each of these small reads takes a fraction of what a trip
 * through the thread pool does.
 */
export function summarizeEnds(path: string, size: number): Summarizer {
  const summarizer = new Summarizer();
  const file = openSync(path, 'r');
  try {
    const headEnd = addHead(summarizer, file, size);
    for (const line of tailLines(file, headEnd, size).reverse()) add(summarizer, line);
  } finally {
    closeSync(file);
  }
  return summarizer;
}

/** The folder in which a conversation began, and so the one to resume it in, from its file or its stored entries. */
export async function transcriptCwd(from: string | readonly SessionStoreEntry[]): Promise<string | undefined> {
  if (typeof from !== 'string')
    return from.find((entry): entry is typeof entry & { cwd: string } => typeof entry.cwd === 'string')?.cwd;
  return summarizeEnds(from, (await statFile(from)).size).cwd;
}
