import { randomUUID } from 'node:crypto';
import { rename } from 'node:fs/promises';
import { resolve } from 'node:path';
import { defer, EMPTY, Observable, race, switchMap, timer } from 'rxjs';
import { configDirOf } from '../disk/config-dir.js';
import { environmentOf } from '../process/environment.js';
import { localSpawn } from '../process/local-spawn.js';
import type { Command } from '../process/spawn.js';
import type { Host, Transcripts } from '../connection/host.js';
import { isTranscriptPath } from '../session/bookmark.js';
import { withWorktree } from './with-worktree.js';

/** Loaded on first use, since most runs never read a transcript. */
const disk = () => import('../disk/transcript.js');

async function pathOf(idOrPath: string, command: Command): Promise<string | undefined> {
  if (isTranscriptPath(idOrPath)) return resolve(command.cwd ?? '', idOrPath);
  return (await disk()).findTranscript(configDirOf(environmentOf(command)), idOrPath);
}

const transcripts: Transcripts = {
  read: (idOrPath, command) =>
    defer(async () => {
      const path = await pathOf(idOrPath, command);
      return path === undefined ? EMPTY : (await disk()).readTranscript(path, { subagents: true });
    }).pipe(switchMap((events$) => events$)),
  hasToolResults: (path, ids) => defer(async () => (await disk()).hasToolResults(path, ids)),
  setAside: (id, command) =>
    defer(async () => {
      const path = await pathOf(id, command);
      if (path !== undefined) await rename(path, `${path}.empty`);
    }),
};

const immediate$ = new Observable<void>((subscriber) => {
  const handle = setImmediate(() => (subscriber.next(), subscriber.complete()));
  return () => clearImmediate(handle);
});

export const localHost: Host = {
  spawn: withWorktree(localSpawn),
  transcripts,
  // The timer wins only in virtual time. In real time it would cost each go-ahead a millisecond.
  nextTask$: race(immediate$, timer(0)),
  newId: randomUUID,
};
