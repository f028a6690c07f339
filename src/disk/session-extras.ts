import { basename, join } from 'node:path';
import * as z from 'zod';
import { attempt, filesUnder, readEach, readJson } from './files.js';
import type { SkipOptions } from './reader.js';

const meta = z.object({
  agentType: z.string().optional(),
  description: z.string().optional(),
  /** The tool call that started it. */
  toolUseId: z.string().optional(),
  spawnDepth: z.number().optional(),
});

/** A subagent that a session ran. */
export interface SubagentRun extends z.infer<typeof meta> {
  /** The CLI's id for it. */
  readonly id: string;
  /** Its own transcript, for `readTranscript`. */
  readonly path: string;
}

/** What the CLI keeps beside a transcript. */
export interface SessionExtras {
  /** The subagents that ran. */
  readonly subagents: readonly SubagentRun[];
  /** The paths of the tool outputs that were too long to show to the model. */
  readonly toolResultFiles: readonly string[];
  /** The paths of the workflows' records and scripts. */
  readonly workflowFiles: readonly string[];
}

const filesIn = (transcript: string, name: string, options: SkipOptions): Promise<string[]> =>
  filesUnder(join(transcript.replace(/\.jsonl$/, ''), name), options);

export async function subagentsOf(transcript: string, options: SkipOptions): Promise<SubagentRun[]> {
  const files = await filesIn(transcript, 'subagents', options);
  const runs = files.filter((path) => /^agent-.+\.jsonl$/.test(basename(path)));
  return readEach(runs, options, async (path) => ({
    ...(await attempt(path.replace(/jsonl$/, 'meta.json'), options, (file) => readJson(file, meta))),
    id: basename(path, '.jsonl').slice('agent-'.length),
    path,
  }));
}

export const extrasOf = async (transcript: string, options: SkipOptions): Promise<SessionExtras> => ({
  subagents: await subagentsOf(transcript, options),
  toolResultFiles: await filesIn(transcript, 'tool-results', options),
  workflowFiles: await filesIn(transcript, 'workflows', options),
});
