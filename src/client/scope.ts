import { endWith, ignoreElements, lastValueFrom, NEVER, Subject, takeUntil, timer, type Observable } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Message } from '../turns/messages.js';

const DEFAULT_GRACE_MS = 25_000;

/** Something that a client waits for when it closes: a conversation, or a subcommand. */
export interface Tracked {
  /** Completes when it is over. A conversation that was suspended emits its id first. */
  readonly ended$: Observable<string | undefined>;
  post?(message: Message): void;
}

/** The work of a client, or of a copy that `with` has made. A copy's is its parent's too. */
export class Scope {
  readonly #events$ = new Subject<ClaudeEvent>();
  readonly #closing = new AbortController();
  readonly #tracked = new Set<Tracked>();
  #drained: Promise<string[]> | undefined;

  constructor(private readonly parent?: Scope) {}

  /** Completes when this client, or one that it is a copy of, has closed. */
  get events$(): Observable<ClaudeEvent> {
    return this.#events$.pipe(takeUntil(this.parent?.events$.pipe(ignoreElements(), endWith(undefined)) ?? NEVER));
  }

  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  /** Throws once this client, or one that it is a copy of, is being drained. */
  checkTakesWork(): void {
    if (this.#drained) throw new ClaudeError('aborted', 'The client is drained, and takes no new work.');
    this.parent?.checkTakesWork();
  }

  emit(event: ClaudeEvent): void {
    if (this.#events$.observed) this.#events$.next(event);
    this.parent?.emit(event);
  }

  /** Keeps hold of some work until the function that this gives is called. */
  track(work: Tracked): () => void {
    const untrackAbove = this.parent?.track(work);
    this.#tracked.add(work);
    return () => {
      this.#tracked.delete(work);
      untrackAbove?.();
    };
  }

  async close(reason = 'the client is closed'): Promise<void> {
    const ends = this.#ends([...this.#tracked]);
    this.#closing.abort(reason);
    await ends;
    this.#events$.complete();
  }

  drain(graceMs = DEFAULT_GRACE_MS): Promise<string[]> {
    if (this.#drained) return this.#drained;
    const conversations = [...this.#tracked].filter((work) => work.post !== undefined);
    const grace = timer(graceMs).subscribe(() => conversations.forEach((work) => work.post?.({ type: 'graceOver' })));
    this.#drained = this.#ends(conversations).then(async (ids) => {
      grace.unsubscribe();
      await this.close('the client is drained');
      return ids.filter((id) => id !== undefined);
    });
    for (const work of conversations) work.post?.({ type: 'drain' });
    return this.#drained;
  }

  #ends(all: readonly Tracked[]): Promise<(string | undefined)[]> {
    return Promise.all(all.map(({ ended$ }) => lastValueFrom(ended$, { defaultValue: undefined })));
  }
}
