import type { ClaudeEvent } from '../events/claude-event.js';
import type { ConversationStatus } from './conversation.js';

/** Whether a turn is under way in a process. */
export const isBusy = (status: ConversationStatus): boolean =>
  status !== 'idle' && status !== 'interrupted' && status !== 'failed' && status !== 'suspended';

/** What an event shows the main agent to be doing, if anything. A turn that the CLI begins has no `prompt`. */
export function activityOf(event: ClaudeEvent, before: ConversationStatus): ConversationStatus | undefined {
  switch (event.type) {
    case 'stream_event':
    case 'assistant':
      return event.parent_tool_use_id ? undefined : 'running';
    case 'background':
    case 'suspended':
      return event.type;
    case 'prompt':
    case 'resumed':
      return 'running';
    case 'retry':
      return 'retrying';
    case 'system':
      if (event.subtype === 'init') return 'running';
      // While the main agent rests, these come from a background task.
      if (!isBusy(before) || before === 'background') return undefined;
      if (event.subtype === 'api_retry') return 'retrying';
      if (event.subtype !== 'status') return undefined;
      if (event.status === 'compacting') return 'compacting';
      return before === 'compacting' ? 'running' : undefined;
    default:
      return undefined;
  }
}
