import type { Reply } from './wire.js';

/** A command that the server will not carry out, with its HTTP status. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const tooLarge = (maxBytes: number): Refusal =>
  new Refusal(413, `A command can have at most ${maxBytes} bytes.`);

/** The reply for a refusal. Any other error is thrown again. */
export function replyToRefusal(error: unknown): Reply {
  if (error instanceof Refusal) return { status: error.status, error: error.message };
  throw error;
}

export const toResponse = ({ status, ...body }: Reply): Response =>
  status === 204 ? new Response(null, { status }) : Response.json(body, { status });
