import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { definedOnly } from '../events/defined-only.js';
import { attempt, pathsIn, readEach, skipped } from './files.js';
import { fileName, inConfig, type DiskOptions, type Reader } from './reader.js';
import { sessionFiles, type SessionFile } from './session-files.js';
import { summarizeEnds } from './summarize.js';

/** A folder in which the CLI has run. */
export interface Project {
  /** Its name under `projects/`, which `projectSlug` works out. */
  readonly slug: string;
  /** The folder that holds its transcripts. */
  readonly path: string;
  /** The working folder itself, where a transcript names it. */
  readonly cwd?: string;
  /** How many sessions it has. */
  readonly sessionCount: number;
  /** When the newest of them last changed, in ISO 8601. */
  readonly modifiedAt?: string;
}

function firstCwd(transcripts: readonly SessionFile[], options: DiskOptions): string | undefined {
  for (const { path, sizeBytes } of transcripts) {
    try {
      const { cwd, relocatedCwd = cwd } = summarizeEnds(path, sizeBytes);
      if (relocatedCwd) return relocatedCwd;
    } catch (error) {
      skipped(path, options, error);
    }
  }
}

async function readProject(path: string, options: DiskOptions): Promise<Project | undefined> {
  if (!(await stat(path)).isDirectory()) return undefined;
  const transcripts = await sessionFiles([path], options);
  const modifiedAt = transcripts[0] && new Date(transcripts[0].modifiedMs).toISOString();
  const known = definedOnly({ cwd: firstCwd(transcripts, options), modifiedAt });
  return { slug: basename(path), path, sessionCount: transcripts.length, ...known };
}

/** The folders in which the CLI has run, by slug. */
export const projects: Reader<Project> = {
  list: async (options = {}) =>
    readEach(await pathsIn(inConfig(options, 'projects'), options), options, (path) => readProject(path, options)),
  get: async (slug, options = {}) =>
    attempt(inConfig(options, 'projects', fileName(slug)), options, (path) => readProject(path, options)),
};
