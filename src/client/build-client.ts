import { setMaxListeners } from 'node:events';
import { defer, lastValueFrom, of, type Observable } from 'rxjs';
import { createCommands } from '../commands/commands.js';
import { traced } from '../commands/traced.js';
import { invalidOptions } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Prompt } from '../events/prompt.js';
import { result } from '../operators/result.js';
import { compile } from '../options/compile.js';
import type { ClientOptions, Options, QueryOptions, SessionOptions } from '../options/options.js';
import { resolveOptions } from '../options/resolve.js';
import { Connection } from '../protocol/connection.js';
import type { Host } from '../protocol/host.js';
import { duplex, query } from '../query/query.js';
import { openSession, sessionIdOf } from '../session/open-session.js';
import type { Session } from '../session/session.js';
import type { Runtime, Thread } from '../session/thread.js';
import type { Claude } from './claude.js';
import { ProcessPool } from './process-pool.js';
import { WarmPool } from './warm-pool.js';

/** About 2 GB of CLI processes. */
const DEFAULT_MAX_PROCESSES = 16;

/** What a client shares with the copies that `with` makes of it. */
interface Family {
  readonly runtime: Runtime;
  readonly sessions: Map<Session, Options>;
}

export function buildClient(given: ClientOptions | undefined, base: Host): Claude {
  const options = resolveOptions({}, given, 'client');
  const host = { ...base, spawn: options.spawn ?? base.spawn };
  const pool = new ProcessPool(
    options.maxProcesses ?? DEFAULT_MAX_PROCESSES,
    (launched) => new Connection({ ...host, spawn: traced(host.spawn, launched) }, launched),
    () => warm.fill(),
  );
  compile(options);
  const warm = new WarmPool(pool, options, options.warm ?? 0);
  const runtime: Runtime = {
    host,
    connect(launched, isNested) {
      const spare = warm.take(launched);
      return spare ? of(spare) : pool.connect$(launched, isNested);
    },
    track: () => {},
  };
  return clientOf({ runtime, sessions: new Map() }, options, () => warm.close());
}

function clientOf(family: Family, defaults: Options, onClose?: () => Promise<void>): Claude {
  const { sessions } = family;
  const closing = new AbortController();
  // Every run listens to it.
  setMaxListeners(0, closing.signal);
  const options = resolveOptions(defaults, { signal: closing.signal }, 'client');
  const threads = new Set<Thread>();
  const runtime: Runtime = {
    ...family.runtime,
    track(thread) {
      family.runtime.track(thread);
      threads.add(thread);
      thread.step$.subscribe({ complete: () => threads.delete(thread) });
    },
  };

  const startQuery = <Output>(prompt: Prompt, own?: QueryOptions<Output>, outer = options) =>
    defer(() => query(runtime, prompt, resolveOptions(outer, own, 'query'))) as Observable<ClaudeEvent<Output>>;

  function session(own?: SessionOptions): Session {
    const wanted = resolveOptions(options, own, 'session');
    const id = sessionIdOf(wanted);
    const [open, openedWith] =
      [...sessions].find(([each, { id: first }]) => id && (each.id === id || first === id)) ?? [];
    if (!open || !openedWith) {
      const opened: Session = openSession(runtime, wanted, () => queueMicrotask(() => sessions.delete(opened)));
      sessions.set(opened, { ...wanted, id: opened.id });
      return opened;
    }
    const setUpOf = (each: Options): string =>
      JSON.stringify([each.sealed, each.hostTools?.map(({ name }) => name), compile({ ...each, resume: undefined })]);
    if (Object.keys(own ?? {}).length > 1 && setUpOf(wanted) !== setUpOf(openedWith)) {
      throw invalidOptions(`The session ${id} is open with other options. Close it first, or give only its id.`);
    }
    return open;
  }

  async function close(): Promise<void> {
    const ends = [...threads].map(({ step$ }) => lastValueFrom(step$, { defaultValue: undefined }));
    closing.abort('the client is closed');
    await Promise.all([...ends, onClose?.()]);
  }

  return {
    ...createCommands({ options, spawn: runtime.host.spawn }),
    query: (prompt, own) => startQuery(prompt, own),
    ask: (prompt, own) =>
      lastValueFrom(startQuery(prompt, own, { ...options, includePartialMessages: false }).pipe(result())),
    duplex: <Output>(prompts$: Observable<Prompt>, own?: QueryOptions<Output>) =>
      defer(() => duplex(runtime, prompts$, resolveOptions(options, own, 'query'))) as Observable<ClaudeEvent<Output>>,
    session: <Output>(own?: SessionOptions<Output>) => session(own) as Session<Output>,
    with: (own) => clientOf({ runtime, sessions }, resolveOptions(options, own, 'copy')),
    defaults: () => defaults,
    close,
    [Symbol.asyncDispose]: close,
  };
}
