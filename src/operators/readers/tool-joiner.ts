import QuickLRU from 'quick-lru';
import type { ClaudeEvent } from '../../events/claude-event.js';
import type { PermissionSettledEvent } from '../../events/permissions.js';
import { isPutOff } from '../../events/note-mark.js';
import type { ToolCall } from '../../events/result.js';
import type { AssistantEvent, UserEvent } from '../../events/schemas/messages.js';
import { textOf } from '../../events/text-of.js';

const NONE: readonly ToolCall[] = [];

/** Whether the event shows that a tool was called, and so may have run. */
export function showsToolUse(event: ClaudeEvent): boolean {
  if (event.type !== 'assistant' && event.type !== 'user') return false;
  const { content } = event.message;
  return typeof content !== 'string' && content.some(({ type }) => type === 'tool_use' || type === 'tool_result');
}

/** Pairs each tool call of one run with its result, by id. */
export class ToolJoiner {
  readonly #waiting = new QuickLRU<string, Omit<ToolCall, 'output' | 'isError'>>({ maxSize: 1000 });

  /** The calls that this event finishes. */
  join(event: ClaudeEvent): readonly ToolCall[] {
    if (event.type === 'user') return this.#finish(event);
    if (event.type === 'assistant') this.#start(event);
    if (event.type === 'permission_settled') this.#takeInput(event);
    // A background subagent outlives the turn, but the main agent's calls do not.
    if (event.type === 'result')
      for (const [id, call] of [...this.#waiting]) if (!call.parentId) this.#waiting.delete(id);
    return NONE;
  }

  #start({ message, parent_tool_use_id: parentId }: AssistantEvent): void {
    for (const block of message.content) {
      if (block.type !== 'tool_use') continue;
      const { id, name, input } = block;
      this.#waiting.set(id, parentId ? { id, name, input, parentId } : { id, name, input });
    }
  }

  /** A policy or a hook may have changed the input. */
  #takeInput({ toolUseId = '', input }: PermissionSettledEvent): void {
    const call = this.#waiting.get(toolUseId);
    if (call && input) this.#waiting.set(toolUseId, { ...call, input });
  }

  #finish({ message: { content } }: UserEvent): readonly ToolCall[] {
    if (typeof content === 'string') return NONE;
    return content.flatMap((block) => {
      const call = block.type === 'tool_result' && this.#waiting.get(block.tool_use_id);
      if (!call) return [];
      this.#waiting.delete(call.id);
      if (isPutOff(block)) return [];
      return [{ ...call, output: textOf(block.content), isError: block.is_error ?? false }];
    });
  }
}
