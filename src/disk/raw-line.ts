import { messageOf } from '../errors/claude-error.js';
import { parseJson } from './json-text.js';
import type { TranscriptLine } from './transcript-line.js';

/** A transcript line before it is read: the bytes in a file, or an entry of a store. */
export type RawLine = Buffer | object;

/** How the CLI begins each line that has a place in the conversation. Inside a string the quotes would be escaped. */
const LINKED_START = Buffer.from('{"parentUuid":');
const HEAD_BYTES = 400;

/** Lines that are long, many, and never part of what was said: request logs, and the CLI's notes to the model. */
const SILENT =
  /^\{"(type":"(api-request|file-history)|parentUuid":[^,]+,"isSidechain":false,"attachment":\{"type":"(?!queued_command"|hook_success","hookName":"PreToolUse))/;
const REPLY_OR_RESULT = /"message":\{"(id|model)":|"type":"(assistant|tool_result)"|"tool_use_id":/;

const headOf = (bytes: Buffer): string => bytes.toString('latin1', 0, HEAD_BYTES);

/**
 * Whether the start of a line shows that it says nothing, which saves parsing it. Only the CLI's own spelling counts,
 * so a line that another program has written anew is parsed like any other.
 */
export const isSilent = (raw: RawLine): boolean =>
  Buffer.isBuffer(raw) && SILENT.test(headOf(raw)) && !raw.includes(LINKED_START, 1);

/** Whether the start of a line shows that it is no prompt and no bookkeeping. */
export function isMidTurn(raw: RawLine): boolean {
  if (!Buffer.isBuffer(raw)) return false;
  const head = headOf(raw);
  return SILENT.test(head) || REPLY_OR_RESULT.test(head);
}

function asLine(value: unknown): TranscriptLine {
  if (typeof (value as TranscriptLine | null)?.type !== 'string') throw new Error('No line type');
  return value as TranscriptLine;
}

/** The fields of a line. A blank one has none, and so has a bad one, of which `onBad` is told. */
export function readLine(raw: RawLine, onBad?: (reason: string) => void): TranscriptLine {
  try {
    if (!Buffer.isBuffer(raw)) return asLine(raw);
    const text = raw.toString().trim();
    return text ? asLine(parseJson(text)) : {};
  } catch (error) {
    onBad?.(messageOf(error));
    // A crash leaves half a line, or a run of zero bytes, and the next process appends to that.
    const next = Buffer.isBuffer(raw) ? raw.lastIndexOf(LINKED_START) : -1;
    return next > 0 ? readLine((raw as Buffer).subarray(next)) : {};
  }
}
