import { linesBackwards } from './json-lines.js';
import { holdsToolResult, isFiller, peekLine } from './transcript-line.js';

/**
 * Finds the lines that a rewind or `--resume-session-at` left behind, and gives a test of ascending line numbers.
 *
 * Going from the last line to the first, it follows each line to its parent and notes the messages that it had to pass
 * on the way, so it keeps two numbers for each rewind. Parallel tool calls and their hooks fork too, and abandon
 * nothing, so a fork counts only where a prompt follows it.
 */
export async function abandonedLines(path: string): Promise<(line: number) => boolean> {
  /** Counted from the end of the file, and exclusive. */
  const gaps: { child: number; parent: number }[] = [];
  let seeking: { uuid: string; child: number; passedMessage: boolean } | undefined;
  let isBeforePrompt = false;
  let count = 0;

  for await (const text of linesBackwards(path)) {
    count += 1;
    const line = peekLine(text);
    if (!line.uuid) continue;
    if (seeking && seeking.uuid !== line.uuid) {
      seeking.passedMessage ||= line.message !== undefined && !holdsToolResult(line);
      continue;
    }
    if (seeking?.passedMessage) gaps.push({ child: seeking.child, parent: count });
    if (line.message && !line.isMeta && !isFiller(line))
      isBeforePrompt = line.type === 'user' && !holdsToolResult(line);
    const uuid = isBeforePrompt && line.parentUuid;
    seeking = uuid ? { uuid, child: count, passedMessage: false } : undefined;
  }

  return (line) => {
    const fromEnd = count + 1 - line;
    while (fromEnd <= (gaps.at(-1)?.child ?? -Infinity)) gaps.pop();
    return fromEnd < (gaps.at(-1)?.parent ?? -Infinity);
  };
}
