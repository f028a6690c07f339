import type { ClaudeEvent } from '../../events/claude-event.js';
import { isMainReply, wholeText } from './fresh-text.js';
import { asksToGoOn } from './paragraphs.js';

/**
 * When an answer hits the token limit or its stream is cut, the CLI asks the model to go on, and its `result` holds
 * only the last piece. This keeps the pieces before it.
 */
export class AnswerStart {
  text = '';
  #latest = { id: '', text: '' };

  observe(event: ClaudeEvent): void {
    if (event.type === 'assistant' && isMainReply(event)) {
      const { id } = event.message;
      this.#latest = { id, text: (id === this.#latest.id ? this.#latest.text : '') + wholeText(event, 'text') };
    } else if (event.type === 'user' && !event.parent_tool_use_id) {
      this.reset(asksToGoOn(event) ? this.text + this.#latest.text : '');
    } else if (event.type === 'prompt' || event.type === 'retry') this.reset();
  }

  reset(text = ''): void {
    this.text = text;
    this.#latest = { id: '', text: '' };
  }
}
