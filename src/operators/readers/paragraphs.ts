import type { ClaudeEvent } from '../../events/claude-event.js';
import type { UserEvent } from '../../events/schemas/messages.js';
import { textOf } from '../../events/text-of.js';

export const BLANK_LINE = '\n\n';

/**
 * Whether the CLI asks the model to go on with an answer that hit the token limit or was cut. The frame has no mark
 * of its own, so its wording tells it from other synthetic ones, such as a hook's feedback.
 */
export const asksToGoOn = ({ isSynthetic, message }: UserEvent): boolean =>
  !!isSynthetic && /^(Output token limit hit|Your response above was cut off)/.test(textOf(message.content));

/** Numbers the main agent's stretches of text. The model ends none with a space, so joined they would run together. */
export class Paragraphs {
  #current = 0;
  #isEnded = false;

  /** The number of the stretch that text written now belongs to. */
  enter(): number {
    if (this.#isEnded) this.#current++;
    this.#isEnded = false;
    return this.#current;
  }

  observe(event: ClaudeEvent): void {
    if (event.type === 'stream_event') this.#isEnded ||= !!event.abandoned_blocks && !event.parent_tool_use_id;
    else if (event.type === 'user' && !event.parent_tool_use_id) this.#isEnded = !asksToGoOn(event);
    else if (event.type === 'prompt' || event.type === 'retry' || event.type === 'result') this.#isEnded = true;
  }
}
