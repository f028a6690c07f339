import type { Readable } from 'node:stream';
import split2 from 'split2';
import { ClaudeError } from '../errors/claude-error.js';
import { MAX_LINE_LENGTH, type LineEvent } from './spawn.js';

/** Reports each line of a stream, as soon as it is whole. */
export function readLines(
  stream: Readable,
  observer: { next(event: LineEvent): void; error(error: ClaudeError): void },
): void {
  // Reporting from the mapper spares each line a trip through a stream's buffer.
  const splitter = split2('\n', (line: string) => observer.next({ type: 'line', line }), { decodeStrings: false });
  // split2 searches all that it holds on every chunk, which is quadratic, so it is given whole lines only.
  let held = '';

  stream.setEncoding('utf8').on('data', (chunk: string) => {
    // The forward search is the fast one, and most chunks of a long line have no newline.
    const end = chunk.includes('\n') ? chunk.lastIndexOf('\n') + 1 : 0;
    if (end > 0) splitter.write(held + chunk.slice(0, end));
    held = end > 0 ? chunk.slice(end) : held + chunk;
    if (held.length <= MAX_LINE_LENGTH) return;
    held = '';
    observer.error(new ClaudeError('protocol', `The process wrote a line of over ${MAX_LINE_LENGTH / 2 ** 20} MiB.`));
  });
  stream.on('end', () => {
    if (held) observer.next({ type: 'line', line: held, unterminated: true });
  });
}
