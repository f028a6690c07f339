import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import split2 from 'split2';
import type * as z from 'zod';
import { messageOf } from '../errors/claude-error.js';
import { attempt, checked, statFile } from './files.js';
import { parseJson } from './json-text.js';
import type { SkipOptions } from './reader.js';

const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

/** Streams a file of JSON lines through `read`. A line is skipped and reported when it is not JSON or `read` throws. */
export async function* jsonLines<T>(
  path: string,
  options: SkipOptions,
  read: (value: unknown, line: number) => T | undefined,
): AsyncGenerator<T> {
  await statFile(path);
  // A failure reaches the loop below, so the callback has nothing to do.
  const lines = pipeline(createReadStream(path, { highWaterMark: CHUNK_BYTES }), split2(), () => {});
  let line = 0;
  for await (const raw of lines as AsyncIterable<string>) {
    line += 1;
    const text = raw.trim();
    let item: T | undefined;
    try {
      if (text) item = read(parseJson(text), line);
    } catch (error) {
      options.onSkip?.({ path, line, reason: messageOf(error) });
    }
    if (item !== undefined) yield item;
  }
}

/** Every line of a file, blank ones too, from the last to the first. It reads no further than its consumer does. */
export async function* linesBackwards(path: string): AsyncGenerator<string> {
  let { size: position } = await statFile(path);
  const file = await open(path);
  try {
    let pieces: Buffer[] = [];
    while (position > 0) {
      let chunk = Buffer.alloc(Math.min(position, CHUNK_BYTES));
      position -= chunk.length;
      await file.read(chunk, 0, chunk.length, position);
      for (let at = chunk.lastIndexOf(NEWLINE); at >= 0; at = chunk.lastIndexOf(NEWLINE)) {
        yield Buffer.concat([chunk.subarray(at + 1), ...pieces]).toString();
        pieces = [];
        chunk = chunk.subarray(0, at);
      }
      pieces.unshift(chunk);
    }
    yield Buffer.concat(pieces).toString();
  } finally {
    await file.close();
  }
}

/** All the lines that fit the schema; none for a missing file. */
export async function readJsonLines<T>(path: string, schema: z.ZodType<T>, options: SkipOptions): Promise<T[]> {
  const items: T[] = [];
  await attempt(path, options, async () => {
    for await (const item of jsonLines(path, options, (value) => checked(schema, value))) items.push(item);
  });
  return items;
}
