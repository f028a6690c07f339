import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { definedOnly } from '../events/defined-only.js';
import { attempt, newestFirst, pathsIn, readEach } from './files.js';
import { readLine } from './raw-line.js';
import { fileName, inConfig, type DiskOptions, type FileInfo, type Reader } from './reader.js';
import { fileSource } from './transcript-source.js';

/** A folder in which the CLI has run. */
export interface Project {
  /** Its name under `projects/`, which `projectSlug` works out. */
  readonly slug: string;
  /** The folder that holds its transcripts. */
  readonly path: string;
  /** The working folder itself, where a transcript names it. */
  readonly cwd?: string;
  /** How many transcripts it has. */
  readonly sessionCount: number;
  /** When the newest of them last changed, in ISO 8601. */
  readonly modifiedAt?: string;
}

async function firstCwd(transcripts: readonly FileInfo[], options: DiskOptions): Promise<string | undefined> {
  for (const { path } of transcripts) {
    const cwd = await attempt(path, options, async () => {
      for await (const batch of (await fileSource(path)).forwards())
        for (const raw of batch) {
          const { cwd } = readLine(raw);
          if (cwd) return cwd;
        }
    });
    if (cwd) return cwd;
  }
}

async function readProject(path: string, options: DiskOptions): Promise<Project | undefined> {
  if (!(await stat(path)).isDirectory()) return undefined;
  const transcripts = await newestFirst(await pathsIn(path, options, /\.jsonl$/), options);
  const known = definedOnly({ cwd: await firstCwd(transcripts, options), modifiedAt: transcripts[0]?.modifiedAt });
  return { slug: basename(path), path, sessionCount: transcripts.length, ...known };
}

/** The folders in which the CLI has run, by slug. */
export const projects: Reader<Project> = {
  list: async (options = {}) =>
    readEach(await pathsIn(inConfig(options, 'projects'), options), options, (path) => readProject(path, options)),
  get: async (slug, options = {}) =>
    attempt(inConfig(options, 'projects', fileName(slug)), options, (path) => readProject(path, options)),
};
