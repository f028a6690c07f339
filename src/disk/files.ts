import type { Stats } from 'node:fs';
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import type * as z from 'zod';
import { messageOf } from '../errors/claude-error.js';
import { decodeText, parseJson } from './json-text.js';
import type { FileInfo, SkipOptions } from './reader.js';

/** Transcripts are streamed. Every other file is read whole, and is far smaller than this. */
const MAX_FILE_BYTES = 16 * 1024 * 1024;

export const isMissing = (error: unknown): boolean =>
  ['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '');

/** The rule of every reader: what is missing is absent, and what cannot be read is reported and then absent. */
export function skipped(path: string, options: SkipOptions, error: unknown): undefined {
  if (!isMissing(error)) options.onSkip?.({ path, reason: messageOf(error) });
}

export async function attempt<T>(
  path: string,
  options: SkipOptions,
  read: (path: string) => Promise<T>,
): Promise<T | undefined> {
  try {
    return await read(path);
  } catch (error) {
    return skipped(path, options, error);
  }
}

/** Attempts the paths one at a time, so that a folder of any size needs one file handle. */
export async function readEach<T>(
  paths: readonly string[],
  options: SkipOptions,
  read: (path: string) => Promise<T | undefined>,
): Promise<T[]> {
  const items: T[] = [];
  for (const path of paths) {
    const item = await attempt(path, options, read);
    if (item !== undefined) items.push(item);
  }
  return items;
}

/** Those of the paths that are files, the last changed first. */
export async function newestFirst(paths: readonly string[], options: SkipOptions): Promise<FileInfo[]> {
  const files = await readEach(paths, options, async (path) => {
    const { size, mtime } = await statFile(path);
    return { path, sizeBytes: size, modifiedAt: mtime.toISOString() };
  });
  return files.sort((a, b) => b.modifiedAt.localeCompare(a.modifiedAt));
}

/** The paths in a folder whose names match, sorted. */
export async function pathsIn(folder: string, options: SkipOptions, pattern = /^/): Promise<string[]> {
  const names = (await attempt(folder, options, () => readdir(folder))) ?? [];
  const prefix = join(folder, sep);
  return names
    .filter((name) => pattern.test(name))
    .sort()
    .map((name) => prefix + name);
}

/** The files at any depth below a folder. It follows links, and enters each folder once. */
export async function filesUnder(folder: string, options: SkipOptions, seen = new Set<string>()): Promise<string[]> {
  const real = await attempt(folder, options, (path) => realpath(path));
  if (real === undefined || seen.has(real)) return [];
  seen.add(real);
  const found = await readEach(await pathsIn(folder, options), options, async (path) =>
    (await stat(path)).isDirectory() ? filesUnder(path, options, seen) : [path],
  );
  return found.flat();
}

/** The stats of a regular file. A named pipe in its place would block its reader for ever. */
export async function statFile(path: string): Promise<Stats> {
  const stats = await stat(path);
  if (!stats.isFile()) throw new Error('Not a regular file');
  return stats;
}

export async function readBytes(path: string): Promise<Buffer> {
  if ((await statFile(path)).size > MAX_FILE_BYTES) throw new Error('Larger than 16 MiB');
  return readFile(path);
}

/** Gives back the very value once it fits the schema, so that unknown fields survive. */
export function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  const issue = schema.safeParse(value).error?.issues[0];
  if (issue) throw new Error(issue.path.length > 0 ? `"${issue.path.join('.')}": ${issue.message}` : issue.message);
  return value as T;
}

export const readJson = async <T>(path: string, schema: z.ZodType<T>): Promise<T> =>
  checked(schema, parseJson(decodeText(await readBytes(path))));
