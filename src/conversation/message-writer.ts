import type { ClaudeEvent } from '../events/claude-event.js';
import type { AssistantEvent, UserEvent } from '../events/schemas/messages.js';
import type { SystemEvent } from '../events/schemas/system.js';
import { MessageList } from './message-list.js';
import { MessageTree } from './message-tree.js';
import { commandOutputMessage, compactionMessage, userMessage } from './plain-messages.js';
import { Replies } from './replies.js';
import { ToolTracker } from './tool-tracker.js';

/** What each event does to the messages of a conversation. */
export class MessageWriter {
  readonly #tree = new MessageTree();
  readonly #replies = new Replies(this.#tree);
  readonly tools = new ToolTracker(this.#tree);

  get list(): MessageList {
    return this.#tree.list;
  }

  apply(event: ClaudeEvent): void {
    switch (event.type) {
      case 'stream_event':
        return this.#replies.stream(event);
      case 'assistant':
        return this.#onAssistant(event);
      case 'user':
        return this.#onUser(event);
      case 'system':
        return this.#onSystem(event);
      case 'prompt':
        // A transcript has no results, so there a prompt is the first sign that the turn before is over.
        this.endTurn({ tasksGoOn: true });
        return this.#tree.add(userMessage(event));
      case 'retry':
        this.#replies.dropUnfinished();
        return this.endTurn({ tasksGoOn: true });
      case 'result':
        return event.permission_denials?.forEach(({ tool_use_id }) => this.tools.markDeniedIfFailed(tool_use_id));
      case 'conversation_reset':
        this.endTurn({ tasksGoOn: false });
        this.#tree.list = new MessageList();
    }
  }

  endTurn(options: { tasksGoOn: boolean }): void {
    this.#replies.end();
    this.tools.endTurn(options);
  }

  #onAssistant(frame: AssistantEvent): void {
    this.#replies.finish(frame);
    for (const block of frame.message.content) {
      if (block.type === 'tool_use') this.tools.start(block.id, frame.parent_tool_use_id ?? undefined);
    }
  }

  /** Text in such a frame is the CLI's own. What the user said comes as a `prompt`. */
  #onUser({ message: { content }, tool_result_meta: notes }: UserEvent): void {
    if (typeof content === 'string') return;
    const isDenied = (callId: string): boolean =>
      !!notes?.some(({ id, non_execution_kind: why }) => id === callId && why === 'permission-rule');
    for (const block of content)
      if (block.type === 'tool_result') this.tools.finish(block, isDenied(block.tool_use_id));
  }

  #onSystem(frame: SystemEvent): void {
    const id = frame.uuid ?? `notice-${this.list.length}`;
    switch (frame.subtype) {
      case 'compact_boundary':
        return this.#tree.add(compactionMessage(id));
      case 'local_command_output':
        return this.#tree.add(commandOutputMessage(id, frame.content));
      case 'permission_denied':
        return this.tools.mark(frame.tool_use_id, 'denied');
      case 'task_started':
        return frame.tool_use_id ? this.tools.startTask(frame.task_id, frame.tool_use_id) : undefined;
      case 'task_notification': {
        const callId = this.tools.endTask(frame.task_id);
        if (callId) this.#replies.end(callId);
      }
    }
  }
}
