import { EMPTY, Observable, onErrorResumeNextWith, Subscription, throwError, type Subscriber } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';
import { streamingLaunch } from '../options/streaming-launch.js';
import type { ConnectionListener } from '../connection/connection-listener.js';
import type { Connection } from '../connection/connection.js';
import { isIdInUse, isIdUnknown } from '../connection/exit-error.js';
import { after, inOrder, serially } from '../connection/scheduling.js';
import type { Bookmark } from './bookmark.js';
import type { Runtime } from './runtime.js';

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
  /** What the CLI has said of the id since a process was last ready. */
  #idIs: 'in use' | 'set aside' | undefined;

  constructor(
    private readonly runtime: Runtime,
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
    const connection$ = this.bookmark.isHeldOnlyInMemory
      ? throwError(historyLost)
      : this.runtime.connect(options, isNested);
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
    if (isReady) this.#idIs = undefined;
    else if (error) this.#onFailedStart(error);
    this.listener.onGone(isReady ? error : undefined);
    this.#serve();
  }

  #onFailedStart(error: ClaudeError): void {
    const { bookmark } = this;
    if (isIdInUse(error) && bookmark.mayExist) {
      // Where it is not known whether a conversation exists, creating it is the way to find out.
      bookmark.isStored = true;
      this.#idIs ??= 'in use';
    } else if (isIdUnknown(error) && this.#idIs === 'in use' && bookmark.sessionId) {
      // A CLI that is killed on its first request leaves a transcript that can be neither resumed nor created.
      [bookmark.isStored, this.#idIs] = [false, 'set aside'];
      const setAside$ = this.runtime.host.transcripts.setAside?.(
        bookmark.sessionId,
        streamingLaunch(bookmark.options).command,
      );
      this.#opening = (setAside$ ?? EMPTY).pipe(onErrorResumeNextWith(), inOrder()).subscribe();
      this.#opening.add(() => serially(() => this.#serve()));
    } else {
      this.#refuseWaiting(error);
    }
  }

  #refuseWaiting(error: unknown): void {
    for (const user of [...this.#waiting.keys()]) user.error(error);
  }
}
