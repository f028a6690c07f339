import { isMidTurn, readLine } from './raw-line.js';
import { holdsToolResult, isFiller, type TranscriptLine } from './transcript-line.js';
import type { TranscriptSource } from './transcript-source.js';

/** The lines between two others. Both are counted from the end of the transcript, and are not part of it. */
interface Gap {
  readonly later: number;
  readonly earlier: number;
}

/** A line that names an earlier one, which the scan has yet to reach. */
interface Link {
  readonly from: number;
  /** How many messages the scan had passed at `from`. */
  readonly messagesSeen: number;
  /** `cut` names the first line that is dropped. The others name the last one that is kept. */
  readonly kind: 'parent' | 'leaf' | 'cut';
}

/** What the backward scan finds out. */
interface Outline {
  /** Tests line numbers, which must be given in ascending order. */
  readonly isAbandoned: (line: number) => boolean;
  /** Whether every line is a subagent's, as in a subagent's own transcript. */
  readonly isSubagent: boolean;
}

const isMessage = (line: TranscriptLine): boolean =>
  line.message !== undefined && !line.isMeta && !isFiller(line) && !holdsToolResult(line);

/** The line that this one follows, if it opens a turn or is one of the CLI's notes before a turn. `null` is the start. */
function parentToSeek(line: TranscriptLine, isBeforeTurn: boolean): string | null | undefined {
  if (line.subtype === 'compact_boundary') {
    return line.compactMetadata?.trigger === 'manual' ? line.logicalParentUuid : undefined;
  }
  if (line.isCompactSummary || holdsToolResult(line)) return undefined;
  return (isMessage(line) ? line.type === 'user' : isBeforeTurn) ? line.parentUuid : undefined;
}

/** Drops each gap that starts inside a later one: what an abandoned turn had abandoned can be in use again. */
function outermost(gaps: Gap[]): Gap[] {
  const kept: Gap[] = [];
  for (const gap of gaps.sort((a, b) => a.later - b.later)) {
    if (gap.later >= (kept.at(-1)?.earlier ?? 0)) kept.push(gap);
  }
  return kept;
}

/**
 * Finds the lines that a rewind or `--resume-session-at` left behind.
 *
 * Going from the last line to the first, it follows each rewind's mark to its target and each prompt to its parent, and
 * notes where it had to pass a message on the way. Parallel tool calls and their hooks fork too, and abandon nothing,
 * so no other line is followed. A line that a crash has lost is never reached, and abandons nothing either.
 */
export async function outline(source: TranscriptSource): Promise<Outline> {
  const gaps: Gap[] = [];
  const links = new Map<string | null, Link[]>();
  let count = 0;
  let messagesSeen = 0;
  let isSubagent = true;

  const seek = (uuid: string | null, kind: Link['kind']): void => {
    const link = { from: count, messagesSeen, kind };
    if (!links.get(uuid)?.push(link)) links.set(uuid, [link]);
  };
  const reach = (uuid: string | null): boolean => {
    const found = links.get(uuid) ?? [];
    links.delete(uuid);
    for (const link of found) {
      if (link.kind === 'parent' && link.messagesSeen === messagesSeen) continue;
      gaps.push({ later: link.from, earlier: link.kind === 'cut' ? count + 1 : count });
    }
    return found.some(({ kind }) => kind === 'parent');
  };

  for await (const batch of source.backwards()) {
    for (const raw of batch) {
      count += 1;
      if (links.size === 0 && !isSubagent && isMidTurn(raw)) continue;
      const line = readLine(raw);
      if (line.rewound) seek(line.cutUuid ?? line.leafUuid ?? null, line.cutUuid ? 'cut' : 'leaf');
      if (!line.uuid || line.isSidechain) continue;
      isSubagent = false;
      const parent = parentToSeek(line, reach(line.uuid));
      if (isMessage(line)) messagesSeen += 1;
      if (parent !== undefined) seek(parent, 'parent');
    }
  }
  count += 1;
  reach(null);

  const remaining = outermost(gaps);
  const isAbandoned = (line: number): boolean => {
    const fromEnd = count - line;
    while (fromEnd <= (remaining.at(-1)?.later ?? -Infinity)) remaining.pop();
    return fromEnd < (remaining.at(-1)?.earlier ?? -Infinity);
  };
  return { isAbandoned, isSubagent };
}
