import { of } from 'rxjs';
import { buildClient } from '../../client/build-client.js';
import type { Claude } from '../../client/claude.js';
import { invalidOptions } from '../../errors/claude-error.js';
import { provideParser } from '../../events/lazy-parser.js';
import { parseLine } from '../../events/parse.js';
import type { ClientOptions } from '../../options/options.js';
import type { FakeProcess, FakeRun } from './log.js';
import type { FakeScript } from './script.js';
import { fakeSpawn } from './spawn.js';
import { World } from './world.js';

/** A client on a fake CLI, and what that CLI has seen. */
export interface FakeClaude extends Claude {
  /** Each attempt at a prompt, in the order they started. */
  readonly runs: readonly FakeRun[];
  /** Each process, in the order they started. */
  readonly processes: readonly FakeProcess[];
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
  if ((options as ClientOptions | undefined)?.spawn) throw invalidOptions('fakeClaude has its own "spawn".');
  // Loading it on first use would take a promise, which virtual time cannot see.
  provideParser(parseLine);
  const world = new World(script);
  const host = {
    spawn: fakeSpawn(world),
    storageOf: () => world.storage,
    pingGapMs: 0,
    nextTask$: of(undefined),
    newId: world.newId,
  };
  return { ...buildClient(options, host), runs: world.runs, processes: world.processes };
}
