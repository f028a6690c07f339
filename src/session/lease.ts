import { Observable, Subscription, throwError, type Subscriber } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';
import type { Options } from '../options/options.js';
import type { ConnectionListener } from '../protocol/connection-listener.js';
import type { Connection } from '../protocol/connection.js';
import { isIdInUse } from '../protocol/exit-error.js';
import { after, serially } from '../protocol/scheduling.js';
import type { Bookmark } from './bookmark.js';

/** Emits a connection once there is a slot for it. Unsubscribing before that leaves the queue. */
export type Connect = (options: Options, isNested: boolean) => Observable<Connection>;

const DEFAULT_IDLE_MS = 300_000;

const historyLost = (): ClaudeError =>
  new ClaudeError(
    'crashed',
    'This session keeps no transcript and its process has ended, so its history is lost. ' +
      'Open a new session, and give it the earlier turns as its first prompt.',
    { retryable: false },
  );

/** A conversation's hold on a process: it gets one when needed, and lets it go when it has been idle. */
export class Lease {
  connection: Connection | undefined;
  readonly #users = new Set<Subscriber<Connection>>();
  readonly #waiting = new Map<Subscriber<Connection>, { isNested: boolean }>();
  #opening: Subscription | undefined;
  #resting: Subscription | undefined;
  #isUsedUp = false;
  #isEnded = false;

  constructor(
    private readonly connect: Connect,
    private readonly bookmark: Bookmark,
    private readonly listener: ConnectionListener,
  ) {}

  /** Emits a usable connection, which is not idle until this is unsubscribed. Errors if none can be started. */
  use$(isNested: boolean): Observable<Connection> {
    return new Observable((user) => {
      this.#users.add(user);
      this.#waiting.set(user, { isNested });
      serially(() => this.#serve());
      return () => {
        this.#users.delete(user);
        const wasServed = !this.#waiting.delete(user);
        if (wasServed && this.#users.size === 0 && this.connection) this.#isUsedUp = this.bookmark.options.idleMs === 0;
        serially(() => this.#serve());
      };
    });
  }

  end(error: ClaudeError): void {
    this.#isEnded = true;
    this.#refuseWaiting(error);
    this.#serve();
  }

  #serve(): void {
    const { connection } = this;
    if (!connection) {
      if (this.#waiting.size > 0 && !this.#isEnded) return this.#open();
      return this.#opening?.unsubscribe();
    }
    const { isQuiet } = connection.activity;
    if (this.#isEnded || (this.#isUsedUp && isQuiet)) connection.end();
    if (connection.isUsable && !this.#isUsedUp) {
      for (const user of [...this.#waiting.keys()]) if (this.#waiting.delete(user)) user.next(connection);
    }
    const isIdle = this.#users.size === 0 && isQuiet && connection.isUsable;
    if (isIdle && connection.isIdle) return;
    this.#resting?.unsubscribe();
    connection.isIdle = isIdle;
    if (isIdle) this.#resting = after(this.bookmark.options.idleMs ?? DEFAULT_IDLE_MS, () => connection.end());
  }

  #open(): void {
    if (this.#opening?.closed === false) return;
    const options = this.bookmark.launchOptions;
    const isNested = [...this.#waiting.values()].some((user) => user.isNested);
    const connection$ = this.bookmark.isHeldOnlyInMemory ? throwError(historyLost) : this.connect(options, isNested);
    const opening = (this.#opening = new Subscription());
    opening.add(
      connection$.subscribe({
        next: (connection) => {
          opening.unsubscribe();
          [this.connection, this.#isUsedUp] = [connection, false];
          connection.attach(this.#listenerFor(connection), options);
          serially(() => this.#serve());
        },
        error: (error: unknown) => {
          opening.unsubscribe();
          this.#refuseWaiting(error);
        },
      }),
    );
  }

  #listenerFor(connection: Connection): ConnectionListener {
    const { listener } = this;
    return {
      ...listener,
      onChange: () => (listener.onChange(), this.#serve()),
      onGone: (error) => this.#onGone(connection, error),
    };
  }

  #onGone({ isReady }: Connection, error: ClaudeError | undefined): void {
    this.#resting?.unsubscribe();
    this.connection = undefined;
    // Where it is not known whether a conversation exists, creating it is the way to find out.
    if (error && isIdInUse(error) && this.bookmark.mayExist) this.bookmark.isStored = true;
    else if (error && !isReady) this.#refuseWaiting(error);
    this.listener.onGone(isReady ? error : undefined);
    this.#serve();
  }

  #refuseWaiting(error: unknown): void {
    for (const user of [...this.#waiting.keys()]) user.error(error);
  }
}
