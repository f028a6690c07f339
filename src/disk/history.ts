import * as z from 'zod';
import { jsonObject } from '../events/schemas/open.js';
import { readJsonLines } from './json-lines.js';
import { inConfig, type DiskOptions, type Reader } from './reader.js';

const historyEntry = z.object({
  /** The prompt as it was shown. */
  display: z.string(),
  /** Milliseconds since 1970. */
  timestamp: z.number(),
  /** The working folder. */
  project: z.string().optional(),
  sessionId: z.string().optional(),
  pastedContents: jsonObject.optional(),
});

/** A prompt that was typed at a terminal or given to a background job. Runs of this library leave none. */
export interface HistoryEntry extends z.infer<typeof historyEntry> {}

const list = (options: DiskOptions = {}): Promise<HistoryEntry[]> =>
  readJsonLines(inConfig(options, 'history.jsonl'), historyEntry, options);

/** The prompt history, oldest first. `get` gives the prompts of one session. */
export const history: Reader<HistoryEntry, DiskOptions, HistoryEntry[]> = {
  list,
  async get(sessionId, options) {
    const entries = (await list(options)).filter((entry) => entry.sessionId === sessionId);
    return entries.length > 0 ? entries : undefined;
  },
};
