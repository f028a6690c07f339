import * as z from 'zod';
import type { UnknownEvent } from './claude-event.js';
import { loaded, type Parsed } from './loaded-parser.js';
import { controlFrames } from './schemas/control.js';
import { assistant, streamEvent, user } from './schemas/messages.js';
import { noticeFrames } from './schemas/notices.js';
import { result } from './schemas/result.js';
import { otherSystemFrame, systemFrames } from './schemas/system.js';
import { tryParseJson } from './try-parse-json.js';

/** Compiling a schema takes milliseconds, for which the CLI may be waiting. That pays off after about this many uses. */
const USES_BEFORE_COMPILING = 1000;

interface Checker {
  readonly schema: z.ZodObject<{ type: z.ZodLiteral<string> }>;
  uses: number;
  compiled?: z.ZodType;
  type?: string;
}

const byType = new Map<unknown, Checker>(
  [assistant, user, streamEvent, result, otherSystemFrame, ...noticeFrames, ...controlFrames].map((schema) => [
    schema.shape.type.value,
    { schema, uses: 0 },
  ]),
);
const bySubtype = new Map<unknown, Checker>(
  systemFrames.map((schema) => [schema.shape.subtype.value, { schema, uses: 0 }]),
);

const unknown = (raw: unknown, reason: string): UnknownEvent => ({ type: 'unknown', raw, reason });

/** Checks a value against the schema of its type, and gives back that very value: nothing is copied or dropped. */
export function parseFrame(raw: unknown): Parsed {
  const { type, subtype } = (raw ?? {}) as { type?: unknown; subtype?: unknown };
  const checker = (type === 'system' && bySubtype.get(subtype)) || byType.get(type);
  if (!checker) return unknown(raw, typeof type === 'string' ? `Unknown frame type "${type}"` : 'No frame type');
  if (++checker.uses === USES_BEFORE_COMPILING) checker.compiled = z.compile(checker.schema);
  if (z.validate(checker.compiled ?? checker.schema, raw, { jitless: true })) {
    // The same text, but as the program's own string, which every later `===` compares at a glance.
    (raw as { type: string }).type = checker.type ??= checker.schema.shape.type.value;
    return raw as Parsed;
  }
  const issue = checker.schema.safeParse(raw).error?.issues[0];
  return unknown(raw, `Invalid ${String(type)} frame at "${issue?.path.join('.')}": ${issue?.message}`);
}

/** Reads one line of the CLI's stdout. It never throws. */
export function parseLine(line: string): Parsed {
  const raw = tryParseJson(line);
  return raw === undefined ? unknown(line, 'Not JSON') : parseFrame(raw);
}

loaded.parser = parseLine;
