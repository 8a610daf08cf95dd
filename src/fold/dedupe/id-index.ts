import type { Hash } from '../../events/hash.ts';
import { type Amounts, excess, isZero } from './amounts.ts';

/** A key is the two halves of a hash, and a value. */
const KEY_WIDTH = 3;
/** A row is an owner and six amounts, in the order of `read`. Checkpoints hold both layouts. */
const ROW_WIDTH = 7;
const PAGE_BITS = 12;
const PAGE_ROWS = 1 << PAGE_BITS;

/** Rows of numbers that grow a page at a time, so that millions of them are never copied, or held twice. */
class Pages<Page extends Uint32Array | Float64Array> {
  count = 0;
  private readonly pages: Page[] = [];

  constructor(
    private readonly Kind: new (length: number) => Page,
    private readonly width: number,
  ) {}

  /** Adds a row of zeros, and returns its number. */
  add(): number {
    if (this.count % PAGE_ROWS === 0) this.pages.push(new this.Kind(PAGE_ROWS * this.width));
    return this.count++;
  }

  pageOf(row: number): Page {
    return this.pages[row >> PAGE_BITS] as Page;
  }

  /** Where the row starts in its page. */
  placeOf(row: number): number {
    return (row & (PAGE_ROWS - 1)) * this.width;
  }

  /** The rows from `start` up to `end`, as views. */
  between(start: number, end: number): Page[] {
    const parts: Page[] = [];
    for (let row = start; row < end; ) {
      const rows = Math.min(end - row, PAGE_ROWS - (row % PAGE_ROWS));
      parts.push(this.pageOf(row).subarray(this.placeOf(row), this.placeOf(row) + rows * this.width) as Page);
      row += rows;
    }
    return parts;
  }
}

/** What was added or changed, in a form that is saved as it is. Each list is one array, in parts. */
export interface IdChanges {
  keys: Uint32Array[];
  /** The row number of each row in `rows`. */
  rowNumbers: Uint32Array;
  rows: Float64Array[];
}

/**
 * Every id ever counted, by hash, in typed arrays: a year of history must fit in memory and load at once.
 * An id maps to one 32-bit number: its owner, or for a model call the number of a row that has its owner and amounts.
 */
export class IdIndex {
  /** Hash and value, in the order added. */
  private readonly keys = new Pages(Uint32Array, KEY_WIDTH);
  /**
   * A hash table with linear probing. A slot is zero when empty. Otherwise its low bits are a key's number plus one,
   * and its spare high bits come from that key's hash, so that most mismatches are seen without reading the key.
   */
  private slots = new Int32Array(2048);
  private readonly rows = new Pages(Float64Array, ROW_WIDTH);
  private savedKeys = 0;
  private savedRows = 0;
  private readonly changedRows = new Set<number>();

  get size(): number {
    return this.keys.count;
  }

  get hasChanges(): boolean {
    return this.size > this.savedKeys || this.changedRows.size > 0;
  }

  get(hash: Hash): number | undefined {
    const { keys, slots } = this;
    const mask = slots.length - 1;
    for (let slot = hash[1] & mask; slots[slot] !== 0; slot = (slot + 1) & mask) {
      const held = slots[slot] as number;
      if (((held ^ hash[0]) & ~mask) !== 0) continue;
      const key = (held & mask) - 1;
      const page = keys.pageOf(key);
      const at = keys.placeOf(key);
      if (page[at] === hash[0] && page[at + 1] === hash[1]) return page[at + 2];
    }
    return undefined;
  }

  /** Adds a hash that `get` did not find. */
  add(hash: Hash, value: number): void {
    this.reserveSlots(this.size + 1);
    this.addKey(hash[0], hash[1], value);
  }

  /** The row that the hash leads to, which is added if there is none. */
  rowOf(hash: Hash, owner: number): number {
    let row = this.get(hash);
    if (row === undefined) {
      row = this.addRow(owner);
      this.add(hash, row);
    }
    return row;
  }

  addRow(owner: number): number {
    const row = this.rows.add();
    this.rows.pageOf(row)[this.rows.placeOf(row)] = owner;
    return row;
  }

  owner(row: number): number {
    return this.rows.pageOf(row)[this.rows.placeOf(row)] as number;
  }

