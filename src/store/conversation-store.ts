import {
  catchError,
  concat,
  defer,
  EMPTY,
  first,
  ignoreElements,
  map,
  merge,
  Observable,
  of,
  onErrorResumeNext,
  repeat,
  Subject,
  Subscription,
  tap,
  throwError,
  timer,
} from 'rxjs';
import { toClaudeError, type ClaudeError } from '../errors/claude-error.js';
import type { MirrorFrame } from '../events/schemas/control.js';
import { entryBetween, type FlatRecord } from './journal.js';
import type { Release, Storage, TranscriptHead } from './storage.js';
import { WriteQueue } from './write-queue.js';

/** The transcript lags behind stdout, by up to 100 ms. It is looked at for about three seconds. */
const POLLS = { count: 60, delay: (count: number) => timer(Math.min(2 * count, 100)) };
/** A command's last line is on no frame, so the wait for that is short. */
const LAST_LINE_POLLS = { ...POLLS, count: 20 };

/** How a transcript stands. */
export interface Look {
  readonly head: TranscriptHead | undefined;
  /** Whether another writer has added to the transcript since this one last looked. */
  readonly hasMovedOn: boolean;
}

const FROM_EARLIER_HOLD: FlatRecord = {};

interface Lock {
  readonly id: string;
  readonly holding: Subscription;
  release?: Release;
}

