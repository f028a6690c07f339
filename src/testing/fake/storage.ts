import { basename } from 'node:path';
import { defer, EMPTY, from, Observable, of, type Subscriber } from 'rxjs';
import type { ClaudeEvent } from '../../events/claude-event.js';
import { clears, type JournalEntry } from '../../store/journal.js';
import type { Release, Storage } from '../../store/storage.js';

/** The disk of a fake: it is in memory, and takes no time. `eventsOf` gives a conversation's transcript. */
export function memoryStorage(
  eventsOf: (id: string) => readonly ClaudeEvent[] | undefined,
  latestId: () => string | undefined,
): Storage {
  const journals = new Map<string, JournalEntry[]>();
  /** For each conversation, its holder and then those that wait. */
  const locks = new Map<string, Subscriber<Release>[]>();
  const transcript = (idOrPath: string): readonly ClaudeEvent[] | undefined => eventsOf(basename(idOrPath, '.jsonl'));

  function grant(id: string): void {
    const queue = locks.get(id) ?? [];
    while (queue[0]?.closed) queue.shift();
    queue[0]?.next(() => {
      queue.shift();
      grant(id);
      return EMPTY;
    });
  }

  function hasResults(path: string, toolUseIds: readonly string[]): boolean {
    const answered = (transcript(path) ?? [])
      .flatMap((event) => (event.type === 'user' && Array.isArray(event.message.content) ? event.message.content : []))
      .map((block) => block.type === 'tool_result' && block.tool_use_id);
    return toolUseIds.every((id) => answered.includes(id));
  }

  function lastUuidOf(events: readonly ClaudeEvent[]): string | undefined {
    const last = events.findLast((event) => !('parent_tool_use_id' in event && event.parent_tool_use_id));
    return last?.type === 'prompt' ? last.id : last && 'uuid' in last ? last.uuid : undefined;
  }

  return {
    history$: (idOrPath) => defer(() => from([...(transcript(idOrPath) ?? [])])),
    head$: (idOrPath) =>
      defer(() => {
        const events = transcript(idOrPath);
        return of(events && { lastUuid: lastUuidOf(events) });
      }),
    latestId$: () => defer(() => of(latestId())),
    lock$: (id) =>
      new Observable((subscriber) => {
        const queue = locks.get(id) ?? [];
        locks.set(id, queue);
        if (queue.push(subscriber) === 1) grant(id);
      }),
    journal$: (id) => defer(() => of(journals.get(id) ?? [])),
    append$: (id, entry) =>
      defer(() => {
        const entries = entry.reset ? [] : (journals.get(id) ?? []);
        entries.push(JSON.parse(JSON.stringify(entry)) as JournalEntry);
        return of(clears(entry) ? journals.delete(id) : journals.set(id, entries));
      }),
    journalIds$: () => defer(() => [...journals.keys()]),
    mirror$: () => EMPTY,
    hasResults$: (path, ids) => defer(() => of(hasResults(path, ids))),
    restore$: () => EMPTY,
    setAside$: () => EMPTY,
  };
}
