import { Observable, type Subscriber } from 'rxjs';
import type { Slot } from '../turns/runtime.js';

/** Keeps a client's processes within a limit, and serves the runs that wait for one in the order they came. */
export class Slots {
  readonly #taken = new Set<Slot>();
  /** The slots whose processes are on their way out. */
  readonly #leaving = new Set<Slot>();
  /** The slots that can be given up, the longest on offer first. Those of spare processes go before the others. */
  readonly #spareOffers = new Map<Slot, Subscriber<void>>();
  readonly #offers = new Map<Slot, Subscriber<void>>();
  readonly #waiting = new Map<Subscriber<Slot>, () => Slot | undefined>();
  #isServing = false;

  /** `onVacancy` is called when a slot is free and no run waits for it. */
  constructor(
    private readonly limit: number,
    private readonly onVacancy: () => void,
  ) {}

  get hasRoom(): boolean {
    return this.#taken.size < this.limit && this.#waiting.size === 0;
  }

  /**
   * Emits a slot. When the run's turn comes, `takeIdle` may give that of an idle process which suits it. A nested run is
   * one that a process is waiting for, so it goes past the limit rather than deadlock.
   */
  take$(isNested: boolean, takeIdle: () => Slot | undefined): Observable<Slot> {
    return new Observable((subscriber) => {
      if (isNested) return subscriber.next(takeIdle() ?? this.takeNow());
      this.#waiting.set(subscriber, takeIdle);
      subscriber.add(() => this.#waiting.delete(subscriber));
      this.#serve();
    });
  }

  takeNow(): Slot {
    const slot: Slot = {
      needed$: new Observable((subscriber) => this.#offer(this.#offers, slot, subscriber)),
      leave: () => this.#taken.has(slot) && this.#leaving.add(slot),
      release: () => {
        if (!this.#taken.delete(slot)) return;
        this.#leaving.delete(slot);
        this.#serve();
        if (this.hasRoom) this.onVacancy();
      },
    };
    this.#taken.add(slot);
    return slot;
  }

  /** Like `slot.needed$`, for a process that no conversation has. */
  spareNeeded$(slot: Slot): Observable<void> {
    return new Observable((subscriber) => {
      this.#leaving.delete(slot);
      this.#offer(this.#spareOffers, slot, subscriber);
    });
  }

  #offer(offers: Map<Slot, Subscriber<void>>, slot: Slot, subscriber: Subscriber<void>): void {
    offers.set(slot, subscriber);
    subscriber.add(() => {
      if (offers.get(slot) === subscriber) offers.delete(slot);
    });
    this.#serve();
  }

  #serve(): void {
    // A run can end as it is served. The loop below sees that, and recursion would overflow on a long queue.
    if (this.#isServing) return;
    this.#isServing = true;
    while (this.#serveOne());
    this.#isServing = false;
  }

  #serveOne(): boolean {
    const [first] = this.#waiting;
    if (!first) return false;
    const [next, takeIdle] = first;
    const slot = takeIdle() ?? (this.#taken.size < this.limit ? this.takeNow() : undefined);
    if (slot) {
      this.#waiting.delete(next);
      this.#spareOffers.delete(slot);
      next.next(slot);
      return true;
    }
    const offers = this.#spareOffers.size > 0 ? this.#spareOffers : this.#offers;
    const [offer] = offers;
    if (!offer || this.#waiting.size <= this.#leaving.size) return false;
    // Its owner calls `leave` if it does let the process go.
    offers.delete(offer[0]);
    offer[1].next();
    return true;
  }
}
