import { concatMap, defer, from, of, timer, type Observable } from 'rxjs';
import { ClaudeError, type ClaudeEvent } from '../../index.js';
import { invalidOptions, isTurnWork, roundUsd } from '../../internal.js';
import type { Entry } from './format.js';
import { readEntries } from './read-entries.js';

/** What {@link replay} takes. */
export interface ReplayOptions {
  /** Play this turn alone, counted from 0, with its own cost and from its own start. */
  readonly turn?: number;
  /** How many times faster than it was recorded. `Infinity` is all at once. Default 1. */
  readonly speed?: number;
}

const isResult = ({ event }: Entry): boolean => event?.type === 'result';
const isWork = ({ event }: Entry): boolean => event !== undefined && isTurnWork(event);

function turnOf(entries: readonly Entry[], turn: number): Entry[] {
  const turns: Entry[][] = [[]];
  for (const entry of entries) {
    turns.at(-1)?.push(entry);
    if (isResult(entry)) turns.push([]);
  }
  if (!turns.at(-1)?.some((entry) => isWork(entry) || (turns.length === 1 && entry.error))) turns.pop();
  const wanted = turns[turn];
  if (!wanted) throw invalidOptions(`The recording has no turn ${turn}. It has ${turns.length}, counted from 0.`);
  const startedAt = wanted.find(isWork)?.at ?? 0;
  const before = turns[turn - 1]?.at(-1)?.event;
  const earlierUsd = before?.type === 'result' ? before.total_cost_usd : 0;
  return wanted.map(({ at, event, ...rest }) => {
    // A lower total comes from a process that started again from 0.
    const hasRunningTotal = event?.type === 'result' && event.total_cost_usd >= earlierUsd;
    const own = hasRunningTotal ? { ...event, total_cost_usd: roundUsd(event.total_cost_usd - earlierUsd) } : event;
    return { ...rest, at: at - startedAt, ...(own && { event: own }) };
  });
}

/** A turn that was cut short must not pass for one that ended well. */
function withEnding(entries: Entry[]): Entry[] {
  if (entries.findLastIndex(isWork) <= entries.findLastIndex(isResult)) return entries;
  const last = entries.findLast(({ event }) => event)?.event;
  const cause = last?.type === 'unknown' ? ` Its last event cannot be read: ${last.reason}.` : '';
  const error = new ClaudeError('incomplete', `The recording ends before its last turn does.${cause}`).toJSON();
  return [...entries, { at: entries.at(-1)?.at ?? 0, error }];
}

/** The entries that are due together, and the wait before each such burst. */
function burstsOf(entries: readonly Entry[], speed: number): { waitMs: number; entries: Entry[] }[] {
  const bursts = [{ waitMs: 0, entries: [] as Entry[] }];
  let now = 0;
  for (const entry of entries) {
    const due = Math.round(entry.at / speed);
    if (due > now) bursts.push({ waitMs: due - now, entries: [] });
    now = Math.max(now, due);
    bursts.at(-1)?.entries.push(entry);
  }
  return bursts;
}

/**
 * The events of a recording made by {@link record}, at their times, or of a capture of the CLI's stream-json output, at
 * once. It errors as the recorded stream did, or with `incomplete` if the last turn has no result.
 * Pipe it to operators, or give it to `fakeClaude` as a script.
 *
 * @example
 * const claude = fakeClaude(replay(readFileSync('fix.ndjson', 'utf8')));
 */
export function replay(text: string, { turn, speed = 1 }: ReplayOptions = {}): Observable<ClaudeEvent> {
  return defer(() => {
    if (typeof text !== 'string') throw invalidOptions('replay() takes the text of a file. Read it as "utf8".');
    if (!(speed > 0)) throw invalidOptions('The option "speed" must be above 0.');
    const all = readEntries(text);
    return from(burstsOf(withEnding(turn === undefined ? all : turnOf(all, turn)), speed)).pipe(
      concatMap(({ waitMs, entries }) => (waitMs > 0 ? timer(waitMs) : of(0)).pipe(concatMap(() => entries))),
      concatMap(({ event, error }) => {
        if (error) throw ClaudeError.from(error);
        return event ? [event] : [];
      }),
    );
  });
}
