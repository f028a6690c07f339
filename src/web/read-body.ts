import { Refusal, tooLarge } from './refusal.js';

/** The JSON of a POST, or what `filter` leaves of it. Reading stops at the limit, whatever length the request declares. */
export async function readBody(
  { body, headers }: Request,
  maxBytes: number,
  filter = new TransformStream<Uint8Array, Uint8Array>(),
): Promise<unknown> {
  // A form on another site can post text, but not this type.
  if (!/^application\/json\s*(;|$)/i.test(headers.get('content-type') ?? '')) {
    throw new Refusal(415, 'A command needs the content type application/json.');
  }
  let bytes = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw tooLarge(maxBytes);
      controller.enqueue(chunk);
    },
  });
  try {
    return await new Response(body?.pipeThrough(filter).pipeThrough(limit)).json();
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(400, 'The command is not JSON.');
  }
}
