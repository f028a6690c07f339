import { randomUUID } from 'node:crypto';
import { filter, fromEvent, noop, takeUntil } from 'rxjs';
import { ClaudeError, type SessionKey, type SessionStore, type SessionStoreEntry } from '../index.js';
import { conversationKeys, projectKey } from './format.js';
import { checkWhole, RedisConnection, type FleetOptions } from './redis-connection.js';
import { lock$ } from './redis-lock.js';
import { STORE_SCRIPT } from './store-script.js';

/** How to set up a {@link RedisSessionStore}. A lock lapses `leaseMs` after its holder has died. */
export interface RedisSessionStoreOptions extends FleetOptions {
  /** How long a conversation stays after its last change. Default: for ever. */
  readonly keepMs?: number | undefined;
}

/** A `SessionStore` in Redis, with a `lock`. {@link redisSessionStore} makes one. */
export interface RedisSessionStore extends Required<SessionStore>, AsyncDisposable {
  /** Disconnects. Close or drain the clients that use it first. */
  close(): Promise<void>;
}

/** A store on a connection that somebody else closes. */
export function storeOn(connection: RedisConnection, keepMs: number): Required<SessionStore> {
  const { prefix, redis } = connection;
  /** The token of each conversation that is locked from here, or was until its lock was lost. */
  const tokens = new Map<string, string>();
  const expiry = keepMs === Infinity ? '' : keepMs;

  async function step(name: string, key: SessionKey, entries: string[] = []): Promise<string[]> {
    const { sessionId, subpath } = key;
    const { entries: hash, writer } = conversationKeys(prefix, sessionId);
    const keys = [hash, writer, projectKey(prefix, key.projectKey)];
    // In JSON no name is the start of another.
    const part = [JSON.stringify(key.projectKey), subpath ? JSON.stringify(subpath) : ''];
    const args = [name, sessionId, part, tokens.get(sessionId) ?? '', expiry, entries];
    const found = await connection.reach(connection.run<string[] | null>('store', STORE_SCRIPT, keys, ...args));
    if (found) return found;
    throw new ClaudeError('storage', `The lock on the conversation ${sessionId} has lapsed, or Redis has lost it.`);
  }

  return {
    async append(key, entries) {
      // An entry with no `uuid` gets an id too, since a command whose answer was lost is sent again.
      const pairs = entries.flatMap((entry) => [JSON.stringify(entry.uuid ?? randomUUID()), JSON.stringify(entry)]);
      if (pairs.length > 0) await step('append', key, pairs);
    },
    async load(key) {
      const lines = await step('load', key);
      return lines.length > 0 ? lines.map((line) => JSON.parse(line) as SessionStoreEntry) : null;
    },
    async delete(key) {
      await step('delete', key);
    },
    listSubkeys: async (key) => (await step('subkeys', key)).map((name) => JSON.parse(name) as string),
    async listSessions(project) {
      const listed = await connection.reach(redis.zrangebyscore(projectKey(prefix, project), 0, '+inf', 'WITHSCORES'));
      return listed.flatMap((sessionId, at) => (at % 2 === 0 ? { sessionId, mtime: Number(listed[at + 1]) } : []));
    },
    lock: ({ sessionId }, { signal, onLost }) =>
      new Promise((resolve, reject) => {
        signal.throwIfAborted();
        const { entries, writer } = conversationKeys(prefix, sessionId);
        const token = randomUUID();
        // A run can wait for a person for longer than its conversation is kept.
        const keep = (): void => void (expiry && redis.pexpire(entries, expiry).catch(noop));
        let isHeld = false;
        const givenUp$ = fromEvent(signal, 'abort').pipe(filter(() => !isHeld));
        const holding = lock$(connection, writer, token, keep)
          .pipe(takeUntil(givenUp$))
          .subscribe({
            next() {
              isHeld = true;
              tokens.set(sessionId, token);
              resolve(() => {
                if (tokens.get(sessionId) === token) tokens.delete(sessionId);
                holding.unsubscribe();
              });
            },
            error: (error: unknown) => (isHeld ? onLost(error) : reject(connection.explain(error))),
            complete: () => reject(new ClaudeError('aborted', 'The wait for the lock was given up.')),
          });
      }),
  };
}

/**
 * A `sessionStore` in Redis. Its lock keeps one writer at a time across machines, and a writer whose lock has lapsed
 * can store nothing more.
 *
 * @example
 * const claude = createClaude({ sessionStore: redisSessionStore({ connection: 'redis://store.internal' }) });
 */
export function redisSessionStore({ keepMs = Infinity, ...options }: RedisSessionStoreOptions): RedisSessionStore {
  if (keepMs !== Infinity) checkWhole('keepMs', keepMs, 1, Number.MAX_SAFE_INTEGER);
  const connection = new RedisConnection(options);
  const close = (): Promise<void> => connection.close();
  return { ...storeOn(connection, keepMs), close, [Symbol.asyncDispose]: close };
}
