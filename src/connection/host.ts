import type { Observable } from 'rxjs';
import type { Spawn } from '../process/spawn.js';

/** All that a connection takes from the world outside it, so that a fake can run it in virtual time. */
export interface Host {
  readonly spawn: Spawn;
  /** Emits once the promises that are pending now have run, so that an async consumer has had its chance to leave. */
  readonly nextTask$: Observable<unknown>;
  /** How long the CLI may keep the API's pings to itself while a response is streaming. */
  readonly pingGapMs: number;
  /** A new UUID. */
  newId(): string;
}
