import type { Message, MessagePart, ToolPart } from './conversation.js';
import { MessageList } from './message-list.js';

/** Gives nothing for a message that it is not meant for. */
type Edit = (message: Message) => Message | undefined;

/** Applies an edit to a message, or else to the latest message of its subagents that the edit is meant for. */
function editWithin(message: Message, edit: Edit): Message | undefined {
  const edited = edit(message);
  if (edited) return edited;
  for (const [position, part] of message.parts.entries()) {
    if (part.type !== 'tool' || !part.messages) continue;
    for (let index = part.messages.length - 1; index >= 0; index--) {
      const inner = editWithin(part.messages[index]!, edit);
      if (!inner) continue;
      if (inner === part.messages[index]) return message;
      const messages = inner.parts.length > 0 ? part.messages.with(index, inner) : part.messages.toSpliced(index, 1);
      return { ...message, parts: message.parts.with(position, { ...part, messages }) };
    }
  }
  return undefined;
}

/** The messages of a conversation, with each subagent's under the call that started it. Edits go by id. */
export class MessageTree {
  list = new MessageList();

  /** Adds a message at the end, or at the end of a subagent's. */
  add(message: Message, parentId?: string): void {
    if (parentId) this.editTool(parentId, (tool) => ({ ...tool, messages: [...(tool.messages ?? []), message] }));
    else this.list = this.list.withTail(this.list.length, [message]);
  }

  /** Removes a message of the main conversation, and all after it. */
  cutFrom(id: string): void {
    const index = this.list.toArray().findLastIndex((message) => message.id === id);
    if (index >= 0) this.list = this.list.withTail(index, []);
  }

  editMessage(id: string, edit: (message: Message) => Message): void {
    this.#edit((message) => (message.id === id ? edit(message) : undefined));
  }

  /** `edit` gives the part's replacement, or nothing to remove it. */
  editPart(id: string, edit: (part: MessagePart) => MessagePart | undefined): void {
    this.#edit((message) => {
      const index = message.parts.findLastIndex((part) => part.id === id);
      if (index < 0) return undefined;
      const edited = edit(message.parts[index]!);
      if (edited === message.parts[index]) return message;
      return { ...message, parts: edited ? message.parts.with(index, edited) : message.parts.toSpliced(index, 1) };
    });
  }

  /** Gives the call as it is after the edit, or nothing if there is no such call. */
  editTool(id: string, edit: (tool: ToolPart) => ToolPart): ToolPart | undefined {
    let edited: ToolPart | undefined;
    this.editPart(id, (part) => (part.type === 'tool' ? (edited = edit(part)) : part));
    return edited;
  }

  #edit(edit: Edit): void {
    this.list = this.list.editLatest((message) => editWithin(message, edit));
  }
}
