import type { Redis } from 'ioredis';
import { noop, Observable, Subject } from 'rxjs';

/** A connection that listens on the channels that somebody here is waiting for. */
export class Bell {
  readonly #channels = new Map<string, Subject<void>>();

  constructor(private readonly redis: Redis) {
    const ringAll = (): void => this.#channels.forEach((rings$) => rings$.next());
    redis.on('error', noop);
    redis.on('message', (channel: string) => this.#channels.get(channel)?.next());
    // The ping comes back once the channels are subscribed again.
    redis.on('ready', () => void redis.ping().then(ringAll, noop));
  }

  /** Emits on each message, and whenever one may have been missed. */
  rings(channel: string): Observable<void> {
    return new Observable<void>((subscriber) => {
      const rings$ = this.#channels.get(channel) ?? new Subject<void>();
      if (!rings$.observed) this.redis.subscribe(channel).then(() => rings$.next(), noop);
      this.#channels.set(channel, rings$);
      rings$.subscribe(subscriber);
      return () => {
        if (rings$.observed) return;
        this.#channels.delete(channel);
        this.redis.unsubscribe(channel).catch(noop);
      };
    });
  }

  close(): void {
    this.redis.disconnect();
  }
}
