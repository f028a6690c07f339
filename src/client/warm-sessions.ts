import { first, takeUntil } from 'rxjs';
import { canStartAhead } from '../options/early-launch.js';
import type { Options } from '../options/options.js';
import type { TurnMachine } from '../turns/machine.js';
import { isResting } from '../turns/process.js';
import type { State } from '../turns/state.js';
import type { Processes } from './processes.js';

/** A suspended turn is left alone, since a new process would take up its deferred call. */
const hasNoWork = ({ phase, queue, deferred, process, closing, drain }: State): boolean =>
  phase.name === 'idle' && queue.length + deferred.length === 0 && !(process ?? closing ?? drain);

const gainsByIt = (options: Options): boolean =>
  options.idleMs !== 0 && !options.forkSession && canStartAhead({ ...options, resume: undefined });

/** With `warm`, a session's process starts when it is opened. No more than `size` wait so for their first turn. */
export class WarmSessions {
  readonly #waiting = new Set<TurnMachine>();

  constructor(
    private readonly processes: Processes,
    private readonly size: number,
  ) {}

  /** The id for a new session, if a spare can serve it. A process cannot be given another id once it runs. */
  spareId(options: Options): string | undefined {
    return this.processes.promiseSessionId(options);
  }

  /** `start` makes a request of the session's process that costs nothing. If that fails, the first turn says why. */
  onOpened(machine: TurnMachine, hasSpare: boolean, start: () => Promise<unknown>): void {
    if (this.size === 0 || !hasNoWork(machine.state) || !gainsByIt(machine.options)) return;
    const oldest = [...this.#waiting].find(({ state }) => isResting(state));
    if (oldest && this.#waiting.size >= this.size) {
      this.#waiting.delete(oldest);
      oldest.post({ type: 'letGo' });
    }
    if (!hasSpare && (this.#waiting.size >= this.size || !this.processes.hasRoom)) return;
    start().catch(() => undefined);
    this.#waiting.add(machine);
    const over$ = machine.state$.pipe(
      first(({ turnCount, process, controls }) => turnCount > 0 || (!process && controls.length === 0)),
      takeUntil(machine.closed$),
    );
    over$.subscribe({ complete: () => this.#waiting.delete(machine) });
  }
}
