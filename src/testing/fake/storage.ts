import { basename } from 'node:path';
import { defer, EMPTY, from, Observable, of, type Subscriber } from 'rxjs';
import type { ClaudeEvent } from '../../index.js';
import { clears, toolResultsIn, type JournalEntry, type Release, type Storage } from '../../internal.js';

export interface Transcripts {
  eventsOf(id: string): readonly ClaudeEvent[] | undefined;
  latestId(): string | undefined;
  onTurnStored(id: string): void;
}

/** The process that a client lives in. */
export interface FakeHost {
  isAlive: boolean;
}

interface Claim {
  readonly host: FakeHost;
  readonly subscriber: Subscriber<Release>;
}

function lastUuidOf(events: readonly ClaudeEvent[]): string | undefined {
  const last = events.findLast((event) => !('parent_tool_use_id' in event && event.parent_tool_use_id));
  return last?.type === 'prompt' ? last.id : last && 'uuid' in last ? last.uuid : undefined;
}

function hasResults(events: readonly ClaudeEvent[], toolUseIds: readonly string[]): boolean {
  const answered = events
    .flatMap((event) => (event.type === 'user' ? toolResultsIn(event) : []))
    .map(({ tool_use_id }) => tool_use_id);
  return toolUseIds.every((id) => answered.includes(id));
}

/** The disk of a fake: it is in memory, and takes no time. */
export class MemoryDisk {
  readonly #journals = new Map<string, JournalEntry[]>();
  /** For each conversation, its holder and then those that wait. */
  readonly #locks = new Map<string, Claim[]>();

  constructor(private readonly transcripts: Transcripts) {}

  /** What the journal says of a conversation's turn: `live`, `paused` or `none`. */
  storedTurn(id: string): unknown {
    return this.#journals.get(id)?.findLast(({ set }) => set?.turn)?.set?.turn ?? 'none';
  }

  /** Frees the locks of a host that has died. */
  unlockAll(host: FakeHost): void {
    for (const [id, [holder]] of this.#locks) if (holder?.host === host) this.#release(id, holder);
  }

  /** The disk as one host has it. Once that is dead, it writes nothing. */
  storageFor(host: FakeHost): Storage {
    const transcript = (idOrPath: string): readonly ClaudeEvent[] | undefined =>
      this.transcripts.eventsOf(basename(idOrPath, '.jsonl'));
    return {
      history$: (idOrPath) => defer(() => from([...(transcript(idOrPath) ?? [])])),
      head$: (idOrPath) =>
        defer(() => {
          const events = transcript(idOrPath);
          return of(events && { lastUuid: lastUuidOf(events) });
        }),
      latestId$: () => defer(() => of(this.transcripts.latestId())),
      lock$: (id) =>
        new Observable((subscriber) => {
          const queue = this.#locks.get(id) ?? [];
          this.#locks.set(id, queue);
          if (queue.push({ host, subscriber }) === 1) this.#grant(id);
        }),
      journal$: (id) => defer(() => of(this.#journals.get(id) ?? [])),
      append$: (id, entry) => defer(() => of(host.isAlive && this.#append(id, entry))),
      journalIds$: () => defer(() => [...this.#journals.keys()]),
      mirror$: () => EMPTY,
      hasResults$: (path, ids) => defer(() => of(hasResults(transcript(path) ?? [], ids))),
      restore$: () => EMPTY,
      setAside$: () => EMPTY,
    };
  }

  #append(id: string, entry: JournalEntry): void {
    const entries = entry.reset ? [] : (this.#journals.get(id) ?? []);
    entries.push(JSON.parse(JSON.stringify(entry)) as JournalEntry);
    if (clears(entry)) this.#journals.delete(id);
    else this.#journals.set(id, entries);
    if (entry.reset || entry.set?.turn) this.transcripts.onTurnStored(id);
  }

  #grant(id: string): void {
    const queue = this.#locks.get(id) ?? [];
    while (queue[0]?.subscriber.closed) queue.shift();
    const [claim] = queue;
    claim?.subscriber.next(() => {
      this.#release(id, claim);
      return EMPTY;
    });
  }

  #release(id: string, claim: Claim): void {
    const queue = this.#locks.get(id) ?? [];
    if (queue[0] !== claim) return;
    queue.shift();
    this.#grant(id);
  }
}
