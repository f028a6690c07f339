import { randomUUID } from 'node:crypto';
import { Observable, race, timer } from 'rxjs';
import { localSpawn } from '../process/local-spawn.js';
import { diskStorage } from '../store/disk-storage.js';
import { externalStorage } from '../store/external-storage.js';
import type { Platform } from './build-client.js';
import { withWorktree } from './with-worktree.js';

const immediate$ = new Observable<void>((subscriber) => {
  const handle = setImmediate(() => {
    subscriber.next();
    subscriber.complete();
  });
  return () => clearImmediate(handle);
});

export const localPlatform: Platform = {
  spawn: withWorktree(localSpawn),
  storageOf(options) {
    const { sessionStore } = options();
    return sessionStore ? externalStorage(sessionStore, options) : diskStorage(options);
  },
  // The timer wins only in virtual time. In real time it would cost each go-ahead a millisecond.
  nextTask$: race(immediate$, timer(0)),
  // The CLI passes on one ping in ten seconds.
  pingGapMs: 11_000,
  newId: randomUUID,
};
