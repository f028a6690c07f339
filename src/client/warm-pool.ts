import { EMPTY, first, lastValueFrom, onErrorResumeNextWith, switchMap, type Subscription } from 'rxjs';
import type { Options } from '../options/options.js';
import { launchAlike } from '../options/resolve.js';
import type { Connection } from '../connection/connection.js';
import { after, serially } from '../connection/scheduling.js';
import type { ProcessPool } from './process-pool.js';

/** A process that has waited this long may have stale settings, and is not worth its memory. */
const EXPIRY_MS = 300_000;
/** A refill waits this long, so that it does not compete with the first request of the run that it follows. */
const REFILL_DELAY_MS = 150;

/** What a process takes from the host when it starts. */
const surroundings = (): string => JSON.stringify([process.cwd(), process.env]);

/** Processes that are started ahead, for runs with the client's own options. */
export class WarmPool {
  readonly #spares = new Map<Connection, { surroundings: string; expiry: Subscription }>();
  /** How many are still to be started. Only a use asks for more, so a client that is left alone winds down. */
  #owed: number;
  #refill: Subscription | undefined;
  #isClosed = false;

  constructor(
    private readonly pool: ProcessPool,
    private readonly options: Options,
    private readonly size: number,
  ) {
    this.#owed = size;
    pool.vacancy$.subscribe(() => this.#fill());
    serially(() => this.#fill());
  }

  /** A spare that suits these options, which then belongs to the caller. */
  take(options: Options): Connection | undefined {
    if (this.size === 0 || !launchAlike(this.options, options)) return undefined;
    this.#refill?.unsubscribe();
    this.#refill = after(REFILL_DELAY_MS, () => ((this.#owed = this.size), this.#fill()));
    const now = surroundings();
    for (const [spare, started] of this.#spares) {
      if (started.surroundings !== now) spare.end();
      if (spare.isEnding) continue;
      started.expiry.unsubscribe();
      this.#spares.delete(spare);
      return spare;
    }
    return undefined;
  }

  #fill(): void {
    this.#owed = Math.min(this.#owed, this.size - [...this.#spares.keys()].filter(({ isEnding }) => !isEnding).length);
    for (; this.#owed > 0 && this.pool.hasRoom && !this.#isClosed; this.#owed--) {
      try {
        this.#keep(this.pool.start(this.options));
      } catch {
        // A run with these options will meet the same error, and report it.
      }
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#refill?.unsubscribe();
    const spares = [...this.#spares.keys()];
    serially(() => spares.forEach((spare) => spare.end()));
    await Promise.all(spares.map(({ change$ }) => lastValueFrom(change$, { defaultValue: undefined })));
  }

  #keep(spare: Connection): void {
    const expiry = after(EXPIRY_MS, () => spare.end());
    spare.isIdle = true;
    // Sizing its context makes the CLI do ahead some of the work of a first turn. It asks nothing of the API.
    const primed$ = spare.change$.pipe(
      first(() => spare.isReady),
      switchMap(() => (spare.isAttached ? EMPTY : spare.request('get_context_usage', { detail: 'summary' }))),
    );
    primed$.pipe(onErrorResumeNextWith()).subscribe();
    this.#spares.set(spare, { surroundings: surroundings(), expiry });
    spare.change$.subscribe({ complete: () => (expiry.unsubscribe(), this.#spares.delete(spare)) });
  }
}
