import type { Observable } from 'rxjs';
import type { Options } from '../options/options.js';
import type { Connection } from '../connection/connection.js';
import type { Host } from '../connection/host.js';

/** What a client lends to each of its conversations. */
export interface Runtime {
  readonly host: Host;
  /** Emits a connection once there is a slot for it. Unsubscribing before that leaves the queue. */
  connect(options: Options, isNested: boolean): Observable<Connection>;
  /** Makes the client's `close()` wait until this has ended. */
  track(work$: Observable<unknown>): void;
}
