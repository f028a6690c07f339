import type { PromptEvent } from '../events/claude-event.js';
import type { Message, MessagePart } from './conversation.js';

export function userMessage({ id, content }: PromptEvent): Message {
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content } as const] : content;
  const parts = blocks.map((block, index): MessagePart =>
    block.type === 'text'
      ? { type: 'text', id: `${id}:${index}`, text: block.text }
      : { type: 'attachment', id: `${id}:${index}`, block },
  );
  return { id, role: 'user', parts };
}

export const compactionMessage = (id: string): Message => ({
  id,
  role: 'system',
  parts: [{ type: 'compaction', id: `${id}:0` }],
});

export const commandOutputMessage = (id: string, text: string): Message => ({
  id,
  role: 'system',
  parts: [{ type: 'text', id: `${id}:0`, text }],
});
