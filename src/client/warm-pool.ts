import type { Subscription } from 'rxjs';
import { after$ } from '../connection/timers.js';
import type { Needs } from '../options/early-launch.js';
import type { Options } from '../options/options.js';
import type { IdleProcesses, Pooled } from './idle-processes.js';
import type { Slots } from './slots.js';

/** A process that has waited this long may have stale settings, and is not worth its memory. */
const EXPIRY_MS = 300_000;
/** A refill waits this long, so that it does not compete with the first request of the run that it follows. */
const REFILL_DELAY_MS = 150;

/** A kind of spare: one for runs like this one, in its folder or in any. */
export interface Wish {
  readonly options: Options;
  readonly anyFolder: boolean;
}

const kindOf = ({ atStart, atInitialize, cwd, canStartBare, canMove }: Needs): string =>
  [atStart, canStartBare ? '' : atInitialize, canMove ? '' : cwd].join();

/** Decides which spare processes there are: at first for the client's own options, and then for those of its runs. */
export class WarmPool {
  #wish: Wish;
  /** How many are still to be started. Only a run asks for more, so a client that is left alone winds down. */
  #owed: number;
  #refill: Subscription | undefined;
  /** The last run that a spare could have served. */
  #last: Needs | undefined;
  #hasSeenOtherFolders = false;

  constructor(
    private readonly slots: Slots,
    private readonly idle: IdleProcesses,
    private readonly start: (wish: Wish) => Pooled | undefined,
    defaults: Options,
    public size: number,
  ) {
    this.#wish = { options: defaults, anyFolder: false };
    this.#owed = size;
  }

  get spares(): Pooled[] {
    return this.idle.all.filter(({ process }) => process.runCount === 0);
  }

  /** Takes note of a run that has its process, and starts a spare for the next like it. */
  follow(options: Options, needs: Needs, isServed: boolean): void {
    if (this.size === 0) return;
    const known = [this.#last ?? [], this.spares.map(({ process }) => process.start.needs)].flat();
    this.#hasSeenOtherFolders ||= known.some(({ atStart, cwd }) => atStart === needs.atStart && cwd !== needs.cwd);
    const displaced = isServed ? undefined : this.#displacedBy(needs);
    this.#last = needs;
    if (displaced) this.idle.end(displaced);
    this.#wish = { options, anyFolder: this.#hasSeenOtherFolders && needs.canMove };
    // The runs that come during the delay share it, so that a steady stream of them cannot put the refill off.
    if (this.#refill?.closed === false) return;
    this.#refill = after$(REFILL_DELAY_MS).subscribe(() => {
      this.#owed = this.size;
      this.fill();
    });
  }

  fill(): void {
    this.#owed = Math.min(this.#owed, this.size - this.spares.length);
    while (this.#owed > 0 && this.slots.hasRoom) {
      this.#owed--;
      const spare = this.start(this.#wish);
      if (spare) this.idle.add(spare, EXPIRY_MS);
    }
  }

  close(): void {
    this.size = 0;
    this.#refill?.unsubscribe();
  }

  /**
   * The spare that makes way for one that would have served this run. The only one of its kind stays, unless this run
   * is the first or follows one like it, so that two kinds of run that take turns do not both start cold.
   */
  #displacedBy(needs: Needs): Pooled | undefined {
    const { spares } = this;
    if (spares.length < this.size) return undefined;
    const kinds = spares.map(({ process }) => kindOf(process.start.needs));
    const doubled = spares.find((_, index) => kinds.lastIndexOf(kinds[index] ?? '') > index);
    const last = this.#last;
    return doubled ?? (!last || kindOf(last) === kindOf(needs) ? spares[0] : undefined);
  }
}
