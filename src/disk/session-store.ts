import type { Awaitable } from '../events/awaitable.js';

/** Names one transcript in a {@link SessionStore}. */
export interface SessionKey {
  /** The CLI's name for the working folder. */
  projectKey: string;
  /** The conversation. */
  sessionId: string;
  /** Set for what lies beside the main transcript, such as `subagents/agent-<id>`. */
  subpath?: string;
}

/** One line of a transcript. */
export interface SessionStoreEntry {
  /** What kind of line it is. */
  type: string;
  /** A store ignores an entry whose `uuid` it already has. */
  uuid?: string;
  /** When it was written, in ISO form. */
  timestamp?: string;
  [field: string]: unknown;
}

/** Where conversations are kept, in place of the CLI's own folder. Any store for the official Agent SDK fits. */
export interface SessionStore {
  /** Adds entries, in order. */
  append(key: SessionKey, entries: SessionStoreEntry[]): Promise<void>;
  /** All entries, or `null` for an unknown key. */
  load(key: SessionKey): Promise<SessionStoreEntry[] | null>;
  /** The conversations of a project, each with the time of its last change in epoch milliseconds. */
  listSessions?(projectKey: string): Promise<{ sessionId: string; mtime: number }[]>;
  /** Removes a key. Removing a main key removes its subkeys too. */
  delete?(key: SessionKey): Promise<void>;
  /** The `subpath` of each key under a conversation. */
  listSubkeys?(key: { projectKey: string; sessionId: string }): Promise<string[]>;
  /**
   * Keeps one writer at a time across machines. It resolves, once the caller holds the conversation, to a function that
   * lets it go. `signal` ends the wait, and `onLost` is called if the hold lapses before it is let go.
   */
  lock?(
    key: { projectKey: string; sessionId: string },
    context: { readonly signal: AbortSignal; readonly onLost: (cause: unknown) => void },
  ): Promise<() => Awaitable<void>>;
}
