import QuickLRU from 'quick-lru';
import { invalidOptions } from '../../errors/claude-error.js';
import type { ClaudeEvent } from '../../events/claude-event.js';
import { isTurnWork } from './is-turn-work.js';

/**
 * A check for an operator that describes one run. It throws when a turn goes on after another run's events came
 * between. Runs that follow one another pass, also where one was cut short, as by a retry or `switchMap`.
 */
export function oneRunAtATime(operator: string): (event: ClaudeEvent) => void {
  const leftInTurn = new QuickLRU<string, true>({ maxSize: 10_000 });
  let current: string | undefined;
  let isInTurn = false;
  return (event) => {
    const { runId = current } = event;
    if (runId !== undefined && runId !== current) {
      const startsTurn = event.type === 'prompt' && !event.joined;
      if (leftInTurn.delete(runId) && !startsTurn) throw invalidOptions(interleaved(operator));
      if (current !== undefined && isInTurn) leftInTurn.set(current, true);
      current = runId;
      isInTurn = true;
    }
    isInTurn = event.type !== 'result' && (isInTurn || isTurnWork(event));
  };
}

const interleaved = (operator: string): string =>
  `${operator}() describes one run, but the events of several are interleaved. Apply it to each run before you merge ` +
  `them, or part them with groupBy((event) => event.runId) and apply it to each group.`;
