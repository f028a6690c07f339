import type { ClaudeEvent, Conversation, PermissionDecision, Result, ToolCall } from 'rxclaude/operators';

type Tone = 'text' | 'thinking' | 'tool' | 'money' | 'good' | 'bad' | 'plain';

/** What a marble says: its kind in small letters, and its content. */
export type Label = readonly [kind: string, content: string, tone: Tone];

const quoted = (text: string) => `“${text}”`;
const dollars = (usd: number) => `$${usd.toFixed(2)}`;

function labelOfEvent(event: ClaudeEvent): Label {
  if (event.type === 'stream_event' && event.event.type === 'content_block_delta') {
    const { delta } = event.event;
    if (delta.type === 'text_delta') return ['text delta', quoted(delta.text), 'text'];
    if (delta.type === 'thinking_delta') return ['thinking delta', quoted(delta.thinking), 'thinking'];
  }
  if (event.type === 'stream_event' && event.abandoned_blocks) return ['stream', 'abandoned', 'bad'];
  if (event.type === 'assistant') {
    const block = event.message.content[0]!;
    if (block.type === 'tool_use') return ['tool use', block.name, 'tool'];
    if (block.type === 'thinking') return ['whole thinking', quoted(block.thinking), 'thinking'];
    return [event.parent_tool_use_id ? 'subagent' : 'whole text', quoted(block.text), 'text'];
  }
  if (event.type === 'user') {
    return ['tool result', quoted((event.message.content[0] as { content: string }).content), 'tool'];
  }
  if (event.type === 'result') {
    return event.is_error ? ['result', event.failure!.code, 'bad'] : ['result', quoted(event.result!), 'good'];
  }
  if (event.type === 'cost') return [event.final ? 'final cost' : 'cost', `+${dollars(event.deltaUsd)}`, 'money'];
  if (event.type === 'prompt') return ['prompt', quoted(event.content as string), 'plain'];
  if (event.type === 'permission_request') return ['request', event.toolName, 'tool'];
  return ['', event.type === 'system' ? event.subtype : event.type, 'plain'];
}

function labelOfConversation({ status, messages }: Conversation): Label {
  const part = messages.at(-1)!.parts.at(-1)!;
  return [status, 'text' in part ? quoted(part.text) : part.type === 'tool' ? part.name : part.type, 'good'];
}

export function labelOf(value: unknown): Label {
  if (typeof value === 'string') return ['', quoted(value), 'text'];
  if (typeof value === 'number') return ['', dollars(value), 'money'];
  const object = value as ClaudeEvent | Conversation | PermissionDecision | Result | ToolCall;
  if ('type' in object) return labelOfEvent(object);
  if ('messages' in object) return labelOfConversation(object);
  if ('behavior' in object) return ['', object.behavior, object.behavior === 'allow' ? 'good' : 'bad'];
  if ('isError' in object) return [object.name, quoted(object.output), 'tool'];
  const cost = dollars(object.costUsd);
  return object.error
    ? [`failed, ${cost}`, object.error.code, 'bad']
    : [`Result, ${cost}`, quoted(object.text), 'good'];
}
