import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import { open } from '../events/schemas/open.js';
import { pathsIn, readEach, readJson } from './files.js';
import { inConfig, listReader, type DiskOptions, type Reader } from './reader.js';

const liveSession = z.object({
  pid: z.int32().positive(),
  sessionId: z.string(),
  cwd: z.string(),
  /** Milliseconds since 1970. */
  startedAt: z.number(),
  /** When the process started, in the system's own terms. It tells this process from a later one with its pid. */
  procStart: z.string().optional(),
  version: z.string().optional(),
  kind: open<'interactive' | 'bg'>().optional(),
  entrypoint: open<'cli' | 'sdk-cli'>().optional(),
  name: z.string().optional(),
  status: open<'busy' | 'idle'>().optional(),
});

/** A CLI process that is running now, as it describes itself. */
export interface LiveSession extends z.infer<typeof liveSession> {}

/** The file outlives a killed process, whose pid can then go to another. */
async function isRunning({ pid, procStart }: LiveSession): Promise<boolean> {
  try {
    process.kill(pid, 0);
    if (process.platform !== 'linux') return true;
    const stat = await readFile(`/proc/${pid}/stat`, 'utf8');
    // These are fields 3 (the state) and up. Field 2 is the program's name, which can hold anything.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return fields[0] !== 'Z' && fields[19] === procStart;
  } catch {
    return false;
  }
}

async function list(options: DiskOptions): Promise<LiveSession[]> {
  const paths = await pathsIn(inConfig(options, 'sessions'), options, /^\d+\.json$/);
  const running = await readEach(paths, options, async (path) => {
    const session = await readJson(path, liveSession);
    return (await isRunning(session)) ? session : undefined;
  });
  return running.sort((a, b) => a.startedAt - b.startedAt);
}

/** The CLI processes that are running now, oldest first. The id is the session's. */
export const liveSessions: Reader<LiveSession> = listReader(list, ({ sessionId }) => sessionId);
