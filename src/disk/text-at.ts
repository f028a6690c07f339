import { readFileSync } from 'node:fs';

/** The text of a small file, in which names can be looked for whatever its encoding. One that cannot be read has none. */
export function textAt(path: string): string {
  try {
    return readFileSync(path, 'utf8').replaceAll('\0', '');
  } catch {
    return '';
  }
}
