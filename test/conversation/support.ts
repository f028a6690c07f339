import type { ClaudeEvent, Conversation, Message } from 'rxclaude/operators';
import { ConversationBuilder } from '../../src/conversation/conversation-builder.js';

export function builderAfter(...events: (ClaudeEvent | ClaudeEvent[])[]) {
  const builder = new ConversationBuilder();
  for (const event of events.flat()) builder.apply(event);
  return builder;
}

export const after = (...events: (ClaudeEvent | ClaudeEvent[])[]) => builderAfter(...events).current;

/** Each message as a line, such as `assistant: Hello | Bash completed`. */
export const outline = ({ messages }: Pick<Conversation, 'messages'>): string[] =>
  messages.map(({ role, parts }) => `${role}: ${parts.map(label).join(' | ')}`);

function label(part: Message['parts'][number]): string {
  if (part.type === 'text') return part.text;
  if (part.type === 'thinking') return `(${part.text})`;
  if (part.type !== 'tool') return part.type;
  return `${part.name} ${part.status}${part.messages ? ` [${outline({ messages: part.messages }).join('; ')}]` : ''}`;
}

export const partsOf = ({ messages }: Conversation, type: string): any[] =>
  messages.flatMap(({ parts }) => parts).filter((part) => part.type === type);
