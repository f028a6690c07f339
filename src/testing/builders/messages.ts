import type { AssistantEvent, StreamEvent, UserEvent } from '../../index.js';
import { definedOnly } from '../../internal.js';
import { chunks } from './chunks.js';
import { idOf, MODEL, SESSION_ID } from './ids.js';

/** Where a built frame belongs. */
export interface MessageOptions {
  /** The id of its message. Default: one that follows from the content, and none for a delta. */
  readonly messageId?: string;
  /** For a subagent's frame, the id of the tool call that started the subagent. */
  readonly parentId?: string;
}

const envelope = (parentId: string | undefined) => ({ parent_tool_use_id: parentId ?? null, session_id: SESSION_ID });

const assistant = (
  block: AssistantEvent['message']['content'][number],
  { parentId, messageId = idOf('msg', block, parentId) }: MessageOptions,
): AssistantEvent => ({
  type: 'assistant',
  message: { id: messageId, model: MODEL, content: [block] },
  ...envelope(parentId),
});

const stream = (event: StreamEvent['event'], { messageId, parentId }: MessageOptions): StreamEvent => ({
  type: 'stream_event',
  event,
  ...definedOnly({ api_message_id: messageId }),
  ...envelope(parentId),
});

/** A whole block of the model's text. */
export const text = (text: string, options: MessageOptions = {}): AssistantEvent =>
  assistant({ type: 'text', text }, options);

/** A whole block of the model's reasoning. */
export const thinking = (thinking: string, options: MessageOptions = {}): AssistantEvent =>
  assistant({ type: 'thinking', thinking }, options);

/** A piece of text. With no `messageId`, it belongs to the next whole {@link text}. */
export const textDelta = (text: string, options: MessageOptions & { index?: number } = {}): StreamEvent =>
  stream({ type: 'content_block_delta', index: options.index ?? 0, delta: { type: 'text_delta', text } }, options);

/** A piece of reasoning. With no `messageId`, it belongs to the next whole {@link thinking}. */
export const thinkingDelta = (thinking: string, options: MessageOptions & { index?: number } = {}): StreamEvent =>
  stream(
    { type: 'content_block_delta', index: options.index ?? 0, delta: { type: 'thinking_delta', thinking } },
    options,
  );

/** Every frame of a text that is streamed in these pieces, in the CLI's order, the whole block included. */
export function streamedText(
  pieces: readonly string[],
  options: MessageOptions = {},
): (StreamEvent | AssistantEvent)[] {
  const place = { messageId: idOf('msg', pieces, options.parentId), ...options };
  return [
    stream({ type: 'message_start', message: { id: place.messageId, model: MODEL } }, place),
    stream({ type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } }, place),
    ...pieces.map((piece) => textDelta(piece, place)),
    text(pieces.join(''), place),
    stream({ type: 'content_block_stop', index: 0 }, place),
    stream({ type: 'message_delta', delta: { stop_reason: 'end_turn' } }, place),
    stream({ type: 'message_stop' }, place),
  ];
}

/** The CLI takes back a message whose stream was cut, from one of its blocks on. */
export const abandoned = (messageId: string, fromIndex = 0): StreamEvent => ({
  ...stream({ type: 'message_stop' }, { messageId }),
  abandoned_blocks: { api_message_id: messageId, from_block_index: fromIndex },
});

/** The model asks for a tool. The call's `id` follows from the name and the input, unless it is given. */
export const toolUse = (
  name: string,
  input: Record<string, unknown> = {},
  options: MessageOptions & { id?: string } = {},
): AssistantEvent =>
  assistant({ type: 'tool_use', id: options.id ?? idOf('toolu', name, input), name, input }, options);

/** The frames in which a call that {@link toolUse} built is streamed, its JSON in pieces of this length, and then the call. */
export function streamedToolUse(call: AssistantEvent, pieceLength = 16): (StreamEvent | AssistantEvent)[] {
  const place = definedOnly({ messageId: call.message.id, parentId: call.parent_tool_use_id });
  const frames = call.message.content.flatMap((block, index) => {
    if (block.type !== 'tool_use') return [];
    const deltas = chunks(JSON.stringify(block.input), pieceLength).map((partial_json) =>
      stream({ type: 'content_block_delta', index, delta: { type: 'input_json_delta', partial_json } }, place),
    );
    return [stream({ type: 'content_block_start', index, content_block: { ...block, input: {} } }, place), ...deltas];
  });
  return [...frames, call];
}

/** What a tool gave back. `call` is the event made by {@link toolUse}, or the call's id. */
export function toolResult(
  call: AssistantEvent | string,
  output = '',
  { isError = false, parentId }: { isError?: boolean; parentId?: string } = {},
): UserEvent {
  const ids =
    typeof call === 'string' ? [call] : call.message.content.flatMap((block) => ('id' in block ? [block.id] : []));
  return {
    type: 'user',
    message: {
      content: ids.map((id) => ({ type: 'tool_result', tool_use_id: id, content: output, is_error: isError })),
    },
    ...envelope(parentId ?? (typeof call === 'string' ? undefined : (call.parent_tool_use_id ?? undefined))),
  };
}
