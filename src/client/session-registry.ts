import { invalidOptions } from '../errors/claude-error.js';
import { compile } from '../options/compile.js';
import type { Options } from '../options/options.js';
import { openSession, sessionIdOf } from '../session/open-session.js';
import type { Runtime } from '../session/runtime.js';
import type { Session } from '../session/session.js';

/** What the model sees of a session's options. */
const setUpOf = (options: Options): string =>
  JSON.stringify([
    options.sealed,
    options.hostTools?.map(({ name }) => name),
    compile({ ...options, resume: undefined }),
  ]);

/** One handle for each open conversation, since two processes must never write one transcript. */
export class SessionRegistry {
  readonly #open = new Map<string, { session: Session; options: Options }>();

  /** With `isOnlyId`, the caller has asked for no options, and takes those that the session has. */
  get(runtime: Runtime, options: Options, isOnlyId: boolean): Session {
    const id = sessionIdOf(options);
    // `/clear` gives a session a new id.
    const known = id && (this.#open.get(id) ?? [...this.#open.values()].find(({ session }) => session.id === id));
    if (known) {
      if (isOnlyId || setUpOf(options) === setUpOf(known.options)) return known.session;
      throw invalidOptions(`The session ${id} is open with other options. Close it first, or give only its id.`);
    }
    const { session, closed$ } = openSession(runtime, options);
    const firstId = session.id;
    this.#open.set(firstId, { session, options });
    closed$.subscribe({ complete: () => this.#open.delete(firstId) });
    return session;
  }
}
