import * as z from 'zod';
import type { ClaudeEvent } from '../../index.js';
import {
  invalidOptions,
  parseFrame,
  parseLine,
  toPermissionRequest,
  tryParseJson,
  type Parsed,
} from '../../internal.js';
import { HEADER, type Entry } from './format.js';

const LIBRARY_EVENTS = ['prompt', 'cost', 'permission_request', 'permission_settled', 'retry', 'unknown'];

const header = z.object({ rxclaude: z.literal(HEADER.rxclaude), version: z.number() });

const entry = z.object({
  at: z.number(),
  event: z
    .looseObject({ type: z.string() })
    .refine(({ type, deltaUsd }) => type !== 'cost' || typeof deltaUsd === 'number')
    .optional(),
  error: z.looseObject({ code: z.string(), message: z.string() }).optional(),
});

/** Of the control frames, only a request for approval is an event. */
function eventOf(frame: Parsed): ClaudeEvent | undefined {
  if (frame.type === 'control_response' || frame.type === 'control_cancel_request') return undefined;
  if (frame.type === 'transcript_mirror') return undefined;
  if (frame.type !== 'control_request') return frame;
  return frame.request.subtype === 'can_use_tool' ? toPermissionRequest(frame.request_id, frame.request) : undefined;
}

function readEntry(line: string, number: number): Entry {
  const json = tryParseJson(line);
  if (header.safeParse(json).success)
    throw invalidOptions(`Line ${number} begins a second recording. Keep one a file.`);
  const { data } = entry.safeParse(json);
  if (!data)
    throw invalidOptions(`Line ${number} of the recording is damaged: it is no valid { at, event | error | end }.`);
  const { event } = data;
  return {
    ...data,
    event: !event || LIBRARY_EVENTS.includes(event.type) ? event : eventOf(parseFrame(event)),
  } as Entry;
}

function readCapture(lines: readonly string[]): Entry[] {
  const events = lines.flatMap((line) => (line && eventOf(parseLine(line))) || []);
  if (events.some(({ type }) => type !== 'unknown')) return events.map((event) => ({ at: 0, event }));
  throw invalidOptions(
    lines[0]?.includes('\0')
      ? 'This recording seems to be in UTF-16. Read it as "utf16le", or save it as UTF-8.'
      : "This is neither a recording nor the CLI's stream-json output, which has one JSON object a line.",
  );
}

/** Reads a recording of any version so far, or a capture of the CLI's stdout, which has no times. */
export function readEntries(text: string): Entry[] {
  // Trimming also takes off a byte order mark.
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  const start = lines.findIndex(Boolean);
  const version = header.safeParse(tryParseJson(lines[start] ?? '')).data?.version;
  if (version === undefined) return readCapture(lines);
  if (version > HEADER.version) throw invalidOptions(`A recording of version ${version} needs a newer rxclaude.`);
  return lines.flatMap((line, index) => (line && index > start ? readEntry(line, index + 1) : []));
}
