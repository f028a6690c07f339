import type { Options } from '../options/options.js';
import type { Spawn } from '../process/spawn.js';

/** A client, as its commands see it. Each of them traces the `spawn` with its own options. */
export interface Context {
  readonly options: Options;
  readonly spawn: Spawn;
}
