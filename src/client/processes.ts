import { defer, map, of, take, type Observable } from 'rxjs';
import { budgetSpent, firstSpent } from '../budget/admit-all.js';
import { traced } from '../commands/traced.js';
import { createConnection } from '../connection/connection.js';
import { nestingDepth } from '../connection/host-code.js';
import type { Host } from '../connection/host.js';
import { RateLimits } from '../connection/rate-limits.js';
import { invalidOptions } from '../errors/claude-error.js';
import type { Options } from '../options/options.js';
import type { Lease, Runtime, Slot } from '../turns/runtime.js';
import { Slots } from './slots.js';
import { WarmPool } from './warm-pool.js';

/** About 2 GB of CLI processes. */
const DEFAULT_MAX_PROCESSES = 16;
/** Nested runs go past `maxProcesses`, so this is what ends a tool that keeps calling itself. */
const MAX_NESTING = 5;

/** The processes of one client, and of its copies. */
export function createProcesses(host: Host, defaults: Options): Pick<Runtime, 'connect$'> & { close(): Promise<void> } {
  const rateLimits = new RateLimits();
  const slots = new Slots(defaults.maxProcesses ?? DEFAULT_MAX_PROCESSES, () => warm.fill());
  const warm = new WarmPool(slots, (options) => lease(slots.takeNow(), () => options), defaults, defaults.warm ?? 0);

  /** The slot is free again once the process is gone, or if none can be started. */
  function lease(slot: Slot, optionsOf: () => Options): Lease {
    try {
      const options = optionsOf();
      const spent = firstSpent([options.budget ?? []].flat());
      if (spent) throw budgetSpent(spent);
      const connection = createConnection({ ...host, spawn: traced(host.spawn, options) }, options, rateLimits);
      connection.gone$.subscribe(() => slot.release());
      return { connection, slot };
    } catch (error) {
      slot.release();
      throw error;
    }
  }

  const connect$ = (options: () => Options): Observable<Lease> =>
    defer(() => {
      const depth = nestingDepth();
      if (depth > MAX_NESTING) {
        throw invalidOptions(`Runs that host tools, hooks or policies start are nested over ${MAX_NESTING} deep.`);
      }
      const spare = warm.take(options());
      return spare
        ? of(spare)
        : slots.take$(depth > 0).pipe(
            take(1),
            map((slot) => lease(slot, options)),
          );
    });

  warm.fill();
  return { connect$, close: () => warm.close() };
}
