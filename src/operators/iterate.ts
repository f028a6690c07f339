import { Subject, takeUntil, type Observable } from 'rxjs';
import { invalidOptions } from '../errors/claude-error.js';
import { bufferLimit, type BufferOptions } from './buffer-limit.js';

/** First in, first out, in constant time at any length, which an array's `shift` is not. */
class Queue<T> {
  #front: T[] = [];
  #back: T[] = [];

  get length(): number {
    return this.#front.length + this.#back.length;
  }

  push(item: T): void {
    this.#back.push(item);
  }

  shift(): T {
    if (this.#front.length === 0) {
      this.#front = this.#back.reverse();
      this.#back = [];
    }
    return this.#front.pop()!;
  }
}

const DONE = { done: true, value: undefined } as const;

/**
 * An Observable as an async iterator. The first `next()` subscribes, and leaving the loop unsubscribes.
 *
 * A run cannot be paused, so values wait for a slow loop. When `maxBuffered` are waiting and another comes, the run
 * is stopped; the loop gets those that waited, and then an error.
 *
 * @example
 * for await (const text of iterate(claude.query('Hello').pipe(textDeltas()))) process.stdout.write(text);
 */
export function iterate<T>(source$: Observable<T>, options: BufferOptions = {}): AsyncIterableIterator<T> {
  const limit = bufferLimit(options);
  const ended$ = new Subject<void>();
  const readers = new Queue<{ resolve: (result: IteratorResult<T>) => void; reject: (error: unknown) => void }>();
  let values = new Queue<T>();
  let failure: { error: unknown } | undefined;
  let state: 'idle' | 'running' | 'ended' = 'idle';

  function serve(): void {
    while (readers.length > 0 && (values.length > 0 || state === 'ended')) {
      const { resolve, reject } = readers.shift();
      if (values.length > 0) resolve({ done: false, value: values.shift() });
      else if (!failure) resolve(DONE);
      else {
        reject(failure.error);
        failure = undefined;
      }
    }
  }

  function end(withFailure?: { error: unknown }): void {
    if (state === 'ended') return;
    state = 'ended';
    failure = withFailure;
    ended$.next();
    serve();
  }

  function next(value: T): void {
    if (values.length >= limit) {
      const advice = 'Read faster, filter the stream first, or raise maxBuffered.';
      return end({ error: invalidOptions(`The loop fell ${limit} values behind, so iterate stopped it. ${advice}`) });
    }
    values.push(value);
    serve();
  }

  function start(): void {
    state = 'running';
    source$.pipe(takeUntil(ended$)).subscribe({ next, error: (error: unknown) => end({ error }), complete: end });
  }

  return {
    next: () =>
      new Promise((resolve, reject) => {
        readers.push({ resolve, reject });
        if (state === 'idle') start();
        serve();
      }),
    return() {
      values = new Queue();
      failure = undefined;
      end();
      return Promise.resolve(DONE);
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
