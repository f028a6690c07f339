import type { Observable, Subscription } from 'rxjs';

/**
 * A stream that makes its chunks from the newest value, and only when its reader asks. So a slow reader skips values,
 * holds up nothing and has no queue. The first read subscribes, and cancelling unsubscribes.
 */
export function pullLatest<Value, Chunk>(
  values$: Observable<Value>,
  toChunks: (value: Value) => readonly Chunk[],
): ReadableStream<Chunk> {
  let subscription: Subscription | undefined;
  let unread: { value: Value } | undefined;
  let ending: ((controller: ReadableStreamDefaultController<Chunk>) => void) | undefined;
  let wake = (): void => undefined;

  const subscribe = () =>
    values$.subscribe({
      next: (value) => ((unread = { value }), wake()),
      error: (error: unknown) => ((ending = (controller) => controller.error(error)), wake()),
      complete: () => ((ending = (controller) => controller.close()), wake()),
    });

  async function nextChunks(): Promise<readonly Chunk[]> {
    for (;;) {
      if (!unread && !ending) await new Promise<void>((resolve) => (wake = resolve));
      if (!unread) return [];
      const { value } = unread;
      unread = undefined;
      const chunks = toChunks(value);
      if (chunks.length > 0) return chunks;
    }
  }

  return new ReadableStream<Chunk>(
    {
      async pull(controller) {
        subscription ??= subscribe();
        try {
          const chunks = await nextChunks();
          for (const chunk of chunks) controller.enqueue(chunk);
          if (chunks.length === 0) ending?.(controller);
        } catch (error) {
          subscription.unsubscribe();
          throw error;
        }
      },
      cancel: () => subscription?.unsubscribe(),
    },
    { highWaterMark: 0 },
  );
}
