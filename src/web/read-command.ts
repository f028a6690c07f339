import * as z from 'zod';
import { jsonObject } from '../events/schemas/open.js';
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
    updatedInput: jsonObject.optional(),
    updatedPermissions: z.unknown().optional(),
    forSession: z.boolean().optional(),
  }),
  z.strictObject({ behavior: z.literal('deny'), message: z.string(), interrupt: z.boolean().optional() }),
]);

const id = z.string().min(1).max(128);

const command = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('submit'), id, prompt }),
  z.strictObject({ type: z.literal('respond'), id, decision }),
  z.strictObject({ type: z.literal('interrupt') }),
]);

export type Command = z.infer<typeof command>;
export type AskedDecision = z.infer<typeof decision>;

/** Reading stops at the limit, whatever length the request declares. */
async function readJson({ body }: Request, maxBytes: number): Promise<unknown> {
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      if ((bytes += chunk.length) > maxBytes) throw new Refusal(413, `A command can have at most ${maxBytes} bytes.`);
      controller.enqueue(chunk);
    },
  });
  try {
    return await new Response(body?.pipeThrough(limit)).json();
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(400, 'The command is not JSON.');
  }
}

export async function readCommand(request: Request, maxBytes: number): Promise<Command> {
  // A form on another site can post text, but not this type.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? '')) {
    throw new Refusal(415, 'A command needs the content type application/json.');
  }
  const { data, error } = command.safeParse(await readJson(request, maxBytes));
  if (data) return data;
  const { path, message } = error.issues[0]!;
  throw new Refusal(400, `Bad ${path.join('.') || 'command'}: ${message.slice(0, 200)}.`);
}
