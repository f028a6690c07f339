import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { addAbortSignal } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Invocation } from './invocation.js';
import { note } from './terminal.js';

const PATIENCE_MS = 3000;

/** Windows PowerShell saves UTF-16. */
function decode(bytes: Buffer, source: string): string {
  try {
    return new TextDecoder(bytes[0] === 0xff ? 'utf-16le' : 'utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(`${source} is not text in UTF-8 or UTF-16.`, { cause });
  }
}

/** A shell's pipe is awaited however slow it is. A parent program gives a socket, and often forgets to close it. */
async function isForgotten(): Promise<boolean> {
  if (!fstatSync(0).isSocket()) return false;
  return once(process.stdin, 'readable', { signal: AbortSignal.timeout(PATIENCE_MS) }).then(
    () => false,
    () => true,
  );
}

async function readStdin({ words, flags, signal }: Invocation): Promise<string> {
  if (process.stdin.isTTY || flags.interactive) return '';
  if ((words.length > 0 || flags.file || flags.dryRun) && (await isForgotten())) {
    process.stdin.destroy();
    if (!flags.quiet && !flags.dryRun) note('Nothing came on stdin, so the message goes without it.');
    return '';
  }
  return decode(await buffer(addAbortSignal(signal, process.stdin)), 'Stdin');
}

/** The operands, then each `--file`, then what is piped in. It is empty when there is none of them. */
export async function readMessage(invocation: Invocation): Promise<string> {
  const { words, flags } = invocation;
  const files = await Promise.all((flags.file ?? []).map(async (path) => decode(await readFile(path), path)));
  return [words.join(' '), ...files, await readStdin(invocation)].filter((part) => part.trim()).join('\n\n');
}
