import { ClaudeError, messageOf } from '../errors/claude-error.js';
import type { SessionKey, SessionStore } from './session-store.js';
import { entrySource, type Subagents, type TranscriptSource } from './transcript-source.js';

/** Subkeys that start so hold this library's own state, and are no transcripts. */
export const OWN_SUBKEYS = 'rxclaude/';

/** The type of the entries that stand for a subagent's `.meta.json`. The last one holds. */
export const AGENT_METADATA = 'agent_metadata';

/** Calls a store, whose failure becomes a `storage` error. */
export async function fromStore<T>(task: string, call: () => Promise<T>): Promise<T> {
  try {
    return await call();
  } catch (cause) {
    throw new ClaudeError('storage', `The session store could not ${task}: ${messageOf(cause)}`, { cause });
  }
}

/** The subkeys of a conversation that are the CLI's. A store that cannot list them has none. */
export async function transcriptSubkeys(store: SessionStore, key: SessionKey): Promise<string[]> {
  const subpaths = (await store.listSubkeys?.(key)) ?? [];
  return subpaths.filter((subpath) => !subpath.startsWith(OWN_SUBKEYS));
}

export async function storedSubagents(store: SessionStore, key: SessionKey): Promise<Subagents> {
  const idByCall = new Map<string, string>();
  const sources = new Map<string, TranscriptSource>();
  const load = async (subpath: string): Promise<void> => {
    const id = /^subagents\/(?:.+\/)?agent-([^/]+)$/.exec(subpath)?.[1];
    const entries = id ? await store.load({ ...key, subpath }) : null;
    if (!id || !entries) return;
    sources.set(id, entrySource(`${key.sessionId}/${subpath}`, entries));
    const call = entries.findLast(({ type }) => type === AGENT_METADATA)?.toolUseId;
    if (typeof call === 'string') idByCall.set(call, id);
  };
  await Promise.all((await transcriptSubkeys(store, key)).map(load));
  return { idByCall, open: (id) => Promise.resolve(sources.get(id)) };
}
