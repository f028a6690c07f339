import type { Citation } from '../events/result.js';
import type { BlockCitation, ToolUseBlock } from '../events/schemas/content.js';
import type { AssistantEvent, StreamEvent } from '../events/schemas/messages.js';
import type { Paragraphs } from './paragraphs.js';
import type { ReplyChange, ReplyPart, ReplyPlace } from './reply-part.js';

type WholeBlock = AssistantEvent['message']['content'][number];

interface Block {
  readonly part: ReplyPart;
  /** Its index in the stream, if it was streamed. */
  readonly index: number | undefined;
  text: string;
  isWhole: boolean;
  citations?: readonly BlockCitation[] | null | undefined;
  /** The `uuid` of the frame that made it whole. */
  uuid?: string | undefined;
}

const isBlank = (text: string): boolean => !/\S/.test(text);

/** One response of the model, from its deltas, from its whole blocks, or from both without doubling them. */
export class ModelResponse {
  /** Whether a `message_start` opened it. */
  isAnnounced = false;
  #blocks: Block[] = [];
  #partCount = 0;

  /** `paragraphs` is given for the main agent. Every change goes to `report`. */
  constructor(
    readonly place: ReplyPlace,
    private readonly paragraphs: Paragraphs | undefined,
    private readonly report: (change: ReplyChange) => void,
    private readonly keepsText: boolean,
  ) {}

  get hasUnfinished(): boolean {
    return this.#blocks.some(({ isWhole }) => !isWhole);
  }

  stream({ event, abandoned_blocks: abandoned }: StreamEvent): void {
    if (event.type === 'content_block_delta') {
      const { index, delta } = event;
      if (delta.type === 'text_delta') this.#append(index, 'text', delta.text);
      else if (delta.type === 'thinking_delta') this.#append(index, 'thinking', delta.thinking);
      else if (delta.type === 'input_json_delta') this.#append(index, 'tool', delta.partial_json);
    } else if (event.type === 'content_block_start' && event.content_block.type === 'tool_use') {
      this.#open('tool', '', event.index, event.content_block);
    } else if (event.type === 'content_block_stop') this.#keepIfSpace(event.index);
    else if (event.type === 'message_start') this.isAnnounced = true;
    if (abandoned?.api_message_id === this.place.messageId) {
      this.drop(({ index = Infinity }) => index >= abandoned.from_block_index);
    }
    if (abandoned) this.paragraphs?.end();
  }

  finish(whole: WholeBlock, frame: AssistantEvent): void {
    if (whole.type === 'tool_use') return this.#finishCall(whole, frame);
    if (whole.type !== 'text' && whole.type !== 'thinking') return;
    const text = whole.type === 'text' ? whole.text : whole.thinking;
    const streamed = this.#blocks.find(({ part, isWhole }) => part.kind === whole.type && !isWhole);
    if (text === '' || (!streamed && isBlank(text) && this.isAnnounced)) return;
    const block = streamed ?? this.#open(whole.type, text, undefined);
    const { part } = block;
    block.isWhole = true;
    block.uuid = frame.uuid;
    if (whole.type === 'text') block.citations = whole.citations;
    const isRewritten = block.text !== text;
    block.text = text;
    if (isRewritten || block.citations?.length) this.#rejoin(part);
    if (isRewritten) this.report({ type: 'revised', part });
    this.report({ type: 'done', part, frame });
  }

  drop(isGone: (block: Block) => boolean): void {
    const parts = new Set(this.#blocks.filter(isGone).map(({ part }) => part));
    this.#blocks = this.#blocks.filter((block) => !isGone(block));
    for (const part of parts) {
      this.#rejoin(part);
      this.report({ type: part.text === '' ? 'dropped' : 'revised', part });
    }
  }

  #finishCall(call: ToolUseBlock, frame: AssistantEvent): void {
    const streamed = this.#blocks.find(({ part }) => part.id === call.id);
    if (streamed?.isWhole) return;
    const block = streamed ?? this.#open('tool', '', undefined, call);
    block.isWhole = true;
    block.uuid = frame.uuid;
    this.report({ type: 'done', part: block.part, frame, call });
  }

  /** The CLI sends no whole block for one of mere white space, which between two cited stretches is a word gap. */
  #keepIfSpace(index: number): void {
    const block = this.#unfinished(index, 'text');
    if (!block || !isBlank(block.text)) return;
    if (isBlank(block.part.text)) this.drop((other) => other === block);
    else block.isWhole = true;
  }

  #append(index: number, kind: ReplyPart['kind'], text: string): void {
    if (text === '') return;
    const block = this.#unfinished(index, kind);
    if (block) this.#grow(block, text, false);
    else if (kind !== 'tool') this.#open(kind, text, index);
  }

  #unfinished(index: number, kind: ReplyPart['kind']): Block | undefined {
    return this.#blocks.findLast((block) => block.index === index && block.part.kind === kind && !block.isWhole);
  }

  #open(kind: ReplyPart['kind'], text: string, index: number | undefined, call?: ToolUseBlock): Block {
    const last = this.#blocks.at(-1)?.part;
    const part = kind === 'text' && last?.kind === 'text' ? last : this.#newPart(kind, call);
    const block = { part, index, text: '', isWhole: false };
    this.#blocks.push(block);
    this.#grow(block, text, part !== last);
    if (call) this.paragraphs?.end();
    return block;
  }

  #newPart(kind: ReplyPart['kind'], call: ToolUseBlock | undefined): ReplyPart {
    const { messageId, parentId, isContinuation } = this.place;
    return {
      messageId,
      parentId,
      isContinuation,
      id: call?.id ?? `${messageId}:${this.#partCount++}`,
      kind,
      name: call?.name ?? '',
      isFirst: this.#blocks.length === 0,
      paragraph: call ? undefined : this.paragraphs?.enter(),
      text: '',
      citations: [],
    };
  }

  #grow(block: Block, text: string, isNew: boolean): void {
    // Most parts have one block, and then share its string.
    const isWholePart = block.part.text.length === block.text.length;
    // Whether a block is blank decides what becomes of it, so its first word is always kept.
    if (this.keepsText || isBlank(block.text)) {
      block.text += text;
      block.part.text = isWholePart ? block.text : block.part.text + text;
    }
    this.report({ type: 'added', part: block.part, text, isNew });
  }

  /** Makes a part's text and citations anew from its blocks. */
  #rejoin(part: ReplyPart): void {
    const citations: Citation[] = [];
    part.text = '';
    for (const block of this.#blocks) {
      if (block.part !== part) continue;
      const start = part.text.length;
      part.text += block.text;
      for (const source of block.citations ?? []) citations.push({ ...source, start, end: part.text.length });
    }
    part.citations = citations;
  }
}
