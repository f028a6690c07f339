import { EMPTY, lastValueFrom, merge, onErrorResumeNext, Subscription, take } from 'rxjs';
import type { Connection } from '../connection/connection.js';
import { Mailbox } from '../connection/mailbox.js';
import { after$ } from '../connection/timers.js';
import type { Options } from '../options/options.js';
import { launchAlike } from '../options/resolve.js';
import type { Lease } from '../turns/runtime.js';
import type { Slots } from './slots.js';

/** A process that has waited this long may have stale settings, and is not worth its memory. */
const EXPIRY_MS = 300_000;
/** A refill waits this long, so that it does not compete with the first request of the run that it follows. */
const REFILL_DELAY_MS = 150;

/** What a process takes from the host when it starts. */
const surroundings = (): string => JSON.stringify([process.cwd(), process.env]);

interface Spare {
  readonly surroundings: string;
  readonly watching: Subscription;
}

/** Processes that are started ahead, for runs with the client's own options. */
export class WarmPool {
  readonly #spares = new Map<Lease, Spare>();
  readonly #ending = new Set<Connection>();
  /** How many are still to be started. Only a use asks for more, so a client that is left alone winds down. */
  #owed: number;
  #refill: Subscription | undefined;

  constructor(
    private readonly slots: Slots,
    private readonly start: (options: Options) => Lease,
    private readonly options: Options,
    private size: number,
  ) {
    this.#owed = size;
  }

  /** A spare that suits these options, which then belongs to the caller. */
  take(options: Options): Lease | undefined {
    if (this.size === 0 || !launchAlike(this.options, options)) return undefined;
    this.#refill?.unsubscribe();
    this.#refill = after$(REFILL_DELAY_MS).subscribe(() => {
      this.#owed = this.size;
      this.fill();
    });
    const now = surroundings();
    for (const [lease, spare] of this.#spares) {
      if (spare.surroundings !== now) this.#end(lease);
      else if (this.#forget(lease)) return lease;
    }
    return undefined;
  }

  fill(): void {
    this.#owed = Math.min(this.#owed, this.size - this.#spares.size);
    while (this.#owed > 0 && this.slots.hasRoom) {
      this.#owed--;
      try {
        this.#keep(this.start(this.options));
      } catch {
        // A run with these options will meet the same error, and report it.
      }
    }
  }

  async close(): Promise<void> {
    this.size = 0;
    this.#refill?.unsubscribe();
    for (const lease of this.#spares.keys()) this.#end(lease);
    await Promise.all([...this.#ending].map(({ gone$ }) => lastValueFrom(gone$)));
  }

  #keep(lease: Lease): void {
    const { connection, slot } = lease;
    const watching = new Subscription();
    this.#spares.set(lease, { surroundings: surroundings(), watching });
    connection.setIdle(true);
    const user = { mailbox: new Mailbox(() => this.#end(lease)), options: () => this.options };
    watching.add(
      connection.attach$(user).subscribe(({ type }) => {
        if (type === 'breach' || type === 'gone') this.#end(lease);
        // Sizing its context makes the CLI do ahead some of the work of a first turn. It asks nothing of the API.
        const primed$ = type === 'ready' ? connection.request('get_context_usage', { detail: 'summary' }) : EMPTY;
        onErrorResumeNext(primed$).subscribe();
      }),
    );
    watching.add(
      merge(after$(EXPIRY_MS), this.slots.spareNeeded$(slot))
        .pipe(take(1))
        .subscribe(() => this.#end(lease)),
    );
  }

  #forget(lease: Lease): boolean {
    this.#spares.get(lease)?.watching.unsubscribe();
    return this.#spares.delete(lease);
  }

  #end(lease: Lease): void {
    if (!this.#forget(lease)) return;
    const { connection, slot } = lease;
    slot.leave();
    this.#ending.add(connection);
    connection.gone$.subscribe(() => this.#ending.delete(connection));
    connection.setIdle(false);
    connection.close();
  }
}
