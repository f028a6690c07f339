import { invalidOptions } from '../errors/claude-error.js';
import { HOOK_EVENTS, matchersOf } from '../options/hooks.js';
import { serverConfigsOf } from '../options/mcp-server.js';
import type { Options } from '../options/options.js';
import { outputSchemaOf } from '../options/schema.js';
import { ROWS } from '../options/table.js';
import { openSession, sessionIdOf, type OpenSession } from '../session/open-session.js';
import type { Runtime } from '../session/runtime.js';
import type { Session } from '../session/session.js';

/** A session's options, for comparing. Callbacks count as alike, since a caller may write them anew for each call. */
function setUpOf(options: Options): string {
  const comparable = {
    ...options,
    ...{ id: undefined, resume: undefined, signal: undefined },
    schema: options.schema && outputSchemaOf(options).json,
    hostTools: options.hostTools?.map(({ name }) => name),
    mcpServers: options.mcpServers && serverConfigsOf(options),
    budget: budgetIdsOf(options),
  };
  const values = [...ROWS.keys()].map((key) => comparable[key as keyof Options]);
  return JSON.stringify(values, (_, value: unknown) => (typeof value === 'function' ? 'a callback' : value));
}

const budgetIdsOf = ({ budget = [] }: Options): string[] => [budget].flat().map(({ id }) => id);

/** What a client promises of every run, whatever its other options. */
const guardsOf = (options: Options): unknown[] => [
  ...(options.sealed ? [true] : []),
  ...budgetIdsOf(options),
  ...(options.disallowedTools ?? []),
  ...HOOK_EVENTS.flatMap((event) => matchersOf(options.hooks, event)),
];

/** One handle for each open conversation, since two processes must never write one transcript. */
export class SessionRegistry {
  readonly #open = new Map<string, OpenSession & { options: Options }>();

  /** With `isOnlyId`, the caller has asked for no options, and takes those that the session has. */
  get(runtime: Runtime, options: Options, isOnlyId: boolean): Session {
    const id = sessionIdOf(options);
    // `/clear` gives a session a new id.
    const known =
      id === undefined
        ? undefined
        : (this.#open.get(id) ?? [...this.#open.values()].find(({ session }) => session.id === id));
    if (known && !known.isClosing()) {
      const isGuarded = guardsOf(options).every((guard) => guardsOf(known.options).includes(guard));
      if ((isOnlyId && isGuarded) || setUpOf(options) === setUpOf(known.options)) return known.session;
      throw invalidOptions(
        `The session ${id} is open with other options. Close it first, or give only its id to the client that opened it.`,
      );
    }
    const opened = { ...openSession(runtime, options, known?.closed$), options };
    const firstId = opened.session.id;
    this.#open.set(firstId, opened);
    opened.closed$.subscribe({ complete: () => this.#open.get(firstId) === opened && this.#open.delete(firstId) });
    return opened.session;
  }
}
