import { of } from 'rxjs';
import type { Claude, ClientOptions } from '../../index.js';
import { buildClient, invalidOptions, loaded, parseLine } from '../../internal.js';
import type { FakeProcess, FakeRun } from './log.js';
import type { FakeScript } from './script.js';
import { SharedState } from './shared-state.js';
import { fakeSpawn } from './spawn.js';

/** A client on a fake CLI, and what that CLI has seen. */
export interface FakeClaude extends Claude {
  /** Each attempt at a prompt, in the order they started. */
  readonly runs: readonly FakeRun[];
  /** Each process, in the order they started. */
  readonly processes: readonly FakeProcess[];
  /**
   * Gives the client of the host's next process, with the same script, stored conversations, `runs` and `processes`, and
   * by default the same options. Unless this client has been drained or closed, it ends as if by SIGKILL.
   */
  restart(options?: Omit<ClientOptions, 'spawn'>): FakeClaude;
}

/**
 * The real client on a fake CLI, which plays a script and speaks the control protocol by itself. It needs no account,
 * network or process, and takes no time but the script's, so `TestScheduler` drives all of it.
 *
 * @example
 * const claude = fakeClaude(() => cold('-a-b|', { a: build.textDelta('Hel'), b: build.textDelta('lo') }));
 * expectObservable(claude.query('Greet me').pipe(textDeltas())).toBe('-a-b|', { a: 'Hel', b: 'lo' });
 */
export function fakeClaude(script: FakeScript, options?: Omit<ClientOptions, 'spawn'>): FakeClaude {
  // Loading it on first use would take a promise, which virtual time cannot see.
  loaded.parser = parseLine;
  return clientOn(new SharedState(script), options);
}

function clientOn(shared: SharedState, options: Omit<ClientOptions, 'spawn'> | undefined): FakeClaude {
  if ((options as ClientOptions | undefined)?.spawn) throw invalidOptions('fakeClaude has its own "spawn".');
  const { runs, processes, disk, newId } = shared;
  const host = { isAlive: true };
  const storage = disk.storageFor(host);
  const platform = {
    spawn: fakeSpawn(shared, host),
    storageOf: () => storage,
    nextTask$: of(undefined),
    pingGapMs: 0,
    newId,
  };
  const claude = buildClient(options, platform);

  function restart(nextOptions = options): FakeClaude {
    if (!host.isAlive) throw invalidOptions('This client has been restarted. Use the one that restart() gave.');
    host.isAlive = false;
    // Nothing of that reaches the disk or the processes. It ends the client's timers and streams.
    void claude.close();
    for (const process of processes) if (process.endedAt === undefined) process.kill();
    disk.unlockAll(host);
    return clientOn(shared, nextOptions);
  }

  return { ...claude, runs, processes, restart };
}
