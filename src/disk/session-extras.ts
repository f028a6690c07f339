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

export async function extrasOf(transcript: string, options: SkipOptions): Promise<SessionExtras> {
  const filesIn = (name: string): Promise<string[]> =>
    filesUnder(join(transcript.replace(/\.jsonl$/, ''), name), options);
  const runs = (await filesIn('subagents')).filter((path) => /^agent-.+\.jsonl$/.test(basename(path)));
  const subagents = await readEach(runs, options, async (path) => ({
    ...(await attempt(path.replace(/jsonl$/, 'meta.json'), options, (file) => readJson(file, meta))),
    id: basename(path, '.jsonl').slice('agent-'.length),
    path,
  }));
  return { subagents, toolResultFiles: await filesIn('tool-results'), workflowFiles: await filesIn('workflows') };
}
