import type { Observable, Subscription } from 'rxjs';

/**
 * A stream that makes its chunks from the newest value, one at a time and only when its reader asks. So a slow reader
 * skips values, holds up nothing and has no queue. The first read subscribes, and cancelling unsubscribes.
 */
export function pullLatest<Value, Chunk>(
  values$: Observable<Value>,
  toChunks: (value: Value) => Iterable<Chunk>,
): ReadableStream<Chunk> {
  let subscription: Subscription | undefined;
  let unread: { value: Value } | undefined;
  let ending: ((controller: ReadableStreamDefaultController<Chunk>) => void) | undefined;
  let chunks: Iterator<Chunk, unknown> | undefined;
  let wake = (): void => undefined;

  const subscribe = () =>
    values$.subscribe({
      next(value) {
        unread = { value };
        wake();
      },
      error(error: unknown) {
        ending = (controller) => controller.error(error);
        wake();
      },
      complete() {
        ending = (controller) => controller.close();
        wake();
      },
    });

  async function giveNext(controller: ReadableStreamDefaultController<Chunk>): Promise<void> {
    for (;;) {
      const next = chunks?.next();
      if (next && !next.done) return controller.enqueue(next.value);
      if (!unread && !ending) await new Promise<void>((resolve) => (wake = resolve));
      if (!unread) return ending?.(controller);
      const { value } = unread;
      unread = undefined;
      chunks = toChunks(value)[Symbol.iterator]();
    }
  }

  return new ReadableStream<Chunk>(
    {
      pull(controller) {
        subscription ??= subscribe();
        return giveNext(controller).catch((error: unknown) => {
          subscription?.unsubscribe();
          throw error;
        });
      },
      cancel: () => subscription?.unsubscribe(),
    },
    { highWaterMark: 0 },
  );
}
