import { randomUUID } from 'node:crypto';
import { asyncScheduler, Observable } from 'rxjs';
import { localSpawn } from '../process/local-spawn.js';
import { diskStorage } from '../store/disk-storage.js';
import { externalStorage } from '../store/external-storage.js';
import type { Platform } from './build-client.js';
import { withWorktree } from './with-worktree.js';

/** The timer wins only in virtual time. In real time it would cost each go-ahead a millisecond. */
const nextTask$ = new Observable<void>((subscriber) => {
  const emit = (): void => {
    subscriber.next();
    subscriber.complete();
  };
  const immediate = setImmediate(emit);
  subscriber.add(asyncScheduler.schedule(emit));
  return () => clearImmediate(immediate);
});

export const localPlatform: Platform = {
  spawn: withWorktree(localSpawn),
  storageOf(options) {
    const { sessionStore } = options();
    return sessionStore ? externalStorage(sessionStore, options) : diskStorage(options);
  },
  nextTask$,
  // The CLI passes on one ping in ten seconds.
  pingGapMs: 11_000,
  newId: randomUUID,
};
