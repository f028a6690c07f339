import {
  BehaviorSubject,
  defer,
  EMPTY,
  first,
  ignoreElements,
  Subject,
  Subscription,
  tap,
  type Observable,
} from 'rxjs';
import { toClaudeError, type ClaudeError } from '../errors/claude-error.js';

/** Writes to a store, one at a time and in order. One that fails is kept, and is tried again ahead of the next. */
export class WriteQueue {
  /** Emits each time that a write has failed. */
  readonly error$ = new Subject<ClaudeError>();
  readonly #writes: Observable<unknown>[] = [];
  readonly #status$ = new BehaviorSubject<'written' | 'writing' | ClaudeError>('written');
  #writing: Subscription | undefined;

  /** Completes once all that was added has been written, and errors if that cannot be done. */
  readonly written$: Observable<never> = defer(() => {
    this.#start();
    if (this.#status$.value === 'written') return EMPTY;
    return this.#status$.pipe(
      first((status) => status !== 'writing'),
      tap((status) => {
        if (status !== 'written') throw status;
      }),
      ignoreElements(),
    );
  });

  add(write$: Observable<unknown>): void {
    this.#writes.push(write$);
    this.#start();
  }

  /** Drops what is not written. Those who wait for it get this error. */
  abandon(error: ClaudeError): void {
    this.#writing?.unsubscribe();
    this.#writes.length = 0;
    this.#status$.next(error);
    this.#status$.next('written');
  }

  #start(): void {
    if (this.#status$.value === 'writing' || this.#writes.length === 0) return;
    this.#status$.next('writing');
    this.#writeNext();
  }

  #writeNext(): void {
    const [write$] = this.#writes;
    if (!write$) return this.#status$.next('written');
    const writing = new Subscription();
    this.#writing = writing;
    writing.add(
      write$.subscribe({
        complete: () => {
          this.#writes.shift();
          this.#writeNext();
        },
        error: (cause: unknown) => {
          const error = toClaudeError(cause);
          this.error$.next(error);
          this.#status$.next(error);
        },
      }),
    );
  }
}
