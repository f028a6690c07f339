const CAPACITY = 1000;

/** A map that forgets the entry set longest ago, so that an endless stream cannot fill memory. */
export class RecentMap<Value> extends Map<string, Value> {
  override set(key: string, value: Value): this {
    this.delete(key);
    if (this.size >= CAPACITY) this.delete(this.keys().next().value!);
    return super.set(key, value);
  }
}
