import { lastValueFrom, merge, take, type Subscription } from 'rxjs';
import type { PooledProcess } from '../connection/pooled-process.js';
import { after$ } from '../connection/timers.js';
import type { Slot } from '../turns/runtime.js';
import type { Slots } from './slots.js';

/** A pooled process, and its place within `maxProcesses`. */
export interface Pooled {
  readonly process: PooledProcess;
  readonly slot: Slot;
}

/** The processes that no conversation has. They keep nothing alive, and give way to any run that waits for a slot. */
export class IdleProcesses {
  readonly #watched = new Map<Pooled, Subscription | undefined>();
  readonly #ending = new Set<PooledProcess>();

  constructor(private readonly slots: Slots) {}

  /** The one that has waited longest comes first. */
  get all(): Pooled[] {
    return [...this.#watched.keys()];
  }

  has(pooled: Pooled): boolean {
    return this.#watched.has(pooled);
  }

  /** A waiting run may take it, or have it ended, before this returns. */
  add(pooled: Pooled, expiryMs: number): void {
    const { process, slot } = pooled;
    this.#watched.set(pooled, undefined);
    process.channel.control$.next('idle');
    const watching = merge(process.gone$, after$(expiryMs), this.slots.spareNeeded$(slot))
      .pipe(take(1))
      .subscribe(() => this.end(pooled));
    if (this.#watched.has(pooled)) this.#watched.set(pooled, watching);
    else watching.unsubscribe();
  }

  /** Gives whether it was idle. It is then the caller's. */
  remove(pooled: Pooled): boolean {
    this.#watched.get(pooled)?.unsubscribe();
    return this.#watched.delete(pooled);
  }

  end(pooled: Pooled): void {
    if (!this.remove(pooled)) return;
    const { process, slot } = pooled;
    slot.leave();
    this.#ending.add(process);
    process.gone$.subscribe(() => this.#ending.delete(process));
    process.channel.control$.next('busy');
    process.channel.close();
  }

  /** Resolves once these, and those that were ended before, are gone. */
  async endAll(all = this.all): Promise<void> {
    for (const pooled of all) this.end(pooled);
    await Promise.all([...this.#ending].map(({ gone$ }) => lastValueFrom(gone$)));
  }
}
