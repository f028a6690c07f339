import { basename } from 'node:path';
import * as z from 'zod';
import { open } from '../events/schemas/open.js';
import { pathsIn, readEach, readJson } from './files.js';
import { fileName, inConfig, type DiskOptions, type Reader } from './reader.js';

const task = z.object({
  id: z.string(),
  subject: z.string(),
  description: z.string().optional(),
  /** The subject as it is shown while the task is in progress. */
  activeForm: z.string().optional(),
  status: open<'pending' | 'in_progress' | 'completed'>(),
  /** The ids of the tasks that wait for this one. */
  blocks: z.array(z.string()).optional(),
  blockedBy: z.array(z.string()).optional(),
});

/** An item on the agent's to-do list. */
export interface Task extends z.infer<typeof task> {}

/** The to-do list of one session. */
export interface TaskList {
  /** The session's id. */
  readonly id: string;
  /** Its tasks, by number. */
  readonly tasks: readonly Task[];
}

async function readList(folder: string, options: DiskOptions): Promise<TaskList | undefined> {
  const found = await readEach(await pathsIn(folder, options, /^[^.].*\.json$/), options, (path) =>
    readJson(path, task),
  );
  found.sort((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true }));
  return found.length > 0 ? { id: basename(folder), tasks: found } : undefined;
}

/** The to-do lists that have tasks, by session id. */
export const tasks: Reader<TaskList> = {
  list: async (options = {}) =>
    readEach(await pathsIn(inConfig(options, 'tasks'), options), options, (folder) => readList(folder, options)),
  get: async (id, options = {}) => readList(inConfig(options, 'tasks', fileName(id)), options),
};
