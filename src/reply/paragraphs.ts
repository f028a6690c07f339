import type { ClaudeEvent } from '../events/claude-event.js';
import { asksToGoOn } from './frames.js';

const ENDINGS = new Set<string>(['prompt', 'retry', 'result', 'background', 'resumed']);

/** Marks the main agent's stretches of text. A response that the CLI asked to go on with stays in its stretch. */
export class Paragraphs {
  /** Whether the CLI's last word to the main agent was to go on with its answer. */
  isContinuing = false;
  #current = Symbol();
  #isEnded = false;

  /** The mark of the stretch that text written now belongs to. */
  enter(): symbol {
    if (this.#isEnded) this.#current = Symbol();
    this.#isEnded = false;
    return this.#current;
  }

  end(): void {
    this.#isEnded = true;
  }

  observe(event: ClaudeEvent): void {
    if (event.type === 'user' ? event.parent_tool_use_id : !ENDINGS.has(event.type)) return;
    this.isContinuing = event.type === 'user' && asksToGoOn(event);
    this.#isEnded = !this.isContinuing;
  }
}
