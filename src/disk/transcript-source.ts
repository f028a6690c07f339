import { dirname, join } from 'node:path';
import { attempt, statFile } from './files.js';
import { lineBatches } from './json-lines.js';
import type { RawLine } from './raw-line.js';
import { fileName, type SkipOptions } from './reader.js';

type Batches = AsyncIterable<readonly RawLine[]> | Iterable<readonly RawLine[]>;

/** The lines of one transcript, wherever it is kept. Both directions give the same lines, even while it grows. */
export interface TranscriptSource {
  /** What a report of a bad line names. */
  readonly path: string;
  forwards(): Batches;
  backwards(): Batches;
}

/** The transcripts of a session's subagents. */
export interface Subagents {
  /** Each subagent's id by the call that started it, where the CLI has recorded that. */
  readonly idByCall: ReadonlyMap<string, string>;
  open(agentId: string): Promise<TranscriptSource | undefined>;
}

export async function fileSource(path: string): Promise<TranscriptSource> {
  const { size } = await statFile(path);
  return {
    path,
    forwards: () => lineBatches(path, size, 'forwards'),
    backwards: () => lineBatches(path, size, 'backwards'),
  };
}

export const entrySource = (path: string, entries: readonly object[]): TranscriptSource => ({
  path,
  forwards: () => [entries],
  backwards: () => [entries.toReversed()],
});

export async function fileSubagents(transcript: string, options: SkipOptions): Promise<Subagents> {
  // Imported late, since zod is slow to load and the root entry reaches this file.
  const { subagentsOf } = await import('./session-extras.js');
  const runs = await subagentsOf(transcript, options);
  const paths = new Map(runs.map(({ id, path }) => [id, path]));
  return {
    idByCall: new Map(runs.flatMap(({ id, toolUseId }) => (toolUseId ? [[toolUseId, id]] : []))),
    // Older releases put the file beside the session's.
    open: (id) =>
      attempt(paths.get(id) ?? dirname(transcript), options, (path) =>
        fileSource(paths.has(id) ? path : join(path, fileName(`agent-${id}.jsonl`))),
      ),
  };
}
