import type { Message, MessagePart, ToolPart } from './conversation.js';
import { MessageList } from './message-list.js';

type Edit = (message: Message) => Message;

/** Applies an edit to a message, or else to the latest message of its subagents that the edit changes. */
function editWithin(message: Message, edit: Edit): Message {
  const edited = edit(message);
  if (edited !== message) return edited;
  for (const [position, part] of message.parts.entries()) {
    if (part.type !== 'tool' || !part.messages) continue;
    for (let index = part.messages.length - 1; index >= 0; index--) {
      const inner = editWithin(part.messages[index]!, edit);
      if (inner === part.messages[index]) continue;
      const messages = inner.parts.length > 0 ? part.messages.with(index, inner) : part.messages.toSpliced(index, 1);
      return { ...message, parts: message.parts.with(position, { ...part, messages }) };
    }
  }
  return message;
}

/** The messages of a conversation, with each subagent's under the call that started it. Edits go by id. */
export class MessageTree {
  list = new MessageList();

  /** Adds a message at the end, or at the end of a subagent's. */
  add(message: Message, parentId?: string): void {
    if (parentId) this.editTool(parentId, (tool) => ({ ...tool, messages: [...(tool.messages ?? []), message] }));
    else this.list = this.list.withTail(this.list.length, [message]);
  }

  addPart(messageId: string, part: MessagePart): void {
    this.#edit((message) => (message.id === messageId ? { ...message, parts: [...message.parts, part] } : message));
  }

  /** `edit` gives the part's replacement, or nothing to remove it. */
  editPart(id: string, edit: (part: MessagePart) => MessagePart | undefined): void {
    let isSame = false;
    const before = this.list;
    this.#edit((message) => {
      const index = message.parts.findLastIndex((part) => part.id === id);
      if (index < 0) return message;
      const edited = edit(message.parts[index]!);
      isSame = edited === message.parts[index];
      return { ...message, parts: edited ? message.parts.with(index, edited) : message.parts.toSpliced(index, 1) };
    });
    if (isSame) this.list = before;
  }

  editTool(id: string, edit: (tool: ToolPart) => ToolPart): void {
    this.editPart(id, (part) => (part.type === 'tool' ? edit(part) : part));
  }

  #edit(edit: Edit): void {
    this.list = this.list.editLatest((message) => editWithin(message, edit));
  }
}
