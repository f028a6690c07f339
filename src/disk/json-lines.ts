import { open, type FileHandle } from 'node:fs/promises';
import type * as z from 'zod';
import { messageOf } from '../errors/claude-error.js';
import { attempt, checked, statFile } from './files.js';
import { parseJson } from './json-text.js';
import type { SkipOptions } from './reader.js';

/** Reads start small, for those who want only one end of a file, and grow. */
const FIRST_CHUNK_BYTES = 32 * 1024;
const MAX_CHUNK_BYTES = 1024 * 1024;
const NEWLINE = 0x0a;

async function chunkAt(file: FileHandle, start: number, end: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(end - start), 0, end - start, start);
  return buffer.subarray(0, bytesRead);
}

/** Cuts bytes at each newline. Lines stay bytes, so that one which is of no use is never decoded. */
export function splitLines(bytes: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  let start = 0;
  for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
    lines.push(bytes.subarray(start, end));
    start = end + 1;
  }
  lines.push(bytes.subarray(start));
  return lines;
}

/**
 * Every line in the first `size` bytes of a file, blank ones too, in batches and from either end.
 * It reads no further than its consumer does.
 */
export async function* lineBatches(
  path: string,
  size: number,
  direction: 'forwards' | 'backwards',
): AsyncGenerator<Buffer[]> {
  const isForwards = direction === 'forwards';
  const joined = (pieces: Buffer[]): Buffer => Buffer.concat(isForwards ? pieces : pieces.reverse());
  const file = await open(path);
  try {
    let unfinished: Buffer[] = [];
    for (let done = 0, next = 0; done < size; done = next) {
      next = Math.min(size, done + Math.min(MAX_CHUNK_BYTES, FIRST_CHUNK_BYTES + done));
      const lines = isForwards
        ? splitLines(await chunkAt(file, done, next))
        : splitLines(await chunkAt(file, size - next, size - done)).reverse();
      const last = lines.pop() as Buffer;
      if (lines[0]) {
        lines[0] = joined([...unfinished, lines[0]]);
        unfinished = [];
        yield lines;
      }
      unfinished.push(last);
    }
    yield [joined(unfinished)];
  } finally {
    await file.close();
  }
}

/** The lines of a file as text, from the last to the first. */
export async function* linesBackwards(path: string): AsyncGenerator<string> {
  for await (const lines of lineBatches(path, (await statFile(path)).size, 'backwards')) {
    for (const line of lines) yield line.toString();
  }
}

/** All the lines that fit the schema; none for a missing file. The others are reported. */
export async function readJsonLines<T>(path: string, schema: z.ZodType<T>, options: SkipOptions): Promise<T[]> {
  const items: T[] = [];
  let line = 0;
  await attempt(path, options, async () => {
    for await (const batch of lineBatches(path, (await statFile(path)).size, 'forwards')) {
      for (const text of batch.map((bytes) => bytes.toString().trim())) {
        line += 1;
        try {
          if (text) items.push(checked(schema, parseJson(text)));
        } catch (error) {
          options.onSkip?.({ path, line, reason: messageOf(error) });
        }
      }
    }
  });
  return items;
}
