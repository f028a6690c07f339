import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { addAbortSignal } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Invocation } from './invocation.js';
import { note } from './terminal.js';
import { asText, readTextFile } from './text-file.js';

const PATIENCE_MS = 3000;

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
  return asText(await buffer(addAbortSignal(signal, process.stdin)), 'Stdin');
}

/** The operands, then each `--file`, then what is piped in. It is empty when there is none of them. */
export async function readMessage(invocation: Invocation): Promise<string> {
  const { words, flags } = invocation;
  const files = await Promise.all((flags.file ?? []).map(readTextFile));
  return [words.join(' '), ...files, await readStdin(invocation)].filter((part) => part.trim()).join('\n\n');
}
