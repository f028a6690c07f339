import type { PromptEvent } from '../events/claude-event.js';
import { definedOnly } from '../events/defined-only.js';
import type { SystemEvent } from '../events/schemas/system.js';
import type { Message, MessagePart } from './conversation.js';

/** When a frame was written, in epoch milliseconds, if it says. */
export const timeOf = ({ timestamp = '' }: { timestamp?: string | undefined }): number | undefined =>
  Date.parse(timestamp) || undefined;

export function userMessage({ id, content, at, joined }: PromptEvent): Message {
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content } as const] : content;
  const parts = blocks.map((block, index): MessagePart =>
    block.type === 'text'
      ? { type: 'text', id: `${id}:${index}`, text: block.text }
      : { type: 'attachment', id: `${id}:${index}`, block },
  );
  return { id, role: 'user', parts, ...definedOnly({ at }), ...(joined && { joined }) };
}

/** The message for a frame in which the CLI itself says something to the user. */
export function noticeMessage(frame: SystemEvent, id: string): Message | undefined {
  const saying = (part: MessagePart): Message => ({
    id,
    role: 'system',
    parts: [part],
    ...definedOnly({ at: timeOf(frame) }),
  });
  if (frame.subtype === 'compact_boundary') return saying({ type: 'compaction', id: `${id}:0` });
  if (frame.subtype === 'local_command_output') return saying({ type: 'text', id: `${id}:0`, text: frame.content });
  return undefined;
}