/** One writer's dealings with a stored conversation: its lock, its journal and its transcript. */
export class ConversationStore {
  readonly #writes = new WriteQueue();
  readonly #lockError$ = new Subject<ClaudeError>();
  /** Emits when a write has failed, or the lock is lost. */
  readonly error$ = merge(this.#writes.error$, this.#lockError$);
  /** Completes once all that was saved or mirrored is in the store. */
  readonly saved$ = this.#writes.written$;
  #lock: Lock | undefined;
  /** The wait between the end of a hold and the release of its lock. */
  #lingering: Subscription | undefined;
  #journal: { readonly id: string; readonly record: FlatRecord | undefined } | undefined;
  /** The transcript's last message when this writer last looked. */
  #seen: { readonly lastUuid: string | undefined } | undefined;
  #isInReach = true;
  /** Set from the loss of the lock until the next hold, since another writer may have the conversation by now. */
  #lostBecause: ClaudeError | undefined;

  constructor(
    readonly storage: Storage,
    private readonly newId: () => string,
  ) {}

  /** Looks at a conversation's transcript, whoever holds it. `path` is its file, where that is named. */
  look$(id: string, path?: string): Observable<Look> {
    return this.storage.head$(path ?? id).pipe(
      map((head) => {
        const hasMovedOn = this.#seen !== undefined && (this.#seen.lastUuid !== head?.lastUuid || !!head?.isOnlyLocal);
        this.#seen = { lastUuid: head?.lastUuid };
        return { head, hasMovedOn };
      }),
    );
  }

  /** Emits once the lock is held: `true` if it was taken just now, so that the conversation must be read again. */
  hold$(id: string): Observable<boolean> {
    return defer(() => {
      this.#lingering?.unsubscribe();
      if (this.#lock?.id === id && this.#journal && !this.#lostBecause) return of(false);
      return concat(this.saved$, this.#take$(id)).pipe(
        tap(() => (this.#lostBecause = undefined)),
        map(() => true),
      );
    });
  }

  /** Says what the journal holds, for the next `save` to build on. The first entry of a hold is a whole record. */
  startFrom(id: string, hasRecord: boolean): void {
    this.#journal = { id, record: hasRecord ? FROM_EARLIER_HOLD : undefined };
  }

  /** Keeps a record, or with none forgets the last. A conversation that is new, or has a new id, is locked from now. */
  save(id: string, record: FlatRecord | undefined): void {
    if (this.#lostBecause) return;
    const before = this.#journal;
    if (before && before.id !== id) this.#append(before.id, undefined, { clearedTo: id });
    if (this.#lock?.id !== id) this.#take$(id).subscribe({ error: (error: unknown) => this.#onLockLost(error) });
    const earlier = before?.id === id ? before.record : undefined;
    this.#journal = { id, record };
    this.#append(id, earlier === FROM_EARLIER_HOLD && record ? undefined : earlier, record);
  }

  mirror(id: string, frame: MirrorFrame): void {
    if (!this.#lostBecause) this.#writes.add(this.storage.mirror$(id, frame));
  }

  /** Completes once the transcript has the results of these calls, or has proved to be on another machine. */
  hasResults$(path: string, toolUseIds: readonly string[]): Observable<never> {
    if (!this.#isInReach) return EMPTY;
    return concat(this.saved$, this.storage.hasResults$(path, toolUseIds)).pipe(
      repeat(POLLS),
      first(Boolean, false),
      tap((isWritten) => (this.#isInReach = isWritten)),
      ignoreElements(),
    );
  }

  /** Ends a hold. The lock goes once the transcript has the message `lastUuid`, or stays if it is needed again by then. */
  letGo(lastUuid: string | undefined): void {
    const id = this.#lock?.id;
    if (id === undefined) return;
    const flushed$ = concat(this.saved$, this.storage.ownHead$?.(id) ?? this.storage.head$(id)).pipe(
      repeat(LAST_LINE_POLLS),
      tap((head) => (this.#seen = { lastUuid: head?.lastUuid })),
      first((head) => !head || !lastUuid || head.lastUuid === lastUuid, undefined),
    );
    // A wait for the lock that is given up has written nothing.
    const done$ = this.#journal && !this.#lostBecause ? onErrorResumeNext(flushed$) : EMPTY;
    this.#lingering = done$.subscribe({ complete: () => this.#release() });
  }

  /** Completes once all is written and the lock is gone. It errors if a write has failed for good. */
  close$(): Observable<never> {
    return defer(() => {
      this.#lingering?.unsubscribe();
      const unlock$ = defer(() => this.#unlock());
      const lost = this.#lostBecause;
      return concat(
        (lost ? throwError(() => lost) : this.saved$).pipe(
          catchError((error: unknown) =>
            concat(
              unlock$,
              throwError(() => error),
            ),
          ),
        ),
        unlock$,
      );
    });
  }

  #append(id: string, before: FlatRecord | undefined, after: FlatRecord | undefined): void {
    const entry = entryBetween(before, after, this.newId);
    if (entry) this.#writes.add(this.storage.append$(id, entry));
  }

  #take$(id: string): Observable<unknown> {
    return new Observable((subscriber) => {
      this.#release();
      const lock: Lock = { id, holding: new Subscription() };
      this.#lock = lock;
      lock.holding.add(
        this.storage.lock$(id).subscribe({
          next: (release) => {
            lock.release = release;
            subscriber.next(undefined);
            subscriber.complete();
          },
          error: (error: unknown) => {
            if (subscriber.closed) this.#onLockLost(error);
            else subscriber.error(error);
          },
        }),
      );
    });
  }

  /** What is not written stays in the CLI's own transcript, from where the next hold stores it. */
  #onLockLost(error: unknown): void {
    this.#lostBecause = toClaudeError(error);
    this.#seen = { lastUuid: undefined };
    this.#lockError$.next(this.#lostBecause);
    this.#writes.abandon(this.#lostBecause);
  }

  /** Unlocks in the background, where a new hold does not cut it short. */
  #release(): void {
    this.#unlock().subscribe();
  }

  /** A lock that cannot be released lapses, which is no reason to fail the run. */
  #unlock(): Observable<never> {
    const lock = this.#lock;
    this.#lock = undefined;
    this.#journal = undefined;
    lock?.holding.unsubscribe();
    return onErrorResumeNext(defer(() => lock?.release?.() ?? EMPTY)).pipe(ignoreElements());
  }
}
