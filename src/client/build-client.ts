import { defer, finalize, lastValueFrom, of, Subject, type Observable } from 'rxjs';
import { createCommands } from '../commands/commands.js';
import { traced } from '../commands/traced.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Prompt } from '../events/prompt.js';
import { result } from '../operators/result.js';
import { compile } from '../options/compile.js';
import type { ClientOptions, Options, QueryOptions, SessionOptions } from '../options/options.js';
import { resolveOptions } from '../options/resolve.js';
import type { Spawn } from '../process/spawn.js';
import { Connection } from '../connection/connection.js';
import type { Host } from '../connection/host.js';
import { RateLimits } from '../connection/rate-limits.js';
import { duplex, query } from '../query/query.js';
import type { Runtime } from '../session/runtime.js';
import type { Session } from '../session/session.js';
import type { Claude } from './claude.js';
import { ProcessPool } from './process-pool.js';
import { SessionRegistry } from './session-registry.js';
import { WarmPool } from './warm-pool.js';

/** About 2 GB of CLI processes. */
const DEFAULT_MAX_PROCESSES = 16;

export function buildClient(given: ClientOptions | undefined, base: Host): Claude {
  const options = resolveOptions({}, given, 'client');
  // A refused bypass or an unreadable settings file shows now, and not at the first run.
  compile(options);
  const host = { ...base, spawn: options.spawn ?? base.spawn };
  const rateLimits = new RateLimits();
  const pool = new ProcessPool(
    options.maxProcesses ?? DEFAULT_MAX_PROCESSES,
    (launched) => new Connection({ ...host, spawn: traced(host.spawn, launched) }, launched, rateLimits),
  );
  const warm = new WarmPool(pool, options, options.warm ?? 0);
  const connect: Runtime['connect'] = (launched, isNested) => {
    const spare = warm.take(launched);
    return spare ? of(spare) : pool.connect$(launched, isNested);
  };
  return clientOf({ host, connect, track: () => {} }, new SessionRegistry(), options, () => warm.close());
}

/** A client, or a copy that `with` has made. Its parent's runtime tracks its work too. */
function clientOf(
  parent: Runtime,
  sessions: SessionRegistry,
  defaults: Options,
  onClose?: () => Promise<void>,
): Claude {
  const closing = new AbortController();
  const options = resolveOptions(defaults, { signal: closing.signal }, 'copy');
  const unfinished = new Set<Observable<unknown>>();
  const runtime: Runtime = {
    ...parent,
    track(work$) {
      parent.track(work$);
      unfinished.add(work$);
      work$.subscribe({ complete: () => unfinished.delete(work$) });
    },
  };
  const trackedSpawn: Spawn = (...args) =>
    defer(() => {
      const work$ = new Subject<never>();
      runtime.track(work$);
      return defer(() => parent.host.spawn(...args)).pipe(finalize(() => work$.complete()));
    });

  async function close(): Promise<void> {
    const ends = [...unfinished].map((work$) => lastValueFrom(work$, { defaultValue: undefined }));
    closing.abort('the client is closed');
    await Promise.all([...ends, onClose?.()]);
  }

  const startQuery = <Output>(prompt: Prompt, own?: QueryOptions<Output>, outer = options) =>
    defer(() => query(runtime, prompt, resolveOptions(outer, own, 'query'))) as Observable<ClaudeEvent<Output>>;

  return {
    ...createCommands({ options, spawn: trackedSpawn }),
    query: (prompt, own) => startQuery(prompt, own),
    ask: (prompt, own) =>
      lastValueFrom(startQuery(prompt, own, { ...options, includePartialMessages: false }).pipe(result())),
    duplex: <Output>(prompts$: Observable<Prompt>, own?: QueryOptions<Output>) =>
      defer(() => duplex(runtime, prompts$, resolveOptions(options, own, 'query'))) as Observable<ClaudeEvent<Output>>,
    session: <Output>(own: SessionOptions<Output> = {}) =>
      sessions.get(runtime, resolveOptions(options, own, 'session'), Object.keys(own).length === 1) as Session<Output>,
    with: (own) => clientOf(runtime, sessions, resolveOptions(options, own, 'copy')),
    defaults: () => defaults,
    close,
    [Symbol.asyncDispose]: close,
  };
}
