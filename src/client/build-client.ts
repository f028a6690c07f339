import { defer, EMPTY, finalize, lastValueFrom, of, Subject, toArray, type Observable } from 'rxjs';
import { createCommands } from '../commands/commands.js';
import type { Host } from '../connection/host.js';
import { invalidOptions } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Prompt } from '../events/prompt.js';
import { result } from '../operators/result.js';
import * as is from '../options/checks.js';
import { compile } from '../options/compile.js';
import type { ClientOptions, Options, QueryOptions, SessionOptions } from '../options/options.js';
import { resolveOptions } from '../options/resolve.js';
import { clientNameOf } from '../options/stored-set-up.js';
import type { Spawn } from '../process/spawn.js';
import { withTranscript } from '../store/with-transcript.js';
import type { SetUp } from '../turns/persistence.js';
import type { Runtime } from '../turns/runtime.js';
import type { Claude } from './claude.js';
import { Processes } from './processes.js';
import { run } from './run.js';
import { Scope } from './scope.js';
import { SessionRegistry } from './session-registry.js';
import type { Session } from './session.js';
import { SPARE_ID, type WithSpares } from './spare-id.js';
import { suspendedIds$ } from './suspended.js';
import { WarmSessions } from './warm-sessions.js';

/** What a client and its copies share. */
interface Shared {
  readonly runtime: Runtime;
  readonly processes: Processes;
  readonly sessions: SessionRegistry;
}

/** The world that a client lives in: this machine, or a fake's. */
export type Platform = Host & Pick<Runtime, 'storageOf'>;

export function buildClient(given: ClientOptions | undefined, { storageOf, ...base }: Platform): Claude {
  const options = resolveOptions({}, given, 'client');
  // A refused bypass or an unreadable settings file shows now, and not at the first run.
  compile(options);
  const host = { ...base, spawn: options.spawn ? withTranscript(options.spawn) : base.spawn };
  const processes = new Processes(host, options);
  const runtime: Runtime = { host, storageOf, connect$: (request) => processes.connect$(request) };
  const shared = { runtime, processes, sessions: new SessionRegistry(new WarmSessions(processes, options.warm ?? 0)) };
  return clientOf(shared, new Scope(), options, clientNameOf(options), () => processes.close());
}

/** A client, or a copy that `with` has made. */
function clientOf(
  shared: Shared,
  scope: Scope,
  defaults: Options,
  name: string,
  onClose?: () => Promise<void>,
): Claude & WithSpares {
  const { runtime, processes, sessions } = shared;
  const options = resolveOptions(defaults, { signal: scope.signal }, 'copy');
  const trackedSpawn: Spawn = (...args) =>
    defer(() => {
      const ended$ = new Subject<never>();
      const untrack = scope.track({ ended$ });
      return defer(() => runtime.host.spawn(...args)).pipe(
        finalize(untrack),
        finalize(() => ended$.complete()),
      );
    });

  const setUpOf = (kind: SetUp['kind'], own: Options | undefined, outer = options): SetUp => ({
    kind,
    name,
    options: resolveOptions(outer, own, kind === 'session' ? 'session' : 'query'),
    own: own ?? {},
  });
  const start = <Output>(setUp: () => SetUp, prompts$: Observable<Prompt>) =>
    defer(() => run(runtime, scope, setUp(), prompts$)) as Observable<ClaudeEvent<Output>>;

  function resumeSetUp(id: string, own: Options | undefined): SetUp {
    if (!is.uuid.accepts(id)) throw invalidOptions('The id to resume must be a UUID.');
    const setUp = setUpOf('resume', own);
    const named = (['resume', 'continue', 'fromPr', 'sessionId'] as const).find((key) => setUp.options[key]);
    if (named) throw invalidOptions(`A resume names its conversation by its id, and takes no "${named}".`);
    return { ...setUp, options: { ...setUp.options, id: id.toLowerCase() } };
  }

  async function close(): Promise<void> {
    await Promise.all([scope.close(), onClose?.()]);
    await processes.endKept();
  }

  return {
    ...createCommands({ options, spawn: trackedSpawn }),
    query: (prompt, own) => start(() => setUpOf('query', own), of(prompt)),
    ask: <Output>(prompt: Prompt, own?: QueryOptions<Output>) => {
      const setUp = (): SetUp => setUpOf('query', own, { ...options, includePartialMessages: false });
      return lastValueFrom(start<Output>(setUp, of(prompt)).pipe(result()));
    },
    duplex: (prompts$, own) => start(() => setUpOf('duplex', own), prompts$),
    resume: (id, own) => start(() => resumeSetUp(id, own), EMPTY),
    session: <Output>(own: SessionOptions<Output> = {}) =>
      sessions.get(runtime, scope, setUpOf('session', own)) as Session<Output>,
    events$: scope.events$,
    suspended: () =>
      lastValueFrom(
        defer(() =>
          suspendedIds$(
            runtime.storageOf(() => options),
            name,
          ),
        ).pipe(toArray()),
      ),
    async drain({ graceMs } = {}) {
      if (!is.optional(is.duration(0)).accepts(graceMs))
        throw invalidOptions(`"graceMs" must be ${is.duration(0).expected}.`);
      const [ids] = await Promise.all([scope.drain(graceMs), onClose?.()]);
      await processes.endKept();
      return ids;
    },
    with: (own) => clientOf(shared, new Scope(scope), resolveOptions(options, own, 'copy'), own.name ?? name),
    defaults: () => defaults,
    [SPARE_ID]: (own) => processes.promiseSessionId(setUpOf('query', own).options),
    close,
    [Symbol.asyncDispose]: close,
  };
}
