import { randomBytes } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { chunks } from '../builders/chunks.js';
import type { ModelRequest } from './request.js';

/** A message from the scripted model. Its blocks come in the order thinking, text, tool calls. */
export interface ModelMessage {
  /** A thinking block. */
  readonly thinking?: string;
  /** A text block, or several with their citations, streamed a word at a time. */
  readonly text?: string | readonly { readonly text: string; readonly citations?: readonly object[] }[];
  /** Tool calls, which the CLI really runs. */
  readonly tools?: readonly { readonly name: string; readonly input: object }[];
  /** How many characters of a call's input each delta holds. Default: all of them. */
  readonly inputChunkLength?: number;
  /** Default: `tool_use` with tools, else `end_turn`. */
  readonly stopReason?: string;
  /** What the CLI prices. Default: 500 tokens in and 100 out, which is $0.003 on `claude-sonnet-4-6`. */
  readonly usage?: { readonly inputTokens: number; readonly outputTokens: number };
  /** A pause before each word, for a model that can be watched or stopped. */
  readonly wordDelayMs?: number;
  /** After the first word, drop the connection (`cut`) or fall silent (`hang`). */
  readonly fault?: 'cut' | 'hang';
}

/** An HTTP failure from the scripted model. */
export interface ModelFailure {
  /** The HTTP status, such as 401, 429 or 529. */
  readonly status: number;
  /** The API's error message. */
  readonly message?: string;
  /** Response headers, such as `retry-after`. */
  readonly headers?: Readonly<Record<string, string>>;
}

/** What the scripted model answers. A string is a message with that text. */
export type ModelReply = string | ModelMessage | ModelFailure;

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

const newId = (prefix: string): string => `${prefix}_${randomBytes(12).toString('hex')}`;
const words = (text: string): string[] => text.match(/\s*\S+\s*|\s+/g) ?? [];

export function sendJson(response: ServerResponse, status: number, body: object, headers?: object): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
}

export function sendFailure(response: ServerResponse, { status, message, headers }: ModelFailure): void {
  const error = { type: ERROR_TYPES[status] ?? 'api_error', message: message ?? `Scripted failure ${status}` };
  sendJson(response, status, { type: 'error', error }, headers);
}

/** Each block three ways: whole, as its stream opens, and as the deltas that fill it. */
function blocksOf(reply: ModelMessage): { whole: object; start: object; deltas: object[] }[] {
  const { thinking, text: texts = [], tools = [], inputChunkLength = Infinity } = reply;
  const blocks = [];
  if (thinking !== undefined) {
    blocks.push({
      whole: { type: 'thinking', thinking, signature: 'scripted' },
      start: { type: 'thinking', thinking: '', signature: '' },
      deltas: [
        ...words(thinking).map((word) => ({ type: 'thinking_delta', thinking: word })),
        { type: 'signature_delta', signature: 'scripted' },
      ],
    });
  }
  for (const { text, citations } of typeof texts === 'string' ? [{ text: texts }] : texts) {
    blocks.push({
      whole: { type: 'text', text, citations },
      start: { type: 'text', text: '', citations: citations && [] },
      deltas: [
        ...(citations ?? []).map((citation) => ({ type: 'citations_delta', citation })),
        ...words(text).map((word) => ({ type: 'text_delta', text: word })),
      ],
    });
  }
  for (const { name, input } of tools) {
    const whole = { type: 'tool_use', id: newId('toolu'), name, input };
    const deltas = chunks(JSON.stringify(input), inputChunkLength).map((json) => ({
      type: 'input_json_delta',
      partial_json: json,
    }));
    blocks.push({ whole, start: { ...whole, input: {} }, deltas });
  }
  return blocks;
}

export async function sendMessage(response: ServerResponse, request: ModelRequest, reply: ModelMessage): Promise<void> {
  const blocks = blocksOf(reply);
  const stop_reason = reply.stopReason ?? (reply.tools?.length ? 'tool_use' : 'end_turn');
  const { inputTokens: input_tokens, outputTokens: output_tokens } = reply.usage ?? {
    inputTokens: 500,
    outputTokens: 100,
  };
  const message = { id: newId('msg'), type: 'message', role: 'assistant', model: request.model };

  if (request.body.stream !== true) {
    const content = blocks.map(({ whole }) => whole);
    if (reply.fault === 'cut') response.destroy();
    if (!reply.fault)
      sendJson(response, 200, { ...message, content, stop_reason, usage: { input_tokens, output_tokens } });
    return;
  }

  const send = (type: string, fields?: object): Promise<unknown> =>
    new Promise((flushed) =>
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`, flushed),
    );

  response.writeHead(200, { 'content-type': 'text/event-stream' });
  await send('message_start', {
    message: { ...message, content: [], stop_reason: null, usage: { input_tokens, output_tokens: 1 } },
  });
  for (const [index, { start, deltas }] of blocks.entries()) {
    await send('content_block_start', { index, content_block: start });
    for (const delta of deltas) {
      if (reply.wordDelayMs) await sleep(reply.wordDelayMs);
      if (response.destroyed) return;
      await send('content_block_delta', { index, delta });
      // The pause lets the CLI read the first word before the connection goes.
      if (reply.fault === 'cut') await sleep(100).then(() => response.socket?.end());
      if (reply.fault) return;
    }
    await send('content_block_stop', { index });
  }
  await send('message_delta', { delta: { stop_reason, stop_sequence: null }, usage: { output_tokens } });
  await send('message_stop');
  response.end();
}
