import type { Readable } from 'node:stream';
import type split2 from 'split2';
import { ClaudeError } from '../errors/claude-error.js';
import type { LineEvent } from './spawn.js';

export const MAX_LINE_BYTES = 256 * 2 ** 20;

const NEWLINE = 0x0a;

/** Reports each line of a stream, as soon as it is whole. */
export function readLines(
  stream: Readable,
  split: typeof split2,
  observer: { next(event: LineEvent): void; error(error: ClaudeError): void },
): void {
  // Reporting from the mapper spares each line a trip through a stream's buffer.
  const splitter = split('\n', (line) => void observer.next({ type: 'line', line }));
  // split2 searches all that it holds on every chunk, which is quadratic, so it is given whole lines only.
  let held: Buffer[] = [];
  let heldBytes = 0;

  stream.on('data', (chunk: Buffer) => {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    if (end > 0) {
      const whole = Buffer.concat([...held, chunk.subarray(0, end)]);
      [held, heldBytes] = [[], 0];
      splitter.write(whole);
    }
    if (end === chunk.length) return;
    held.push(chunk.subarray(end));
    heldBytes += chunk.length - end;
    if (heldBytes <= MAX_LINE_BYTES) return;
    [held, heldBytes] = [[], 0];
    observer.error(new ClaudeError('protocol', `The process wrote a line of over ${MAX_LINE_BYTES / 2 ** 20} MiB.`));
  });
  stream.on('end', () => {
    if (heldBytes > 0) observer.next({ type: 'line', line: Buffer.concat(held).toString(), unterminated: true });
  });
}
