import type { Readable } from 'node:stream';
import { ClaudeError } from '../errors/claude-error.js';
import type { LineEvent } from './spawn.js';

/** In characters, and half of what a string can hold. */
export const MAX_LINE_LENGTH = 256 * 2 ** 20;

/** Reports each line of a stream, as soon as it is whole. */
export function readLines(
  stream: Readable,
  observer: { next(event: LineEvent): void; error(error: ClaudeError): void },
): void {
  // readline would also split at a carriage return, and has no limit on a line.
  let held = '';

  stream.setEncoding('utf8').on('data', (chunk: string) => {
    // Only the new chunk is searched, so a long line costs no more than its length.
    const lines = chunk.split('\n');
    lines[0] = held + lines[0];
    held = lines.pop() ?? '';
    for (const line of lines) observer.next({ type: 'line', line });
    if (held.length <= MAX_LINE_LENGTH) return;
    held = '';
    observer.error(new ClaudeError('protocol', `The process wrote a line of over ${MAX_LINE_LENGTH / 2 ** 20} MiB.`));
  });
  stream.on('end', () => {
    if (held) observer.next({ type: 'line', line: held, unterminated: true });
  });
}
