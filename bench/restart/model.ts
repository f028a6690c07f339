// A model that remembers nothing: like a real one, it goes by the prompts, tool results and notes in each request.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { sendFailure, sendMessage, type ModelMessage } from '../../src/testing/model/reply.js';
import { readRequest } from '../../src/testing/model/request.js';
import type { Prompt } from './plan.js';

/** All of it is for output, which the API reports last. So a response that is cut off costs next to nothing. */
export const REPLY_USD = 0.015;
const USAGE = { inputTokens: 0, outputTokens: 1000 };

export type Outcome = 'ran' | 'denied' | 'unknown' | 'not run';

interface Block {
  readonly type: string;
  readonly text?: string;
  readonly id?: string;
  readonly input?: { readonly command: string };
  readonly tool_use_id?: string;
  readonly content?: string | Block[];
  readonly is_error?: boolean;
}

/** What the model makes of one request. */
export interface Reading {
  /** The ids of the prompts, as often as each is there. */
  readonly prompts: string[];
  /** The last word on each command. */
  readonly outcomes: Map<string, Outcome>;
}

export interface Exchange extends Reading {
  /** The API key that it came with. */
  readonly key: string;
  readonly messages: unknown;
  /** When the last of the response was sent, unless it was cut off. */
  finishedAt?: number;
}

const blocksOf = (content: Block['content'] = []): Block[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

function outcomeIn(text: string): Outcome {
  if (/must not be repeated|Not this one/.test(text)) return 'denied';
  return /not run|did not run/.test(text) && !text.includes('unknown') ? 'not run' : 'unknown';
}

function read(messages: readonly { role: string; content: Block['content'] }[]): Reading {
  const reading: Reading = { prompts: [], outcomes: new Map() };
  const commands = new Map<string | undefined, string>();
  for (const { role, content } of messages) {
    for (const block of blocksOf(content)) {
      if (block.input) commands.set(block.id, block.input.command);
      if (role === 'assistant') continue;
      const text =
        block.text ??
        blocksOf(block.content)
          .map((each) => each.text)
          .join('\n');
      const command = commands.get(block.tool_use_id ?? '');
      if (command)
        reading.outcomes.set(command, block.is_error ? outcomeIn(text.split('<system-reminder>')[0]!) : 'ran');
      for (const [, id] of text.matchAll(/Please do (task\d+-prompt\d+)/g)) reading.prompts.push(id!);
      for (const [note, about] of text.matchAll(/This call .*"command":"(.*?)".*/g)) {
        if (reading.outcomes.get(about!) !== 'ran') reading.outcomes.set(about!, outcomeIn(note));
      }
    }
  }
  return reading;
}

function replyTo({ prompts, outcomes }: Reading, known: readonly Prompt[]): ModelMessage {
  const steps = prompts.flatMap((id) => known.find((prompt) => prompt.id === id)?.steps ?? []);
  const calls = steps
    .map((step) => step.filter(({ command }) => (outcomes.get(command) ?? 'not run') === 'not run'))
    .find((step) => step.length > 0);
  const tools = calls?.map(({ command }) => ({ name: 'Bash', input: { command } }));
  return { ...(tools ? { tools } : { text: `Done: ${prompts.join(' ')}` }), usage: USAGE, wordDelayMs: 15 };
}

/** `startModel` does not tell whether a response was sent whole, and so has to be paid for. */
export async function startForgetfulModel(known: readonly Prompt[], onRequest: (exchange: Exchange) => void) {
  const server = createServer(async (incoming, response) => {
    const body = await json(incoming).catch(() => undefined);
    if (!body || incoming.url?.split('?')[0] !== '/v1/messages') return sendFailure(response, { status: 404 });
    const { messages } = body as { messages: Parameters<typeof read>[0] };
    const exchange: Exchange = { ...read(messages), key: String(incoming.headers['x-api-key']), messages };
    onRequest(exchange);
    await sendMessage(response, readRequest(0, incoming.headers, body), replyTo(exchange, known));
    if (response.writableEnded && !incoming.socket.destroyed) exchange.finishedAt = Date.now();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
