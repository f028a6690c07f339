import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { messageOf, typedText } from '../internal.js';

/** Bytes that are no text are refused, since the model would be paid to read them garbled. */
export function asText(bytes: Buffer, source: string): string {
  const text = typedText(bytes);
  // The replacement character stands for bytes that could not be decoded, unless the file really has one.
  if (text.includes('\uFFFD') && !isUtf8(bytes))
    throw new Error(`${source} is not text in UTF-8 or UTF-16. Save it as UTF-8.`);
  return text;
}

export async function readTextFile(path: string): Promise<string> {
  const bytes = await readFile(path).catch((cause: unknown) => {
    throw new Error(`Cannot read ${path}: ${messageOf(cause)}`, { cause });
  });
  const text = asText(bytes, path);
  // An export that failed leaves such a file, and the run would be paid for without it.
  if (!text.trim()) throw new Error(`${path} is empty.`);
  return text;
}
