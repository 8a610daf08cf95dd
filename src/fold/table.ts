/** What a table offers that may keep its values compressed. A value read from it may be a copy: `set` it after a change. */
export interface KeyValueTable<Value> extends Iterable<[string, Value]> {
  readonly size: number;
  readonly changed: Set<string>;
  has(key: string): boolean;
  keys(): Iterable<string>;
  get(key: string): Value | undefined;
  set(key: string, value: Value): void;
  delete(key: string): void;
  setNewest(key: string, value: Value, limit: number): void;
  keepNewest(limit: number): void;
}

/** A map of plain JSON values that knows which keys changed, so that saving it costs only what changed. */
export class Table<Value> extends Map<string, Value> implements KeyValueTable<Value> {
  readonly changed = new Set<string>();

  override set(key: string, value: Value): this {
    this.changed.add(key);
    return super.set(key, value);
  }

  override delete(key: string): boolean {
    if (this.has(key)) this.changed.add(key);
    return super.delete(key);
  }

  /** Sets a key as the newest, and drops the oldest once there are more than `limit`. */
  setNewest(key: string, value: Value, limit: number): void {
    this.delete(key);
    this.set(key, value);
    this.keepNewest(limit);
  }

  keepNewest(limit: number): void {
    for (const oldest of this.keys()) {
      if (this.size <= limit) break;
      this.delete(oldest);
    }
  }
}
