import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { open } from '../events/schemas/open.js';
import { attempt, pathsIn, readEach, readJson } from './files.js';
import { readJsonLines } from './json-lines.js';
import { fileName, inConfig, type DiskOptions, type Reader } from './reader.js';

const text = z.string().nullish();
const progress = { state: open<'working' | 'blocked' | 'done' | 'failed' | 'stopped'>(), detail: text };

const jobState = z.object({
  ...progress,
  /** The prompt. */
  intent: text,
  name: text,
  sessionId: text,
  /** The transcript, for `readTranscript`. */
  linkScanPath: text,
  cwd: text,
  createdAt: text,
  updatedAt: text,
  /** When it first ended. */
  firstTerminalAt: text,
  cliVersion: text,
});
const jobStep = z.object({ ...progress, at: z.string(), text });

/** A run that was started with `claude --bg`. Its times are in ISO 8601. */
export interface Job extends z.infer<typeof jobState> {
  /** The short id that the CLI's subcommands take. */
  readonly id: string;
}
/** A change in a job's state. */
export interface JobStep extends z.infer<typeof jobStep> {}
/** A job and how it went. */
export interface JobDetails extends Job {
  /** Its changes of state, oldest first. */
  readonly timeline: readonly JobStep[];
}

const readJob = async (path: string): Promise<Job> => ({
  ...(await readJson(path, jobState)),
  id: basename(dirname(path)),
});

/** The background jobs, newest first. */
export const jobs: Reader<Job, DiskOptions, JobDetails> = {
  async list(options = {}) {
    const paths = (await pathsIn(inConfig(options, 'jobs'), options)).map((folder) => join(folder, 'state.json'));
    const found = await readEach(paths, options, readJob);
    return found.sort((a, b) => (b.createdAt ?? '').localeCompare(a.createdAt ?? ''));
  },
  async get(id, options = {}) {
    const folder = inConfig(options, 'jobs', fileName(id));
    const job = await attempt(join(folder, 'state.json'), options, readJob);
    return job && { ...job, timeline: await readJsonLines(join(folder, 'timeline.jsonl'), jobStep, options) };
  },
};
