import { basename, join } from 'node:path';
import { defer, type Observable } from 'rxjs';
import { roundUsd } from '../budget/usd.js';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { abandonedLines } from './abandoned-lines.js';
import { isMissing, newestFirst, pathsIn } from './files.js';
import { jsonLines, linesBackwards } from './json-lines.js';
import { fileName, type SkipOptions } from './reader.js';
import { asLine, blocksOf, frameOf, peekLine, promptOf } from './transcript-line.js';

/** The path of a session's transcript, in whichever project it lies; the newest if there are several. */
export async function findTranscript(configDir: string, sessionId: string): Promise<string | undefined> {
  const name = `${fileName(sessionId)}.jsonl`;
  const paths = (await pathsIn(join(configDir, 'projects'), {})).map((project) => join(project, name));
  return (await newestFirst(paths, {}))[0]?.path;
}

/** Turns the CLI's running totals into what each one adds. A total that falls has started again from nothing. */
export const addedUsd = (before: number, total: number): number => roundUsd(total < before ? total : total - before);

async function* eventsOf(path: string, options: SkipOptions): AsyncGenerator<ClaudeEvent> {
  // Imported late, since zod is slow to load and the root entry reaches this file.
  const { parseFrame } = await import('../events/parse.js');
  const isAbandoned = await abandonedLines(path);
  let totalUsd = 0;

  yield* jsonLines(path, options, (value, number): ClaudeEvent | undefined => {
    const line = asLine(value);
    if (line.type === 'cost-state' && typeof line.totalCostUSD === 'number') {
      const deltaUsd = addedUsd(totalUsd, line.totalCostUSD);
      const sessionId = line.sessionId ?? basename(path, '.jsonl');
      totalUsd = line.totalCostUSD;
      return deltaUsd > 0
        ? { type: 'cost', id: `${sessionId}:line-${number}`, sessionId, deltaUsd, final: false }
        : undefined;
    }
    if (isAbandoned(number)) return undefined;
    const frame = frameOf(line);
    if (!frame) return promptOf(line);
    const parsed = parseFrame(frame);
    if (parsed.type === 'unknown') throw new Error(parsed.reason);
    return frame;
  });
}

/**
 * A transcript as events, so that `toConversation`, `toolCalls`, `textDeltas` and `cumulativeCost` apply to it.
 *
 * Cold: each subscription streams the file. It emits `prompt`, `assistant`, `user` (tool results), `cost` and
 * `system/compact_boundary` events. Messages that a rewind left behind are left out, and their cost is kept.
 * A bad line is skipped and reported; a file that cannot be read is an `invalid_options` error.
 *
 * @example
 * readTranscript(session.path).pipe(toolCalls()).subscribe(console.log);
 */
export const readTranscript = (path: string, options: SkipOptions = {}): Observable<ClaudeEvent> =>
  defer(async function* () {
    try {
      yield* eventsOf(path, options);
    } catch (cause) {
      throw new ClaudeError('invalid_options', `Cannot read the transcript ${path}: ${messageOf(cause)}`, { cause });
    }
  });

/** The calls asked about are recent. This many blocks of other replies in a row mean that they are not written yet. */
const LOOK_BACK_BLOCKS = 100;

/** Whether the transcript holds the result of each of these recent tool calls. It reads only the end of the file. */
export async function hasToolResults(path: string, toolUseIds: readonly string[]): Promise<boolean> {
  const missing = new Set<string | undefined>(toolUseIds);
  let otherBlocks = 0;
  try {
    for await (const text of linesBackwards(path)) {
      if (toolUseIds.some((id) => text.includes(id))) {
        otherBlocks = 0;
        for (const block of blocksOf(peekLine(text))) {
          // A result comes after its call, so there is no use in looking further back.
          if (block.type === 'tool_use' && missing.has(block.id)) return false;
          if (block.type === 'tool_result') missing.delete(block.tool_use_id);
        }
      } else if (text.includes('"type":"assistant"')) otherBlocks += 1;
      if (missing.size === 0 || otherBlocks > LOOK_BACK_BLOCKS) break;
    }
  } catch (error) {
    if (isMissing(error)) return false;
    throw error;
  }
  return missing.size === 0;
}
