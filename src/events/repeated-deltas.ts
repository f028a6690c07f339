// Nearly all lines are deltas, and those of one block differ only in their text and their `uuid`. So once one has been
// parsed and validated, the next are read by comparing them with it, which takes a third of the time.
import type { Parsed, Parser } from './loaded-parser.js';
import type { StreamEvent } from './schemas/messages.js';
import { tryParseJson } from './try-parse-json.js';

const TEXT_KEYS = new Map([
  ['text_delta', 'text'],
  ['thinking_delta', 'thinking'],
  ['input_json_delta', 'partial_json'],
]);

const TEXT_MARK = '\0text';
const UUID_MARK = '\0uuid';
/** With its quotes. */
const UUID_LENGTH = 38;

/** Gives what parsing a line would, or nothing if it is not like the delta that this was made from. */
type LikeReader = (line: string) => StreamEvent | undefined;

function readerLike(parsed: Parsed): LikeReader | undefined {
  if (parsed.type !== 'stream_event' || parsed.event.type !== 'content_block_delta') return undefined;
  // Copies, since the frame itself goes to subscribers.
  const [frame, event, delta] = [{ ...parsed }, { ...parsed.event }, { ...parsed.event.delta }];
  const key = TEXT_KEYS.get(delta.type);
  if (!key) return undefined;

  const frameWith = (text: string, uuid: string): StreamEvent => {
    // On Node 20, adding `runId` to a spread copy would take longer than all the rest.
    const copy = Object.assign({}, frame);
    const eventCopy = (copy.event = { ...event });
    const deltaCopy: Record<string, string> = (eventCopy.delta = { ...delta });
    deltaCopy[key] = text;
    copy.uuid = uuid;
    return copy;
  };
  const [head = '', rest = '', ...more] = JSON.stringify(frameWith(TEXT_MARK, UUID_MARK)).split(
    JSON.stringify(TEXT_MARK),
  );
  const [middle = '', tail, ...yetMore] = rest.split(JSON.stringify(UUID_MARK));
  if (tail === undefined || more.length + yetMore.length > 0) return undefined;

  return (line) => {
    const tailAt = line.length - tail.length;
    const uuidAt = tailAt - UUID_LENGTH;
    const middleAt = uuidAt - middle.length;
    const isLike =
      middleAt > head.length &&
      line.slice(0, head.length) === head &&
      line.slice(middleAt, uuidAt) === middle &&
      line.slice(tailAt) === tail;
    if (!isLike) return undefined;
    const text = tryParseJson(line.slice(head.length, middleAt));
    const uuid = tryParseJson(line.slice(uuidAt, tailAt));
    return typeof text === 'string' && typeof uuid === 'string' ? frameWith(text, uuid) : undefined;
  };
}

/** A parser for the lines of one process, which gives the same as `parse`. */
export function withRepeatedDeltas(parse: Parser): Parser {
  let readLikeLast: LikeReader | undefined;
  return (line) => {
    const repeated = readLikeLast?.(line);
    if (repeated) return repeated;
    const parsed = parse(line);
    readLikeLast = readerLike(parsed);
    return parsed;
  };
}
