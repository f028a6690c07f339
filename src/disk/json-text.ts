import { messageOf } from '../errors/claude-error.js';

/** A file's text. Like the CLI, it takes UTF-16LE, which Windows PowerShell saves, where the byte order mark says so. */
export const decodeText = (bytes: Uint8Array, options?: { readonly fatal: boolean }): string =>
  new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8', options).decode(bytes);

/** `JSON.parse`, with an error that quotes none of the text, which can hold secrets. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const where = / at position \d+/.exec(messageOf(error))?.[0] ?? '';
    // eslint-disable-next-line preserve-caught-error -- The cause is what quotes the text.
    throw new Error(`Not valid JSON${where}. Look for a comment, a stray comma or a missing end`);
  }
}
