import type { Observable } from 'rxjs';
import type { Connection } from '../connection/connection.js';
import type { Host } from '../connection/host.js';
import type { Options } from '../options/options.js';
import type { Storage } from '../store/storage.js';

/** One of the places that `maxProcesses` counts. */
export interface Slot {
  /** While this is subscribed to, the slot is on offer. It emits when a waiting run takes the offer. */
  readonly needed$: Observable<void>;
  /** Says that its process is on its way out, so that no other is ended for the same waiting run. */
  leave(): void;
  release(): void;
}

/** A process, which frees its slot when it is gone. */
export interface Lease {
  readonly connection: Connection;
  readonly slot: Slot;
}

/** What a client lends to each of its conversations. */
export interface Runtime {
  readonly host: Host;
  readonly storageOf: (options: () => Options) => Storage;
  /**
   * Emits a connection once there is a slot for it, with the options as they stand then. Unsubscribing leaves the queue.
   * `isOnePrompt` is for a query whose prompt is no command. `depth` is how many processes wait for this one.
   */
  readonly connect$: (options: () => Options, isOnePrompt: boolean, depth: number) => Observable<Lease>;
}
