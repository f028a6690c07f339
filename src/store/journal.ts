// The stored state of a conversation is a flat record, kept as a list of changes so that a step writes little.
import { ClaudeError } from '../errors/claude-error.js';

export type FlatRecord = Readonly<Record<string, unknown>>;

/** Where a list changes, how many items go, and those that come. */
type Splice = readonly [start: number, removed: number, added: readonly unknown[]];

/** One line of the journal. It is also a `SessionStoreEntry`. */
export type JournalEntry = {
  readonly type: 'rxclaude-state';
  readonly version: number;
  readonly uuid: string;
  /** Forgets all that came before. */
  readonly reset?: true;
  readonly set?: FlatRecord;
  readonly splice?: Readonly<Record<string, Splice>>;
};

const VERSION = 1;

function spliceBetween(before: readonly unknown[], after: readonly unknown[]): Splice | undefined {
  const shared = Math.min(before.length, after.length);
  let start = 0;
  while (start < shared && before[start] === after[start]) start++;
  let kept = 0;
  while (start + kept < shared && before.at(-1 - kept) === after.at(-1 - kept)) kept++;
  const removed = before.length - start - kept;
  const added = after.slice(start, after.length - kept);
  return removed + added.length > 0 ? [start, removed, added] : undefined;
}

type Change = Pick<JournalEntry, 'reset' | 'set' | 'splice'>;

const resetTo = (record: FlatRecord | undefined): Change => ({ reset: true, ...(record && { set: record }) });

function changeBetween(before: FlatRecord, after: FlatRecord): Change | undefined {
  let change: { set: Record<string, unknown>; splice: Record<string, Splice> } | undefined;
  for (const key in after) {
    const value = after[key];
    const earlier = before[key];
    if (value === earlier) continue;
    const isList = Array.isArray(value) && Array.isArray(earlier);
    const splice = isList && spliceBetween(earlier, value);
    if (isList && !splice) continue;
    change ??= { set: {}, splice: {} };
    if (splice) change.splice[key] = splice;
    else change.set[key] = value;
  }
  return change;
}

/** The entry that turns one record into another, if they differ. Values are compared by identity. */
export function entryBetween(
  before: FlatRecord | undefined,
  after: FlatRecord | undefined,
  newId: () => string,
): JournalEntry | undefined {
  const change = before && after ? changeBetween(before, after) : before !== after && resetTo(after);
  return change ? { type: 'rxclaude-state', version: VERSION, uuid: newId(), ...change } : undefined;
}

/** Whether nothing is left after this entry, so that the journal can be deleted in its place. */
export const clears = ({ reset, set }: JournalEntry): boolean => reset === true && !set;

export function recordOf(entries: readonly JournalEntry[]): FlatRecord | undefined {
  let record: Record<string, unknown> | undefined;
  // An append that timed out is sent again.
  for (const entry of new Map(entries.map((each) => [each.uuid, each])).values()) {
    if (entry.version !== VERSION) {
      const message = `The conversation's stored state has format ${entry.version}, and this release reads ${VERSION}. Upgrade rxclaude.`;
      throw new ClaudeError('storage', message);
    }
    if (entry.reset) record = entry.set && {};
    if (!record) continue;
    Object.assign(record, entry.set);
    for (const [key, [start, removed, added]] of Object.entries(entry.splice ?? {})) {
      const list = record[key] as unknown[];
      record[key] = [...list.slice(0, start), ...added, ...list.slice(start + removed)];
    }
  }
  return record;
}
