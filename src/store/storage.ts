import type { Observable } from 'rxjs';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { MirrorFrame } from '../events/schemas/control.js';
import type { JournalEntry } from './journal.js';

/** Lets a conversation go. It completes once the next writer can have it, as far as that needs waiting for. */
export type Release = () => Observable<unknown>;

/** A line of a transcript. */
export interface Line {
  readonly type?: string;
  readonly uuid?: string;
  readonly isSidechain?: boolean;
}

export const isMessage = (line: Line | undefined): boolean =>
  (line?.type === 'user' || line?.type === 'assistant') && !line.isSidechain;

/** What there is of a transcript. */
export interface TranscriptHead {
  /** The `uuid` of its last message. */
  readonly lastUuid: string | undefined;
  /** The folder that it was begun in. */
  readonly cwd?: string | undefined;
  /** Set when a store lacks it, and gets it back only from `restore$`, which comes before a new process. */
  readonly isOnlyLocal?: boolean;
}

/** Where one conversation is kept: in the CLI's own folder, in a `SessionStore`, or in a fake's memory. */
export interface Storage {
  /** The events of a conversation, by its id or its transcript's path. Empty if there is none. */
  history$(idOrPath: string): Observable<ClaudeEvent>;
  /** Emits nothing but `undefined` if there is no transcript. */
  head$(idOrPath: string): Observable<TranscriptHead | undefined>;
  /** `head$` for the one writer, which need not read again what it has written. */
  ownHead$?(id: string): Observable<TranscriptHead | undefined>;
  /** The latest conversation of the working folder, if it has one. */
  latestId$(): Observable<string | undefined>;
  /** Emits once this is the conversation's one writer. Unsubscribing ends the wait, and an error means that the hold is lost. */
  lock$(id: string): Observable<Release>;
  journal$(id: string): Observable<readonly JournalEntry[]>;
  append$(id: string, entry: JournalEntry): Observable<unknown>;
  /** Emits the id of each conversation that has a journal. */
  journalIds$(): Observable<string>;
  /** Keeps lines that the CLI has written to its own transcript. */
  mirror$(id: string, frame: MirrorFrame): Observable<unknown>;
  /** Emits whether the transcript, whose file the CLI names, has the results of these calls by now. */
  hasResults$(path: string, toolUseIds: readonly string[]): Observable<boolean>;
  /** Puts the transcript where the CLI finds it. */
  restore$(id: string): Observable<unknown>;
  /** Frees an id whose transcript holds no conversation. */
  setAside$(id: string): Observable<unknown>;
}
