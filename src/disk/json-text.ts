import { messageOf } from '../errors/claude-error.js';

/** UTF-8 as text, without a byte order mark. */
export const decodeText = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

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
