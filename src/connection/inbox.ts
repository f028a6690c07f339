import { serially } from './scheduling.js';

/** Hands items to a reader one task at a time, in order, and holds them while it is paused. */
export class Inbox<Item> {
  #items: Item[] = [];
  #next = 0;
  #pauses = 0;
  #isScheduled = false;

  constructor(private readonly read: (item: Item) => void) {}

  push(item: Item): void {
    this.#items.push(item);
    this.#schedule();
  }

  pause(): void {
    this.#pauses++;
  }

  resume(): void {
    this.#pauses--;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#isScheduled || this.#pauses > 0 || this.#items.length === 0) return;
    this.#isScheduled = true;
    serially(this.#readOne);
  }

  readonly #readOne = (): void => {
    this.#isScheduled = false;
    if (this.#pauses > 0) return;
    this.read(this.#take() as Item);
    this.#schedule();
  };

  #take(): Item | undefined {
    // Nearly always there is one item, and then nothing is allocated.
    if (this.#items.length === 1) return this.#items.pop();
    const item = this.#items[this.#next++];
    if (this.#next === this.#items.length) [this.#items, this.#next] = [[], 0];
    return item;
  }
}
