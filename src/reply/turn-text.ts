import type { ClaudeEvent } from '../events/claude-event.js';
import { finalAnswer, type Answer } from './answer.js';
import { gapBetween, type ReplyPart } from './reply-part.js';
import { ReplyReader, separatesTurns } from './reply-reader.js';

const joined = (parts: readonly ReplyPart[]): string =>
  parts.reduce((text, part, index) => text + gapBetween(parts[index - 1], part) + part.text, '');

/** The main agent's text in the current turn. After a turn it stays as it is until the next event. */
export class TurnText {
  readonly #reader = new ReplyReader();
  #parts: ReplyPart[] = [];
  #endsWithCall = false;
  #isOver = false;
  /** All of it, with a blank line wherever a call came between. */
  text = '';

  /** Whether the event changed the text. That a new turn starts afresh is no change. */
  apply(event: ClaudeEvent): boolean {
    if (this.#isOver) {
      this.#parts = [];
      this.text = '';
    }
    this.#isOver = separatesTurns(event);
    let isChanged = false;
    for (const change of this.#reader.read(event)) {
      const { part } = change;
      if (part.parentId) continue;
      if (change.type === 'done') this.#endsWithCall = part.kind === 'tool';
      if (change.type === 'done' || part.kind !== 'text') continue;
      isChanged = true;
      if (change.type === 'added' && change.isNew) {
        this.text += gapBetween(this.#parts.at(-1), part);
        this.#parts.push(part);
      }
      if (change.type === 'dropped') this.#parts = this.#parts.filter((other) => other !== part);
      this.text =
        change.type === 'added' && part === this.#parts.at(-1) ? this.text + change.text : joined(this.#parts);
    }
    return isChanged;
  }

  /** The answer of the turn that has just ended, given the text of its `result`. */
  answer(reported: string): Answer {
    return finalAnswer(this.#parts, reported, this.#endsWithCall);
  }
}
