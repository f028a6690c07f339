import type { SessionKey, SessionStore, SessionStoreEntry } from '../index.js';
import { journalKey, transcriptEntries } from '../internal.js';
import { v1TranscriptKey } from './format.js';
import type { RedisConnection } from './redis-connection.js';
import { storeOn } from './redis-session-store.js';

/** A fleet finds a conversation by its id alone, whatever the working folder of the worker. */
const FLEET_PROJECT = 'fleet';

const inFleet = (key: SessionKey): SessionKey =>
  key.projectKey === journalKey('').projectKey ? key : { ...key, projectKey: FLEET_PROJECT };

/** Where workers keep conversations. One that release 0.1.0 left is copied over when it is first read. */
export function fleetStore(connection: RedisConnection, keepMs: number): SessionStore {
  const store = storeOn(connection, keepMs);

  async function load(key: SessionKey): Promise<SessionStoreEntry[] | null> {
    const entries = await store.load(key);
    if (entries || key.subpath || key.projectKey !== FLEET_PROJECT) return entries;
    const old = await connection.reach(connection.redis.getBuffer(v1TranscriptKey(connection.prefix, key.sessionId)));
    if (!old) return null;
    await store.append(key, transcriptEntries(old));
    return store.load(key);
  }

  return {
    append: (key, entries) => store.append(inFleet(key), entries),
    load: (key) => load(inFleet(key)),
    delete: (key) => store.delete(inFleet(key)),
    listSubkeys: (key) => store.listSubkeys(inFleet(key)),
    lock: (key, context) => store.lock(key, context),
  };
}
