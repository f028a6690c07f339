import * as z from 'zod';

/** One of the values known today, or whatever a later CLI adds. */
export type Open<Known extends string> = Known | (string & {});

/** Any string, typed so that editors suggest the known values. */
export const open = <Known extends string>(): z.ZodType<Open<Known>> => z.string();

export const jsonObject = z.record(z.string(), z.unknown());

type Kind = z.ZodObject<{ type: z.ZodLiteral<string> }>;

/** A union on `type` that lets new kinds through. They stay out of the static type, so that the known ones narrow. */
export function openUnion<const Kinds extends readonly [Kind, ...Kind[]]>(
  kinds: Kinds,
): z.ZodType<z.infer<Kinds[number]>> {
  const known = new Set(kinds.map((kind) => kind.shape.type.value));
  const newKind = z.object({ type: z.string().refine((type) => !known.has(type)) });
  return z.union([z.discriminatedUnion('type', kinds), newKind]) as z.ZodType<z.infer<Kinds[number]>>;
}

/** What every frame carries, apart from control frames. */
export const envelope = {
  uuid: z.string().optional(),
  session_id: z.string().optional(),
  /** When it was written, in ISO 8601. Messages have it. */
  timestamp: z.string().optional(),
  /** Added by the library. */
  runId: z.string().optional(),
};