  read(row: number): Amounts {
    const page = this.rows.pageOf(row);
    const at = this.rows.placeOf(row);
    return {
      calls: page[at + 1] as number,
      input: page[at + 2] as number,
      cache_read: page[at + 3] as number,
      cache_write: page[at + 4] as number,
      output: page[at + 5] as number,
      cost: page[at + 6] as number,
    };
  }

  /** Raises each of the row's amounts to at least the one given. Returns how much each rose. */
  raise(row: number, amounts: Amounts): Amounts {
    const growth = excess(amounts, this.read(row));
    if (isZero(growth)) return growth;
    const page = this.rows.pageOf(row);
    const at = this.rows.placeOf(row);
    if (growth.calls > 0) page[at + 1] = amounts.calls;
    if (growth.input > 0) page[at + 2] = amounts.input;
    if (growth.cache_read > 0) page[at + 3] = amounts.cache_read;
    if (growth.cache_write > 0) page[at + 4] = amounts.cache_write;
    if (growth.output > 0) page[at + 5] = amounts.output;
    if (growth.cost > 0) page[at + 6] = amounts.cost;
    if (row < this.savedRows) this.changedRows.add(row);
    return growth;
  }

  /** Returns the row's new cost. */
  addCost(row: number, usd: number): number {
    const page = this.rows.pageOf(row);
    const at = this.rows.placeOf(row) + 6;
    page[at] = (page[at] as number) + usd;
    if (row < this.savedRows) this.changedRows.add(row);
    return page[at];
  }

  /** Everything, or only what changed since `markSaved`. Valid until the index next changes. */
  export(everything: boolean): IdChanges {
    const { keys, rows } = this;
    const first = everything ? 0 : this.savedRows;
    const changed = everything ? [] : [...this.changedRows];
    const rowNumbers = new Uint32Array(changed.length + rows.count - first);
    rowNumbers.set(changed);
    for (let i = changed.length; i < rowNumbers.length; i++) rowNumbers[i] = first + i - changed.length;
    const changedRows = new Float64Array(changed.length * ROW_WIDTH);
    for (const [i, row] of changed.entries()) changedRows.set(rows.between(row, row + 1)[0] ?? [], i * ROW_WIDTH);
    return {
      keys: keys.between(everything ? 0 : this.savedKeys, keys.count),
      rowNumbers,
      rows: [changedRows, ...rows.between(first, rows.count)],
    };
  }

  import({ keys, rowNumbers, rows }: IdChanges): void {
    for (const part of keys) {
      this.reserveSlots(this.size + part.length / KEY_WIDTH);
      for (let at = 0; at < part.length; at += KEY_WIDTH) {
        this.addKey(part[at] as number, part[at + 1] as number, part[at + 2] as number);
      }
    }
    let next = 0;
    for (const part of rows) {
      for (let at = 0; at < part.length; at += ROW_WIDTH) {
        const row = rowNumbers[next++] as number;
        // New rows come last and in order.
        if (row === this.rows.count) this.rows.add();
        const page = this.rows.pageOf(row);
        const first = this.rows.placeOf(row);
        for (let column = 0; column < ROW_WIDTH; column++) page[first + column] = part[at + column] as number;
      }
    }
  }

  markSaved(): void {
    this.savedKeys = this.size;
    this.savedRows = this.rows.count;
    this.changedRows.clear();
  }

  private addKey(high: number, low: number, value: number): void {
    const key = this.keys.add();
    const page = this.keys.pageOf(key);
    const at = this.keys.placeOf(key);
    page[at] = high;
    page[at + 1] = low;
    page[at + 2] = value;
    this.place(key, high, low);
  }

  private place(key: number, high: number, low: number): void {
    const { slots } = this;
    const mask = slots.length - 1;
    let slot = low & mask;
    while (slots[slot] !== 0) slot = (slot + 1) & mask;
    slots[slot] = (high & ~mask) | (key + 1);
  }

  private reserveSlots(count: number): void {
    if (count * 5 <= this.slots.length * 4) return;
    const { keys } = this;
    this.slots = new Int32Array(2 ** Math.ceil(Math.log2(count * 1.25)));
    for (let key = 0; key < keys.count; key++) {
      const page = keys.pageOf(key);
      const at = keys.placeOf(key);
      this.place(key, page[at] as number, page[at + 1] as number);
    }
  }
}
