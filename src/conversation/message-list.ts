import type { Conversation, Message } from './conversation.js';

interface Link {
  readonly message: Message;
  readonly index: number;
  readonly previous: Link | undefined;
}

const linked = (previous: Link | undefined, message: Message): Link => ({
  message,
  index: (previous?.index ?? -1) + 1,
  previous,
});

/** An immutable list, linked from its end. A change costs its distance from the end, whatever the list's length. */
export class MessageList {
  private array: readonly Message[] | undefined;

  constructor(private readonly last?: Link) {}

  get length(): number {
    return (this.last?.index ?? -1) + 1;
  }

  toArray(): readonly Message[] {
    return (this.array ??= this.from(0));
  }

  /** The messages from this index on. */
  from(start: number): Message[] {
    const tail = [];
    for (let link = this.last; link && link.index >= start; link = link.previous) tail.push(link.message);
    return tail.reverse();
  }

  /** A list that has these messages from this index on. */
  withTail(start: number, tail: readonly Message[]): MessageList {
    let link = this.last;
    while (link && link.index >= start) link = link.previous;
    return new MessageList(tail.reduce(linked, link));
  }

  /** Replaces the latest message that `edit` changes. One that is left with no parts goes. */
  editLatest(edit: (message: Message) => Message): MessageList {
    for (let link = this.last; link; link = link.previous) {
      const edited = edit(link.message);
      if (edited === link.message) continue;
      const start = edited.parts.length > 0 ? linked(link.previous, edited) : link.previous;
      return new MessageList(this.from(link.index + 1).reduce(linked, start));
    }
    return this;
  }

  /** How many messages at the start the two lists have in common, by descent. */
  sharedLength(other: MessageList): number {
    let [mine, theirs] = [this.last, other.last];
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
export interface Halves {
  readonly list: MessageList;
  readonly fields: Fields;
}

const HALVES = Symbol('halves');

const MESSAGES = {
  enumerable: true,
  configurable: true,
  get(this: { [HALVES]: Halves }) {
    return this[HALVES].list.toArray();
  },
};

// Node's console would otherwise print `messages: [Getter]`.
const INSPECT = Symbol.for('nodejs.util.inspect.custom');
const AS_PLAIN_OBJECT = {
  value(this: Conversation) {
    return { ...this };
  },
};

export function joinHalves(halves: Halves): Conversation {
  const conversation = Object.defineProperty({}, 'messages', MESSAGES) as Conversation;
  Object.defineProperty(conversation, HALVES, { value: halves, writable: true });
  Object.defineProperty(conversation, INSPECT, AS_PLAIN_OBJECT);
  return Object.assign(conversation, halves.fields);
}

/** It takes any conversation, also a copy or one parsed from JSON. */
export function halvesOf(conversation: Conversation & { [HALVES]?: Halves }): Halves {
  if (conversation[HALVES]) return conversation[HALVES];
  const { messages, ...fields } = conversation;
  return { list: new MessageList().withTail(0, messages), fields };
}
