import type { ReplyChange, ReplyPart } from '../reply/reply-part.js';
import type { MessagePart, TextPart, ThinkingPart, ToolPart } from './conversation.js';
import { grow } from './growing-text.js';
import type { MessageTree } from './message-tree.js';
import { timeOf } from './plain-messages.js';

/** Input up to this length is parsed at every delta. */
const SHORT_INPUT = 2048;

/** A longer one is parsed each time it has grown by this factor, so that all its deltas take linear time. */
const GROWTH_FACTOR = 17 / 16;

/** The input so far, if its JSON breaks off in or after the value of one of its own fields. */
function inputSoFar(json: string): ToolPart['input'] | undefined {
  for (const ending of ['"}', '}', '']) {
    try {
      return { ...(JSON.parse(json + ending) as object) };
    } catch {
      continue;
    }
  }
  return undefined;
}

function partOf({ kind, id, name, text, citations }: ReplyPart): MessagePart {
  if (kind === 'tool') return { type: 'tool', id, name, input: {}, status: 'preparing' };
  return { type: kind, id, text, ...(citations.length > 0 && { citations }) };
}

/** Writes the changes to the model's responses into the messages. */
export class ReplyWriter {
  /** How much of each streaming input was there when it was last parsed. */
  readonly #parsedLengths = new WeakMap<ReplyPart, number>();

  constructor(private readonly tree: MessageTree) {}

  write(change: ReplyChange): void {
    const { part } = change;
    if (change.type === 'dropped') this.tree.editPart(part.id, () => undefined);
    else if (change.type === 'revised') this.tree.editPart(part.id, () => partOf(part));
    else if (change.type === 'done') this.#finish(part, timeOf(change.frame));
    else if (change.isNew) this.#add(part);
    else if (part.kind === 'tool') this.#growInput(part);
    else this.tree.editPart(part.id, (shown) => grow(shown as TextPart | ThinkingPart, change.text));
  }

  #add(part: ReplyPart): void {
    const { messageId: id, parentId, isFirst } = part;
    if (isFirst) this.tree.add({ id, role: 'assistant', parts: [partOf(part)] }, parentId);
    else this.tree.editMessage(id, (message) => ({ ...message, parts: [...message.parts, partOf(part)] }));
  }

  #growInput(part: ReplyPart): void {
    const { length } = part.text;
    if (length > SHORT_INPUT && length < (this.#parsedLengths.get(part) ?? 0) * GROWTH_FACTOR) return;
    this.#parsedLengths.set(part, length);
    const input = inputSoFar(part.text);
    if (input) this.tree.editTool(part.id, (tool) => ({ ...tool, input }));
  }

  #finish(part: ReplyPart, at: number | undefined): void {
    if (part.citations.length > 0) this.tree.editPart(part.id, () => partOf(part));
    if (at === undefined) return;
    this.tree.editMessage(part.messageId, (message) => (message.at ? message : { ...message, at }));
  }
}
