import { Redis, type RedisOptions } from 'ioredis';
import {
  catchError,
  concatMap,
  connect,
  defer,
  EMPTY,
  endWith,
  filter,
  firstValueFrom,
  from,
  interval,
  map,
  merge,
  NEVER,
  noop,
  ReplaySubject,
  skip,
  startWith,
  switchAll,
  switchMap,
  takeUntil,
  throwError,
  TimeoutError,
  type MonoTypeOperatorFunction,
  type Observable,
  type ObservableInput,
} from 'rxjs';
import { ClaudeError } from '../index.js';
import { invalidOptions, MAX_TIMER_MS, messageOf } from '../internal.js';
import { RedisNotifier } from './redis-notifier.js';

/** What callers and workers both take. */
export interface FleetOptions {
  /** A `redis://` or `rediss://` URL, or ioredis options. */
  readonly connection: string | RedisOptions;
  /** The start of every key. Callers and workers with the same prefix are one fleet. Default `rxclaude`. */
  readonly prefix?: string | undefined;
  /** How long this process may be silent, or without Redis, before it counts as dead. Default 30,000. */
  readonly leaseMs?: number | undefined;
}

export function checkWhole(name: string, value: number, least: number, most = MAX_TIMER_MS): void {
  if (Number.isInteger(value) && value >= least && value <= most) return;
  throw invalidOptions(`"${name}" must be a whole number from ${least} to ${most}.`);
}

function openRedis(connection: FleetOptions['connection']): Redis {
  const retryStrategy = (times: number): number => Math.min(times * 50, 1000);
  // Commands wait out a lost connection and are then sent again, in order. So every write here bears repeating.
  const patient = { maxRetriesPerRequest: null, enableOfflineQueue: true, autoResendUnfulfilledCommands: true };
  if (typeof connection === 'string' && /^rediss?:\/\//.test(connection) && URL.canParse(connection)) {
    return new Redis(connection, { retryStrategy, ...patient });
  }
  if (Object.getPrototypeOf(connection ?? 0) !== Object.prototype) {
    throw invalidOptions('"connection" must be a redis:// URL or a plain object of ioredis options.');
  }
  const options = connection as RedisOptions;
  if (options.keyPrefix) throw invalidOptions('Give "prefix" in place of the "keyPrefix" of "connection".');
  return new Redis({ retryStrategy, ...options, ...patient, replyMapping: 'legacy' });
}

/** One process's two connections to Redis, however many runs it has: one for commands, and one to be woken on. */
export class RedisConnection {
  readonly redis: Redis;
  readonly prefix: string;
  readonly leaseMs: number;
  readonly #notifier: RedisNotifier;
  readonly #closed$ = new ReplaySubject<void>(1);
  readonly closed$ = this.#closed$.asObservable();
  #lastError: unknown;

  constructor({ connection, prefix = 'rxclaude', leaseMs = 30_000, ...others }: FleetOptions) {
    for (const key of Object.keys(others)) throw invalidOptions(`Unknown option "${key}".`);
    if (typeof prefix !== 'string' || !prefix) throw invalidOptions('"prefix" must be a non-empty string.');
    checkWhole('leaseMs', leaseMs, 100);
    this.prefix = prefix;
    this.leaseMs = leaseMs;
    this.redis = openRedis(connection);
    this.redis.on('error', (error) => (this.#lastError = error)).on('ready', () => (this.#lastError = undefined));
    this.#notifier = new RedisNotifier(this.redis.duplicate());
  }

  /** Often enough that a lease outlives one lost renewal. */
  get beat$(): Observable<unknown> {
    return interval(this.leaseMs / 3).pipe(takeUntil(this.closed$));
  }

  /** Runs a Lua script, whose text is sent once for each connection. */
  run<Reply>(name: string, lua: string, keys: string[], ...args: (string | number | string[])[]): Promise<Reply> {
    const scripts = this.redis as unknown as Record<string, (...args: unknown[]) => Promise<Reply>>;
    if (!scripts[name]) this.redis.defineCommand(name, { lua, numberOfKeys: keys.length });
    // ioredis flattens the list, which can be too long to spread.
    return scripts[name]!(keys, args.flat());
  }

  /**
   * Calls `look` now, whenever the key is published on, after a reconnection and on each beat, one call at a time.
   * What is published carries no data, so nothing is lost with it. When `until$` emits, it looks one last time.
   */
  watch<T>(key: string, look: () => ObservableInput<T>, until$: Observable<unknown> = NEVER): Observable<T> {
    return defer(() => {
      let isDue = false;
      const wakings$ = merge(this.#notifier.notified$(key), this.beat$).pipe(takeUntil(until$));
      return wakings$.pipe(
        startWith(undefined),
        endWith(undefined),
        filter(() => !isDue && (isDue = true)),
        concatMap(() => {
          isDue = false;
          return look();
        }),
      );
    });
  }

  /** Errors with `network` when Redis refuses, or when a lease passes with no answer. */
  inReach<T>(): MonoTypeOperatorFunction<T> {
    // Counted in ticks, so that a pause of this process's own event loop is not taken for the silence of Redis.
    const lease$ = interval(this.leaseMs / 4).pipe(
      skip(3),
      switchMap(() => throwError(() => new TimeoutError())),
    );
    return connect((answers$) => {
      const silence$ = answers$.pipe(
        map(() => lease$),
        startWith(lease$),
        endWith(EMPTY),
        switchAll(),
      );
      return merge(answers$, silence$).pipe(catchError((error: unknown) => throwError(() => this.explain(error))));
    });
  }

  /** One answer from Redis, under the rule of `inReach`. */
  reach<T>(answer: Promise<T>): Promise<T> {
    return firstValueFrom(from(answer).pipe(this.inReach()));
  }

  explain(error: unknown): ClaudeError {
    if (error instanceof ClaudeError) return error;
    if (!(error instanceof TimeoutError)) return new ClaudeError('network', `Redis failed: ${messageOf(error)}`);
    // The error of a refused login holds the password, so only its words are kept.
    const { message, code } = (this.#lastError ?? {}) as NodeJS.ErrnoException;
    const why = message || code || 'no answer';
    return new ClaudeError('network', `Redis was out of reach for ${this.leaseMs} ms (${why}). Check "connection".`);
  }

  /** Lets what has been sent arrive, if Redis is there to take it. */
  async close(): Promise<void> {
    this.#closed$.next();
    this.#notifier.close();
    if (this.#lastError === undefined) await this.reach(this.redis.quit()).catch(noop);
    this.redis.disconnect();
  }
}
