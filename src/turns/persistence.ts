import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import {
  catchError,
  concat,
  concatWith,
  defer,
  EMPTY,
  finalize,
  ignoreElements,
  map,
  merge,
  mergeMap,
  NEVER,
  of,
  onErrorResumeNext,
  switchMap,
  tap,
  toArray,
  type Observable,
} from 'rxjs';
import { checkNotOwn$ } from '../connection/host-code.js';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { toolResultsIn } from '../events/tool-results.js';
import { isTranscriptPath, uuid } from '../options/checks.js';
import { hasTranscript } from '../options/compile.js';
import type { HookInput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import { restoreSetUp, storedSetUpOf, type StoredSetUp } from '../options/stored-set-up.js';
import { ConversationStore } from '../store/conversation-store.js';
import type { Storage, TranscriptHead } from '../store/storage.js';
import { dataOf } from './draft.js';
import { readRecord$, savedIn, type JournalRecord } from './journal-record.js';
import type { Message, Stored } from './messages.js';
import { hasWork, savedOf, withoutOverruled } from './saved.js';
import type { Rules, State, Turn } from './state.js';

/** Shows a history that another writer has added to, and emits it. */
export type Reload = (stored: Stored) => Observable<readonly ClaudeEvent[]>;

/** How a conversation is set up. */
export interface SetUp {
  readonly kind: Rules['kind'];
  /** The client's `name`. */
  readonly name: string;
  readonly options: Options;
  /** Those of the options that the caller gave for this conversation. */
  readonly own: Options;
}

export function rulesOf(runId: string, { kind, options }: SetUp): Rules {
  const { maxToolCalls, maxTurns, retry, apiRetries, idleMs } = options;
  const hasProcessPerTurn = kind === 'session' && idleMs === 0;
  return {
    runId,
    kind,
    hasTranscript: hasTranscript(options),
    hasProcessPerTurn,
    cliRetries: apiRetries !== 0,
    maxToolCalls,
    maxTurns,
    retry,
  };
}

/** The id of the conversation that these options take up without forking it, if they name one. */
export function resumedIdOf({ resume, forkSession }: Options): string | undefined {
  const named = resume && isTranscriptPath(resume) ? basename(resume, '.jsonl') : resume;
  return !forkSession && uuid.accepts(named) ? named?.toLowerCase() : undefined;
}

function idsIn(event: ClaudeEvent): string[] {
  if (event.type === 'prompt') return [event.id];
  return event.type === 'user' ? toolResultsIn(event).map(({ tool_use_id }) => tool_use_id) : [];
}

const storageError = (cause: unknown): ClaudeError =>
  cause instanceof ClaudeError
    ? cause
    : new ClaudeError('storage', `The conversation cannot be read: ${messageOf(cause)}`, { cause });

const transcriptLost = (sessionId: string): ClaudeError =>
  new ClaudeError('storage', `The store has unfinished work of ${sessionId}, but has lost its transcript.`, {
    sessionId,
  });

/** Joins the state machine to its store. It also owns the set-up, which a stored run can tighten. */
export class Persistence {
  readonly store: ConversationStore;
  readonly saved$: Observable<never>;
  /** The last message that the CLI has shown, which its transcript must have before another writer reads that. */
  lastUuid: string | undefined;
  #storedSetUp: StoredSetUp | undefined;

  /** `isNew` is for a conversation whose id nobody else knows yet. */
  constructor(
    public setUp: SetUp,
    public isNew: boolean,
    storageOf: (options: () => Options) => Storage,
    newId: () => string,
    private readonly state: () => State,
    private readonly reload$: Reload,
  ) {
    this.store = new ConversationStore(
      storageOf(() => this.setUp.options),
      newId,
    );
    this.saved$ = this.store.saved$;
  }

  /** Reads what is stored under a session's id, without holding it. */
  open$(id: string): Observable<Stored> {
    return this.#record$(id).pipe(
      switchMap((record) => (this.#leadsOn(record) ? this.open$(record.clearedTo) : this.#takeUp$(id, record))),
    );
  }

  /** Emits once this is the conversation's one writer, which it stays until this is unsubscribed. */
  hold$(): Observable<Message> {
    // A session holds for all its callers, and checks each `send`.
    const checked$ = (id: string): Observable<never> => (this.setUp.kind === 'session' ? EMPTY : checkNotOwn$(id));
    const held$ = defer(() => this.#idToHold$()).pipe(
      switchMap((id) => (id === undefined ? of(undefined) : merge(checked$(id), this.#lockAndRead$(id)))),
      map((stored): Message => ({ type: 'held', stored })),
      catchError((error: unknown) => of<Message>({ type: 'holdFailed', error: dataOf(storageError(error)) })),
    );
    return held$.pipe(
      concatWith(NEVER),
      finalize(() => {
        const { closing, process } = this.state();
        // Closing the store frees the lock, with no need to look at the transcript.
        if (!closing || process) this.store.letGo(process && this.lastUuid);
      }),
    );
  }

  save(state: State): void {
    const { sessionId } = state.resume;
    if (!state.rules.hasTranscript || sessionId === undefined || state.refusal) return;
    const { name, options, own } = this.setUp;
    const saved = savedOf(state);
    this.store.save(sessionId, saved && { ...saved, setUp: (this.#storedSetUp ??= storedSetUpOf(name, options, own)) });
  }

  /** With a store, each step is saved before the next. So it is for a retry, which must find what has run. */
  stepSaved$({ agent_id, transcript_path, tool_calls }: HookInput<'PostToolBatch'>): Observable<never> {
    const { sessionStore, retry } = this.setUp.options;
    if (agent_id || !(sessionStore ?? retry) || !hasTranscript(this.setUp.options)) return EMPTY;
    return this.store.hasResults$(
      transcript_path,
      tool_calls.map(({ tool_use_id }) => tool_use_id),
    );
  }

  /** Emits those of the prompts, and of a turn's calls, that the transcript has, the calls with their results. */
  inspect$({ prompt, joined, calls }: Turn): Observable<string[]> {
    const { resume, queue } = this.state();
    const { sessionId } = resume;
    if (sessionId === undefined || !hasTranscript(this.setUp.options)) return of([]);
    const wanted = new Set([
      ...[prompt ?? [], joined, queue].flat().map(({ uuid }) => uuid),
      ...calls.map(({ id }) => id),
    ]);
    return concat(this.restore$(sessionId), this.store.storage.history$(this.#pathOf(sessionId) ?? sessionId)).pipe(
      mergeMap((event) => idsIn(event).filter((id) => wanted.has(id))),
      toArray(),
    );
  }

  restore$(id: string | undefined): Observable<never> {
    if (id === undefined) return EMPTY;
    const { storage } = this.store;
    const { options } = this.setUp;
    // A fork, or a run that keeps no transcript, holds no lock and so has not looked at its source.
    const hasLooked = hasTranscript(options) && resumedIdOf(options) !== undefined;
    const source$ =
      !hasLooked && id === options.resume && options.cwd === undefined ? defer(() => storage.head$(id)) : EMPTY;
    const moved$ = source$.pipe(tap((head) => this.#goToFolderOf(head)));
    return concat(this.saved$, moved$, storage.restore$(id)).pipe(ignoreElements());
  }

  setAside$(): Observable<unknown> {
    return onErrorResumeNext(this.store.storage.setAside$(this.state().resume.sessionId ?? ''));
  }

  #idToHold$(): Observable<string | undefined> {
    const { options } = this.setUp;
    const wasNew = this.isNew;
    this.isNew = false;
    if (wasNew || !hasTranscript(options)) return of(undefined);
    const id = this.state().resume.sessionId ?? resumedIdOf(options);
    return id === undefined && options.continue && !options.forkSession ? this.store.storage.latestId$() : of(id);
  }

  /** A session follows a `/clear`. The option `resume` asks for that very history. */
  #leadsOn(record: JournalRecord | undefined): record is { readonly clearedTo: string } {
    const { id, resume } = this.setUp.options;
    return record !== undefined && 'clearedTo' in record && id !== undefined && !resume;
  }

  #lockAndRead$(id: string): Observable<Stored | undefined> {
    const read$ = (record: JournalRecord | undefined): Observable<Stored> =>
      this.#takeUp$(id, record).pipe(
        switchMap((stored) => this.#showIfOutdated$(stored)),
        tap(({ saved }) => this.store.startFrom(id, saved !== undefined)),
      );
    const readOrFollow$ = this.#record$(id).pipe(
      switchMap((record) => (this.#leadsOn(record) ? this.#lockAndRead$(record.clearedTo) : read$(record))),
    );
    return this.store.hold$(id).pipe(switchMap((isTakenNow) => (isTakenNow ? readOrFollow$ : of(undefined))));
  }

  #showIfOutdated$(stored: Stored): Observable<Stored> {
    const { hasMovedOn, saved } = stored;
    const hasEnded = this.state().phase.name === 'suspended' && !(saved && hasWork(saved));
    if (!hasMovedOn && !hasEnded) return of(stored);
    const promptUuidsIn = (history: readonly ClaudeEvent[]): string[] =>
      history.flatMap((event) => (event.type === 'prompt' ? event.id : []));
    return this.reload$(stored).pipe(map((history) => ({ ...stored, promptUuids: promptUuidsIn(history) })));
  }

  #record$(id: string): Observable<JournalRecord | undefined> {
    return defer(() => readRecord$(this.store.storage, id));
  }

  /** The stored set-up comes first, since it names the folder on which a store's key for the transcript depends. */
  #takeUp$(id: string, record: JournalRecord | undefined): Observable<Stored> {
    const { kind } = this.setUp;
    const stored = savedIn(record);
    const saved = stored && withoutOverruled(stored, stored.setUp.options, this.setUp.own);
    const goesOn = stored && hasWork(stored) && (kind === 'session' || kind === 'resume');
    const restored = goesOn ? restoreSetUp(this.setUp.options, this.setUp.own, stored.setUp) : undefined;
    if (restored) this.#change(restored.options, restored.own);
    return this.store.look$(id, this.#pathOf(id)).pipe(
      map(({ head, hasMovedOn }) => {
        const { options, own } = this.setUp;
        // A store has each step before the next, and all of a turn that was paused.
        const hadHistory = goesOn && (stored.steps > 0 || (stored.turn === 'paused' && stored.isSubmitted));
        if (hadHistory && options.sessionStore && !head) throw transcriptLost(id);
        // A conversation goes on in its own folder, unless the caller names another.
        const named = kind === 'session' ? own.cwd : options.cwd;
        if (named === undefined) this.#goToFolderOf(head);
        // An option that names a conversation is given to the CLI as it is, for its first process.
        const isOwn = options.id !== undefined && (!options.resume || !!options.forkSession || !!goesOn);
        return {
          sessionId: id,
          hasTranscript: isOwn && head?.lastUuid !== undefined,
          hasMovedOn,
          saved,
          rules: rulesOf(this.state().rules.runId, this.setUp),
          refusal: restored?.refusal && dataOf(restored.refusal),
        };
      }),
    );
  }

  #goToFolderOf(head: TranscriptHead | undefined): void {
    if (head?.cwd && existsSync(head.cwd)) this.#change({ ...this.setUp.options, cwd: head.cwd }, this.setUp.own);
  }

  #change(options: Options, own: Options): void {
    this.setUp = { ...this.setUp, options, own };
    this.#storedSetUp = undefined;
  }

  #pathOf(id: string): string | undefined {
    const { options } = this.setUp;
    return resumedIdOf(options) === id && isTranscriptPath(options.resume ?? '') ? options.resume : undefined;
  }
}
