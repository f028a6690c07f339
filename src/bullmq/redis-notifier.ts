import type { Redis } from 'ioredis';
import { noop, Observable, Subject } from 'rxjs';

/** A connection that listens on the channels that somebody here is waiting for. */
export class RedisNotifier {
  readonly #channels = new Map<string, Subject<void>>();

  constructor(private readonly redis: Redis) {
    const notifyAll = (): void => this.#channels.forEach((message$) => message$.next());
    redis.on('error', noop);
    redis.on('message', (channel: string) => this.#channels.get(channel)?.next());
    // The ping comes back once the channels are subscribed again.
    redis.on('ready', () => void redis.ping().then(notifyAll, noop));
  }

  /** Emits on each message, and whenever one may have been missed. */
  notified$(channel: string): Observable<void> {
    return new Observable<void>((subscriber) => {
      const message$ = this.#channels.get(channel) ?? new Subject<void>();
      if (!message$.observed) this.redis.subscribe(channel).then(() => message$.next(), noop);
      this.#channels.set(channel, message$);
      message$.subscribe(subscriber);
      return () => {
        if (message$.observed) return;
        this.#channels.delete(channel);
        this.redis.unsubscribe(channel).catch(noop);
      };
    });
  }

  close(): void {
    this.redis.disconnect();
  }
}
