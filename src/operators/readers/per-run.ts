import QuickLRU from 'quick-lru';
import type { ClaudeEvent } from '../../events/claude-event.js';
import { isTurnWork } from './is-turn-work.js';

/**
 * Keeps one state for each run of a merged stream. No event says that a run is over, so the oldest are forgotten.
 * Those in the middle of a turn are kept apart, where no number of finished runs can push them out.
 */
export class PerRun<State> {
  readonly #inTurn = new QuickLRU<string | undefined, State>({ maxSize: 10_000 });
  readonly #betweenTurns = new QuickLRU<string | undefined, State>({ maxSize: 100 });

  constructor(private readonly create: () => State) {}

  /** The state of the event's run. */
  of(event: ClaudeEvent): State {
    const { runId } = event;
    const working = this.#inTurn.get(runId);
    const state = working ?? this.#betweenTurns.get(runId) ?? this.create();
    if (event.type === 'result') this.#inTurn.delete(runId);
    if (event.type === 'result' || !(working || isTurnWork(event))) this.#betweenTurns.set(runId, state);
    else if (!working) this.#inTurn.set(runId, state);
    return state;
  }
}
