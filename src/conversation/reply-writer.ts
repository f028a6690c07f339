import type { AssistantEvent, StreamEvent } from '../events/schemas/messages.js';
import type { MessagePart, TextPart, ThinkingPart, ToolPart } from './conversation.js';
import { grow } from './growing-text.js';
import type { MessageTree } from './message-tree.js';

type Block = AssistantEvent['message']['content'][number];

interface Written {
  readonly id: string;
  readonly type: MessagePart['type'];
  /** Its block's index in the stream, if it was streamed. */
  readonly index: number | undefined;
  isWhole: boolean;
}

/** Writes one response of the model, from its deltas, from its whole blocks, or from both without doubling them. */
export class ReplyWriter {
  /** Whether a `message_start` opened it. */
  isAnnounced = false;
  #written: Written[] = [];
  #partCount = 0;

  constructor(
    readonly id: string,
    private readonly tree: MessageTree,
    private readonly parentId: string | undefined,
  ) {}

  get hasUnfinished(): boolean {
    return this.#written.some(({ isWhole }) => !isWhole);
  }

  stream({ event, abandoned_blocks: abandoned }: StreamEvent): void {
    if (event.type === 'content_block_delta') {
      if (event.delta.type === 'text_delta') this.#append(event.index, 'text', event.delta.text);
      if (event.delta.type === 'thinking_delta') this.#append(event.index, 'thinking', event.delta.thinking);
    } else if (event.type === 'content_block_start' && event.content_block.type === 'tool_use') {
      const { id, name } = event.content_block;
      this.#add({ type: 'tool', id, name, input: {}, status: 'preparing' }, event.index);
    }
    if (event.type === 'message_start') this.isAnnounced = true;
    if (abandoned?.api_message_id === this.id) {
      this.drop(({ index = Infinity }) => index >= abandoned.from_block_index);
    }
  }

  /** Takes a finished block, and gives the id of its part, if it makes one. */
  finish(block: Block): string | undefined {
    if (block.type === 'tool_use') return this.#finishTool(block);
    if (block.type !== 'text' && block.type !== 'thinking') return undefined;
    const text = block.type === 'text' ? block.text : block.thinking;
    if (text === '') return undefined;
    const streamed = this.#written.find(({ type, isWhole }) => type === block.type && !isWhole);
    return this.#put({ type: block.type, id: streamed?.id ?? this.#nextId(), text }, streamed);
  }

  drop(isGone: (part: Written) => boolean): void {
    for (const { id } of this.#written.filter(isGone)) this.tree.editPart(id, () => undefined);
    this.#written = this.#written.filter((part) => !isGone(part));
  }

  #finishTool({ id, name, input }: Extract<Block, { type: 'tool_use' }>): string {
    const tool: ToolPart = { type: 'tool', id, name, input, status: 'running' };
    const streamed = this.#written.find((part) => part.id === id);
    return streamed?.isWhole ? id : this.#put(tool, streamed);
  }

  #put(part: MessagePart, streamed: Written | undefined): string {
    if (streamed) {
      streamed.isWhole = true;
      this.tree.editPart(part.id, () => part);
    } else this.#add(part, undefined);
    return part.id;
  }

  #append(index: number, type: 'text' | 'thinking', delta: string): void {
    if (delta === '') return;
    const streamed = this.#written.findLast((part) => part.index === index && part.type === type && !part.isWhole);
    if (streamed) this.tree.editPart(streamed.id, (part) => grow(part as TextPart | ThinkingPart, delta));
    else this.#add(grow({ type, id: this.#nextId(), text: '' }, delta), index);
  }

  #add(part: MessagePart, index: number | undefined): void {
    if (this.#written.length > 0) this.tree.addPart(this.id, part);
    else this.tree.add({ id: this.id, role: 'assistant', parts: [part] }, this.parentId);
    this.#written.push({ id: part.id, type: part.type, index, isWhole: index === undefined });
  }

  #nextId(): string {
    return `${this.id}:${this.#partCount++}`;
  }
}
