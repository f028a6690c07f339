import { defer, filter, map, type OperatorFunction } from 'rxjs';
import type { AnyEvent, ClaudeEvent } from '../../events/claude-event.js';
import type { AssistantEvent, StreamEvent } from '../../events/schemas/messages.js';
import { BLANK_LINE, Paragraphs } from './paragraphs.js';

type Kind = 'text' | 'thinking';

/** Whether the main agent's model wrote a frame, and not a subagent or the CLI in reporting an API failure. */
export const isMainReply = (frame: AssistantEvent): boolean =>
  !frame.parent_tool_use_id && !frame.error && !frame.is_api_error_message;

export function wholeText({ message }: AssistantEvent, kind: Kind): string {
  let text = '';
  for (const block of message.content) {
    if (block.type === kind) text += block.type === 'text' ? block.text : block.thinking;
  }
  return text;
}

/** Picks out the text that an event adds: a delta, or a whole block that came with no deltas. */
class FreshText {
  #messageId: string | undefined;
  #isStreamed = false;
  #lastParagraph: number | undefined;
  readonly #paragraphs = new Paragraphs();

  constructor(private readonly kind: Kind) {}

  read(event: ClaudeEvent): string {
    this.#paragraphs.observe(event);
    const text = this.#textOf(event);
    if (text === '') return text;
    const before = this.#lastParagraph;
    this.#lastParagraph = this.#paragraphs.enter();
    return before === undefined || before === this.#lastParagraph ? text : BLANK_LINE + text;
  }

  #textOf(event: ClaudeEvent): string {
    if (event.type === 'stream_event') return event.parent_tool_use_id ? '' : this.#readStream(event);
    if (event.type === 'assistant') return isMainReply(event) ? this.#readWhole(event) : '';
    if (event.type === 'result' || event.type === 'retry' || event.type === 'prompt') this.#start(undefined);
    return '';
  }

  #readStream({ event, api_message_id, abandoned_blocks }: StreamEvent): string {
    if (event.type === 'content_block_delta') {
      const { delta } = event;
      let text = '';
      if (delta.type === 'text_delta' && this.kind === 'text') text = delta.text;
      else if (delta.type === 'thinking_delta' && this.kind === 'thinking') text = delta.thinking;
      if (text === '') return text;
      this.#isStreamed = true;
      this.#messageId = api_message_id ?? this.#messageId;
      return text;
    }
    if (event.type === 'message_start') this.#start(event.message.id);
    else if (abandoned_blocks || (event.type === 'message_stop' && !this.#isStreamed)) this.#start(undefined);
    return '';
  }

  #readWhole(frame: AssistantEvent): string {
    const text = wholeText(frame, this.kind);
    if (text === '') return text;
    // A stream that stalls is repeated as a whole message, under a new id.
    const wasStreamed = this.#isStreamed && (this.#messageId ?? frame.message.id) === frame.message.id;
    this.#start(wasStreamed ? this.#messageId : undefined);
    return wasStreamed ? '' : text;
  }

  #start(messageId: string | undefined): void {
    this.#messageId = messageId;
    this.#isStreamed = false;
  }
}

export const deltasOf =
  (kind: Kind): OperatorFunction<AnyEvent, string> =>
  (events$) =>
    defer(() => {
      const fresh = new FreshText(kind);
      return events$.pipe(
        map((event) => fresh.read(event as ClaudeEvent)),
        filter((text) => text !== ''),
      );
    });
