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
  /** Set when it was up before it was asked for, and so may have died unnoticed. */
  readonly hasIdled?: boolean;
}

export interface ProcessRequest {
  /** The options as they stand when there is a slot. */
  readonly options: () => Options;
  /** Whether it is for a query whose prompt is no command. */
  readonly isOnePrompt: boolean;
  /** Whether a spare or a kept process will do. */
  readonly mayBorrow: boolean;
  /** How many processes, each through the next, wait for this one. */
  readonly depth: number;
}

/** What a client lends to each of its conversations. */
export interface Runtime {
  readonly host: Host;
  readonly storageOf: (options: () => Options) => Storage;
  /** Emits a connection once there is a slot for it. Unsubscribing leaves the queue. */
  readonly connect$: (request: ProcessRequest) => Observable<Lease>;
}
