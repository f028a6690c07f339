import * as z from 'zod';
import { Refusal } from './refusal.js';

const text = z.string().regex(/\S/, 'It is blank');

// No URLs: the API would fetch them on the server's account.
const source = z.strictObject({ type: z.enum(['base64', 'text']), media_type: z.string(), data: z.string() });

const block = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('text'), text }),
  z.strictObject({ type: z.literal('image'), source }),
  z.strictObject({ type: z.literal('document'), source, title: z.string().nullish() }),
]);

const MAX_BLOCKS = 200;

const prompt = z.union([text, z.array(z.unknown()).min(1).max(MAX_BLOCKS).pipe(z.array(block))], {
  error: `It must be text that is not blank, or up to ${MAX_BLOCKS} blocks of text, images and documents`,
});

const decision = z.discriminatedUnion('behavior', [
  z.strictObject({
    behavior: z.literal('allow'),
    updatedInput: z.record(z.string(), z.unknown()).optional(),
    updatedPermissions: z.unknown().optional(),
    forSession: z.boolean().optional(),
  }),
  z.strictObject({ behavior: z.literal('deny'), message: z.string(), interrupt: z.boolean().optional() }),
]);

const elicitationAnswer = z.strictObject({
  action: z.enum(['accept', 'decline', 'cancel']),
  content: z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.array(z.string())])).optional(),
});

const id = z.string().min(1).max(128);

const commandOf = <const Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.strictObject({ type: z.literal(type), commandId: id.optional(), ...shape });

const command = z.discriminatedUnion('type', [
  commandOf('submit', { id, prompt, when: z.enum(['next-turn', 'next-step']).default('next-turn') }),
  commandOf('cancel', { id }),
  commandOf('respond', { id, decision: z.union([decision, elicitationAnswer]) }),
  commandOf('interrupt', { keepQueued: z.boolean().default(false) }),
  commandOf('rewind', { id, files: z.boolean().default(false) }),
  commandOf('resume', {}),
  commandOf('stopTask', { id }),
]);

export type Command = z.infer<typeof command>;
export type AskedDecision = z.infer<typeof decision>;

/** Gives the value that a client sent, or refuses it and names the first thing that is wrong. */
export function parseOrRefuse<Value>(schema: z.ZodType<Value>, json: unknown): Value {
  const parsed = schema.safeParse(json);
  if (parsed.success) return parsed.data;
  const { path, message } = parsed.error.issues[0]!;
  throw new Refusal(400, `Bad ${path.join('.').slice(0, 200) || 'command'}: ${message.slice(0, 200)}.`);
}

export const parseCommand = (json: unknown): Command => parseOrRefuse(command, json);
