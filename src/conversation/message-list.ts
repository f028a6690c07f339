import type { Conversation, Message } from './conversation.js';

interface ListNode {
  readonly message: Message;
  readonly index: number;
  readonly previous: ListNode | undefined;
}

const linked = (previous: ListNode | undefined, message: Message): ListNode => ({
  message,
  index: (previous?.index ?? -1) + 1,
  previous,
});

/** An immutable list, linked from its end. A change costs its distance from the end, whatever the list's length. */
export class MessageList {
  private array: readonly Message[] | undefined;

  constructor(private readonly last?: ListNode) {}

  get length(): number {
    return (this.last?.index ?? -1) + 1;
  }

  toArray(): readonly Message[] {
    return (this.array ??= this.from(0));
  }

  /** The messages from this index on. */
  from(start: number): Message[] {
    const tail = [];
    for (let node = this.last; node && node.index >= start; node = node.previous) tail.push(node.message);
    return tail.reverse();
  }

  /** A list that has these messages from this index on. */
  withTail(start: number, tail: readonly Message[]): MessageList {
    let node = this.last;
    while (node && node.index >= start) node = node.previous;
    return new MessageList(tail.reduce(linked, node));
  }

  /** Replaces the latest message for which `edit` gives one. One that is left with no parts goes. */
  editLatest(edit: (message: Message) => Message | undefined): MessageList {
    for (let node = this.last; node; node = node.previous) {
      const edited = edit(node.message);
      if (!edited) continue;
      if (edited === node.message) break;
      const start = edited.parts.length > 0 ? linked(node.previous, edited) : node.previous;
      return new MessageList(this.from(node.index + 1).reduce(linked, start));
    }
    return this;
  }

  /** How many messages at the start the two lists have in common, by descent. */
  sharedLength(other: MessageList): number {
    let mine = this.last;
    let theirs = other.last;
    while (mine && theirs && mine !== theirs) {
      if (mine.index >= theirs.index) mine = mine.previous;
      else theirs = theirs.previous;
    }
    return mine && theirs ? mine.index + 1 : 0;
  }
}

/** A conversation, apart from its messages. */
export type Fields = Omit<Conversation, 'messages'>;

/** A conversation in the form that is cheap to change and to compare. */
export interface SplitConversation {
  readonly list: MessageList;
  readonly fields: Fields;
}

const SPLIT = Symbol('split');

const MESSAGES = {
  enumerable: true,
  configurable: true,
  get(this: { [SPLIT]: SplitConversation }) {
    return this[SPLIT].list.toArray();
  },
};

// Node's console would otherwise print `messages: [Getter]`.
const INSPECT = Symbol.for('nodejs.util.inspect.custom');
const AS_PLAIN_OBJECT = {
  value(this: Conversation) {
    return { ...this };
  },
};

export function joinConversation(split: SplitConversation): Conversation {
  const conversation = Object.defineProperty({}, 'messages', MESSAGES) as Conversation;
  Object.defineProperty(conversation, SPLIT, { value: split, writable: true });
  Object.defineProperty(conversation, INSPECT, AS_PLAIN_OBJECT);
  return Object.assign(conversation, split.fields);
}

/** It takes any conversation, also a copy or one parsed from JSON. */
export function splitConversation(conversation: Conversation & { [SPLIT]?: SplitConversation }): SplitConversation {
  if (conversation[SPLIT]) return conversation[SPLIT];
  const { messages, ...fields } = conversation;
  return { list: new MessageList().withTail(0, messages), fields };
}
