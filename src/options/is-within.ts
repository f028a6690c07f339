import { isAbsolute, relative, sep } from 'node:path';

/** Whether a path is this folder, or lies in it. */
export function isWithin(folder: string, path: string): boolean {
  const rest = relative(folder, path);
  return rest.split(sep)[0] !== '..' && !isAbsolute(rest);
}
