import { isOneEdit } from '../internal.js';

/** The command that a word was probably meant to be. */
export const nearMiss = (word: string, names: readonly string[]): string | undefined =>
  names.find((name) => name[0] === word[0] && (isOneEdit(word, name) || (word.length >= 4 && name.startsWith(word))));
