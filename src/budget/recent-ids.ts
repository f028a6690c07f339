/** Remembers at least the last `capacity` ids, in bounded memory. */
export class RecentIds {
  #newer = new Set<string>();
  #older = new Set<string>();

  constructor(private readonly capacity = 10_000) {}

  /** Notes an id. False if it was seen before. */
  add(id: string): boolean {
    if (this.#newer.has(id) || this.#older.has(id)) return false;
    if (this.#newer.size >= this.capacity) [this.#older, this.#newer] = [this.#newer, new Set()];
    this.#newer.add(id);
    return true;
  }
}
