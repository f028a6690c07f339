import type { Observable } from 'rxjs';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Command, Spawn } from '../process/spawn.js';

/** The CLI's transcripts, as far as sessions and retries need them. */
export interface Transcripts {
  /** The events of a conversation, by its id or its transcript's path. Empty if there is none. */
  read(idOrPath: string, command: Command): Observable<ClaudeEvent>;
  /** Emits whether the transcript holds a result for each of these calls. */
  hasToolResults(path: string, toolUseIds: readonly string[]): Observable<boolean>;
  /** Frees an id whose transcript holds no conversation, by renaming the file. Completes when it has. */
  setAside?(id: string, command: Command): Observable<unknown>;
}

/** All that the protocol takes from the world outside it, so that a fake can run it in virtual time. */
export interface Host {
  readonly spawn: Spawn;
  readonly transcripts: Transcripts;
  /** Emits once the promises that are pending now have run, so that an async consumer has had its chance to leave. */
  readonly nextTask$: Observable<unknown>;
  /** A new UUID. */
  newId(): string;
}
