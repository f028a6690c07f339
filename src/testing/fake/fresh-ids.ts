import type { ClaudeEvent } from '../../index.js';

const ID_FIELDS = ['id', 'api_message_id', 'tool_use_id', 'parent_tool_use_id', 'toolUseId', 'task_id', 'taskId'];

export const callIdsOf = (event: ClaudeEvent): string[] =>
  event.type === 'assistant'
    ? event.message.content.flatMap((block) => (block.type === 'tool_use' ? block.id : []))
    : [];

/** A copy of an event with its ids replaced. */
export function withIds<Event>(event: Event, replace: (id: string) => string): Event {
  const replaced = (key: string, value: unknown): unknown =>
    ID_FIELDS.includes(key) && typeof value === 'string' ? replace(value) : value;
  return JSON.parse(JSON.stringify(event, replaced)) as Event;
}

function messageIdOf(event: ClaudeEvent): string | undefined {
  if (event.type === 'assistant') return event.message.id;
  if (event.type !== 'stream_event') return undefined;
  return event.event.type === 'message_start' ? event.event.message.id : event.api_message_id;
}

/**
 * A script may repeat a message or a call, but the API never repeats an id. This gives a function for the events of one
 * run, which leaves an id as it is on its first use in the conversation, and numbers it from then on.
 */
export function freshIds(used: Map<string, number>): (event: ClaudeEvent) => ClaudeEvent {
  const aliases = new Map<string, string>();
  const called = new Set<string>();
  function renew(id: string): void {
    const uses = (used.get(id) ?? 0) + 1;
    used.set(id, uses);
    aliases.set(id, uses === 1 ? id : `${id}_${uses}`);
  }

  return (event) => {
    const [messageId, callIds] = [messageIdOf(event), callIdsOf(event)];
    if (messageId && (!aliases.has(messageId) || callIds.some((id) => called.has(id)))) renew(messageId);
    for (const id of callIds) {
      called.add(id);
      renew(id);
    }
    if (event.type === 'system' && event.subtype === 'task_started') renew(event.task_id);
    return withIds(event, (id) => aliases.get(id) ?? id);
  };
}
