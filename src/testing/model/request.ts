import type { IncomingHttpHeaders } from 'node:http';

/** One request that the CLI made to the scripted model, digested for scripts and assertions. */
export interface ModelRequest {
  /** Position among all the requests that this server has seen, from 0. */
  readonly index: number;
  /** How many replies the conversation already holds, so 0 on its first request. A retried request keeps its step. */
  readonly step: number;
  /** The full id of the model asked for. */
  readonly model: string;
  /** The system prompt. */
  readonly system: string;
  /** The text of each user message so far, without the reminders that the CLI mixes in. */
  readonly prompts: readonly string[];
  /** The last of `prompts`. */
  readonly prompt: string;
  /** The tool results that this request brings; empty when it follows a prompt. */
  readonly toolResults: readonly { readonly id: string; readonly text: string; readonly isError: boolean }[];
  /** Names of the tools on offer. */
  readonly tools: readonly string[];
  /** The HTTP headers. */
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  /** The request body as it came. */
  readonly body: Readonly<Record<string, unknown>>;
}

interface Block {
  type: string;
  text?: string;
  tool_use_id?: string;
  content?: Content;
  is_error?: boolean;
}
type Content = string | Block[];
interface Body extends Record<string, unknown> {
  model: string;
  system?: Content;
  messages: { role: string; content: Content }[];
  tools?: { name: string }[];
}

const blocksOf = (content: Content = []): Block[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

const textsOf = (content?: Content): string[] => blocksOf(content).flatMap((block) => block.text ?? []);

export function readRequest(index: number, headers: IncomingHttpHeaders, json: unknown): ModelRequest {
  const body = json as Body;
  const fromUser = body.messages.filter(({ role }) => role === 'user');
  const prompts = fromUser
    .map(({ content }) => textsOf(content).filter((text) => !text.startsWith('<system-reminder>')))
    .filter((texts) => texts.length > 0)
    .map((texts) => texts.join('\n'));
  return {
    index,
    step: body.messages.filter(({ role }) => role === 'assistant').length,
    model: body.model,
    system: textsOf(body.system).join('\n'),
    prompts,
    prompt: prompts.at(-1) ?? '',
    toolResults: blocksOf(fromUser.at(-1)?.content)
      .filter(({ type }) => type === 'tool_result')
      .map((block) => ({
        id: block.tool_use_id ?? '',
        text: textsOf(block.content).join('\n'),
        isError: block.is_error ?? false,
      })),
    tools: (body.tools ?? []).map(({ name }) => name).filter((name) => name !== 'DeferredToolPlaceholder'),
    headers,
    body,
  };
}
