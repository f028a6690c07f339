import { asyncScheduler, Observable, type Subscriber, type Subscription } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';

/** The longest that the second request after a pause waits for the first to be answered. */
const FIRST_GAP_MS = 1000;
/** Each gap is this share of the one before, so that a busy client gets back to its full speed. */
const GAP_FACTOR = 0.8;
/** A limit is forgotten once its gap is this short, or when nobody has asked for this long. */
const FORGET = { gapMs: 20, idleMs: 60_000 };

interface Limit {
  pausedUntil: number;
  nextStartAt: number;
  gapMs: number;
  timer?: Subscription;
  /** Each waiting request, with the longest pause that it will sit out. */
  readonly waiting: Map<Subscriber<never>, number>;
}

const tooLong = (retryAfterMs: number): ClaudeError =>
  new ClaudeError(
    'rate_limit',
    `The API has limited this credential and model for another ${Math.ceil(retryAfterMs / 1000)} s, which is longer ` +
      'than retry.maxRetryAfterMs. No request was made.',
    { retryAfterMs },
  );

/** A client's pauses after a 429. A key names a credential and a model. After a pause, its requests start one by one. */
export class RateLimits {
  readonly #limits = new Map<string, Limit>();

  /** Whether any request could have to wait. It spares the others the work of finding their key. */
  get isActive(): boolean {
    for (const [key, { waiting, gapMs, nextStartAt }] of this.#limits) {
      const isOver = gapMs < FORGET.gapMs || asyncScheduler.now() > nextStartAt + FORGET.idleMs;
      if (isOver && waiting.size === 0) this.#limits.delete(key);
    }
    return this.#limits.size > 0;
  }

  isPaused(key: string): boolean {
    return (this.#limits.get(key)?.pausedUntil ?? 0) > asyncScheduler.now();
  }

  pause(key: string, forMs: number): void {
    const limit: Limit = this.#limits.get(key) ?? { pausedUntil: 0, nextStartAt: 0, gapMs: 0, waiting: new Map() };
    this.#limits.set(key, limit);
    limit.pausedUntil = Math.max(limit.pausedUntil, asyncScheduler.now() + forMs);
    limit.nextStartAt = limit.pausedUntil;
    limit.gapMs = FIRST_GAP_MS;
    this.#serve(limit);
  }

  /** A response has begun, so the next request need not wait out its gap. */
  onResponse(key: string): void {
    const limit = this.#limits.get(key);
    if (!limit || this.isPaused(key)) return;
    limit.nextStartAt = asyncScheduler.now();
    this.#serve(limit);
  }

  /** Completes when a request may start. Errors as soon as the pause is known to last longer than `maxWaitMs`. */
  turn$(key: string, maxWaitMs: number): Observable<never> {
    return new Observable<never>((subscriber) => {
      const limit = this.#limits.get(key);
      if (!limit) return subscriber.complete();
      subscriber.add(() => {
        limit.waiting.delete(subscriber);
        if (limit.waiting.size === 0) limit.timer?.unsubscribe();
      });
      limit.waiting.set(subscriber, maxWaitMs);
      this.#serve(limit);
    });
  }

  #serve(limit: Limit): void {
    const now = asyncScheduler.now();
    const pauseMs = limit.pausedUntil - now;
    for (const [waiter, maxWaitMs] of limit.waiting) if (pauseMs > maxWaitMs) waiter.error(tooLong(pauseMs));
    const [first] = limit.waiting.keys();
    if (first && now >= limit.nextStartAt) {
      limit.nextStartAt = now + limit.gapMs;
      limit.gapMs = Math.floor(limit.gapMs * GAP_FACTOR);
      first.complete();
    }
    limit.timer?.unsubscribe();
    if (limit.waiting.size > 0)
      limit.timer = asyncScheduler.schedule(() => this.#serve(limit), limit.nextStartAt - now);
  }
}
