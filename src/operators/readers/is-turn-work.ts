import type { ClaudeEvent } from '../../events/claude-event.js';

/** Whether the event shows a turn under way, unlike the notices and the subagents' frames that can follow a `result`. */
export function isTurnWork(event: ClaudeEvent): boolean {
  if (event.type === 'assistant' || event.type === 'stream_event') return !event.parent_tool_use_id;
  if (event.type === 'system') return event.subtype === 'init';
  return event.type === 'prompt' || event.type === 'retry' || event.type === 'resumed';
}
