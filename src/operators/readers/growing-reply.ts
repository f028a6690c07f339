import type { ClaudeEvent } from '../../events/claude-event.js';
import type { AssistantEvent, StreamEvent } from '../../events/schemas/messages.js';
import { isMainReply, wholeText } from './fresh-text.js';
import { BLANK_LINE, Paragraphs } from './paragraphs.js';

interface Block {
  readonly text: string;
  readonly messageId: string;
  readonly uuid: string | undefined;
  /** Its index in the stream. */
  readonly index: number;
  readonly paragraph: number;
}

const gapAfter = (block: Block | undefined, paragraph: number): string =>
  block && block.paragraph !== paragraph ? BLANK_LINE : '';

/** The main agent's text in the current turn: its finished blocks, then the deltas of the one being written. */
export class GrowingReply {
  #blocks: Block[] = [];
  #finished = '';
  #draft = '';
  #draftIndex = 0;
  #draftParagraph = 0;
  readonly #paragraphs = new Paragraphs();

  get text(): string {
    return this.#finished + (this.#draft && gapAfter(this.#blocks.at(-1), this.#draftParagraph) + this.#draft);
  }

  /** Whether the event changed the text. The end of a turn is no change: it only makes the next text start afresh. */
  apply(event: ClaudeEvent): boolean {
    this.#paragraphs.observe(event);
    if (event.type === 'stream_event') return !event.parent_tool_use_id && this.#stream(event);
    if (event.type === 'assistant') return !event.parent_tool_use_id && this.#finish(event);
    if (event.type === 'retry') return this.#dropDraft();
    if (event.type === 'result' || event.type === 'prompt') [this.#blocks, this.#finished, this.#draft] = [[], '', ''];
    return false;
  }

  #stream({ event, abandoned_blocks: abandoned }: StreamEvent): boolean {
    if (event.type === 'content_block_delta' && event.delta.type === 'text_delta') {
      this.#draft += event.delta.text;
      this.#draftIndex = event.index;
      this.#draftParagraph = this.#paragraphs.enter();
      return event.delta.text !== '';
    }
    // A stream that stalls is asked for again, with no word that its deltas are void.
    if (event.type === 'message_start') return this.#dropDraft();
    if (!abandoned) return false;
    const { api_message_id: id, from_block_index: from } = abandoned;
    const lostDraft = this.#draftIndex >= from && this.#dropDraft();
    return this.#dropBlocks(({ messageId, index }) => messageId === id && index >= from) || lostDraft;
  }

  #finish(frame: AssistantEvent): boolean {
    const { supersedes, uuid, message } = frame;
    const lostBlocks = !!supersedes && this.#dropBlocks((block) => supersedes.includes(block.uuid ?? ''));
    const text = isMainReply(frame) ? wholeText(frame, 'text') : '';
    if (text === '') return lostBlocks;
    const isNew = text !== this.#draft;
    const paragraph = this.#paragraphs.enter();
    this.#finished += gapAfter(this.#blocks.at(-1), paragraph) + text;
    this.#blocks.push({ text, messageId: message.id, uuid, index: this.#draftIndex, paragraph });
    this.#draft = '';
    return isNew || lostBlocks;
  }

  #dropDraft(): boolean {
    const hadText = this.#draft !== '';
    this.#draft = '';
    return hadText;
  }

  #dropBlocks(isGone: (block: Block) => boolean): boolean {
    if (!this.#blocks.some(isGone)) return false;
    this.#blocks = this.#blocks.filter((block) => !isGone(block));
    this.#finished = this.#blocks
      .map(({ text, paragraph }, at, all) => gapAfter(all[at - 1], paragraph) + text)
      .join('');
    return true;
  }
}
