import { isDeepStrictEqual } from 'node:util';
import { invalidOptions } from '../errors/claude-error.js';
import { HOOK_EVENTS, matchersOf, type HookCallback } from '../options/hooks.js';
import { serverConfigsOf } from '../options/mcp-server.js';
import type { Options } from '../options/options.js';
import { plainGuardsOf, withPlainGuards } from '../options/guards.js';
import { outputSchemaOf } from '../options/schema.js';
import { ROWS } from '../options/table.js';
import type { SetUp } from '../turns/persistence.js';
import type { Runtime } from '../turns/runtime.js';
import { openSession, sessionIdOf, type OpenSession } from './open-session.js';
import type { Scope } from './scope.js';
import type { Session } from './session.js';
import type { WarmSessions } from './warm-sessions.js';

const budgetIdsOf = ({ budget = [] }: Options): string[] => [budget].flat().map(({ id }) => id);

/** A session's options, for comparing. Callbacks count by their code, since a caller may write them anew for each call. */
function setUpOf(options: Options): string {
  const comparable = {
    ...options,
    ...{
      id: undefined,
      resume: undefined,
      signal: undefined,
      sessionStore: undefined,
      traceparent: undefined,
      tracer: undefined,
    },
    schema: options.schema && outputSchemaOf(options).json,
    hostTools: options.hostTools?.map((tool) => ({ ...tool, input: undefined })),
    mcpServers: options.mcpServers && serverConfigsOf(options),
    budget: budgetIdsOf(options),
  };
  const values = [...ROWS.keys()].map((key) => comparable[key as keyof Options]);
  return JSON.stringify(values, (_, value: unknown) => (typeof value === 'function' ? String(value) : value));
}

/** What cannot be compared but by identity. */
const objectsOf = ({ sessionStore, mcpServers = {} }: Options): unknown[] => [
  sessionStore,
  ...Object.values(mcpServers).flatMap((server) =>
    'command' in server || 'url' in server ? [] : 'instance' in server ? server.instance : server,
  ),
];

/** Whether a session keeps all that a client promises of every run, whatever its other options. */
function isGuarded(session: Options, client: Options): boolean {
  const callbacksOf = (options: Options): unknown[] => [
    ...budgetIdsOf(options),
    ...HOOK_EVENTS.flatMap((event) => matchersOf(options.hooks, event)),
  ];
  const [own, tightened] = [session, withPlainGuards(session, plainGuardsOf(client))].map(plainGuardsOf);
  const kept = callbacksOf(session);
  return isDeepStrictEqual(own, tightened) && callbacksOf(client).every((callback) => kept.includes(callback));
}

/** A schema that is whichever one is the latest. Equal JSON Schemas can have different refinements. */
const checkedBy = <Schema extends { readonly '~standard': unknown }>(latest: () => Schema): Schema =>
  Object.create(latest(), { '~standard': { get: () => latest()['~standard'] } }) as Schema;

/** The same options, whose callbacks call those of the latest caller. Equal code can close over another user. */
function following(latest: () => Options, own: Options): Options {
  const options = latest();
  const follow = <Key extends 'onPermission' | 'onElicitation' | 'stderr' | 'trace'>(key: Key): Options =>
    typeof options[key] === 'function'
      ? { [key]: (value: never) => (latest()[key] as (value: never) => unknown)(value) }
      : {};
  const hooks = HOOK_EVENTS.flatMap((event) => {
    const matchers = matchersOf(options.hooks, event).map((matcher, i) => ({
      ...matcher,
      hooks: matcher.hooks.map(
        (_, j): HookCallback =>
          (...args) =>
            matchersOf(latest().hooks, event)[i]!.hooks[j]!(...args),
      ),
    }));
    return matchers.length > 0 ? [[event, matchers] as const] : [];
  });
  return {
    ...options,
    ...follow('onPermission'),
    ...follow('onElicitation'),
    ...follow('stderr'),
    // The client's own stays as it is, since a spare serves only runs whose `trace` has seen it start.
    ...(own.trace && follow('trace')),
    ...(options.hooks && { hooks: Object.fromEntries(hooks) }),
    ...(options.schema && { schema: checkedBy(() => latest().schema!) }),
    hostTools: options.hostTools?.map((tool, i) => ({
      ...tool,
      input: checkedBy(() => latest().hostTools![i]!.input),
      run: (input, context) => latest().hostTools![i]!.run(input, context),
    })),
  };
}

interface Entry {
  readonly open: OpenSession;
  /** The options of the latest caller. */
  options: Options;
}

/** One handle for each open conversation. It keeps none alive: a session that works, or is watched, is held by its client. */
export class SessionRegistry {
  readonly #entries = new Map<string, WeakRef<Entry>>();
  readonly #freed = new FinalizationRegistry<string>((id) => {
    if (!this.#entries.get(id)?.deref()) this.#entries.delete(id);
  });

  constructor(private readonly warm: WarmSessions) {}

  get(runtime: Runtime, scope: Scope, setUp: SetUp): Session {
    const { options, own } = setUp;
    const id = sessionIdOf(options);
    const known = id === undefined ? undefined : this.#entries.get(id)?.deref();
    if (known && !known.open.isClosing()) {
      // A caller that gives only the id takes the options that the session has.
      if (Object.keys(own).length === 1 && isGuarded(known.options, options)) return known.open.session;
      const objects = objectsOf(known.options);
      if (setUpOf(options) !== setUpOf(known.options) || objectsOf(options).some((each, i) => each !== objects[i])) {
        throw invalidOptions(
          `The session ${id} is open with other options. Close it first, or give only its id to the client that opened it.`,
        );
      }
      if (own.signal) known.open.closeOn(own.signal);
      known.options = options;
      return known.open.session;
    }
    const entry = { options } as { -readonly [Key in keyof Entry]: Entry[Key] };
    entry.open = openSession(
      runtime,
      scope,
      { ...setUp, options: following(() => entry.options, own) },
      this.warm,
      known?.open.closed$,
    );
    // This subscription makes the session hold its entry, which therefore lives as long as the session can be reached.
    entry.open.id$.subscribe((each) => {
      this.#entries.set(each, new WeakRef(entry));
      this.#freed.register(entry, each);
    });
    return entry.open.session;
  }
}
