import type { Hash } from './hash.ts';

const KEY_WIDTH = 3;
export const AMOUNTS = 6;
/** A row is an owner and the amounts of a model call. */
const ROW_WIDTH = 1 + AMOUNTS;

/** What was added or changed, in a form that is saved as it is. */
export interface IdChanges {
  keys: Uint32Array;
  /** The row number of each row in `rows`. */
  rowNumbers: Uint32Array;
  rows: Float64Array;
}

/**
 * Every id ever counted, by hash, in typed arrays: a year of history must fit in memory and load at once.
 * An id maps to one 32-bit number, which for a model call is the number of a row of amounts.
 */
export class IdIndex {
  /** Hash and value, in the order added. */
  private keys: Uint32Array = new Uint32Array(1024 * KEY_WIDTH);
  private keyCount = 0;
  /** Open addressing: the number of a key plus one, or zero. */
  private slots = new Uint32Array(2048);
  private rows: Float64Array = new Float64Array(256 * ROW_WIDTH);
  private rowCount = 0;
  private savedKeys = 0;
  private savedRows = 0;
  private readonly changedRows = new Set<number>();

  get size(): number {
    return this.keyCount;
  }

  get hasChanges(): boolean {
    return this.keyCount > this.savedKeys || this.changedRows.size > 0;
  }

  get(hash: Hash): number | undefined {
    const mask = this.slots.length - 1;
    for (let slot = hash[1] & mask; this.slots[slot] !== 0; slot = (slot + 1) & mask) {
      const at = ((this.slots[slot] as number) - 1) * KEY_WIDTH;
      if (this.keys[at] === hash[0] && this.keys[at + 1] === hash[1]) return this.keys[at + 2];
    }
    return undefined;
  }

  /** Adds a hash that `get` did not find. */
  add(hash: Hash, value: number): void {
    this.reserveKeys(this.keyCount + 1);
    const at = this.keyCount * KEY_WIDTH;
    this.keys[at] = hash[0];
    this.keys[at + 1] = hash[1];
    this.keys[at + 2] = value;
    this.place(this.keyCount++);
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
    this.reserveRows(this.rowCount + 1);
    this.rows[this.rowCount * ROW_WIDTH] = owner;
    return this.rowCount++;
  }

  owner(row: number): number {
    return this.rows[row * ROW_WIDTH] as number;
  }

  amount(row: number, column: number): number {
    return this.rows[row * ROW_WIDTH + 1 + column] as number;
  }

  /** Raises each of the row's amounts to at least the one given, and replaces that by how much it rose. */
  raise(row: number, amounts: Float64Array): void {
    for (let column = 0; column < AMOUNTS; column++) {
      const amount = amounts[column] as number;
      const growth = amount - this.amount(row, column);
      amounts[column] = Math.max(growth, 0);
      if (growth <= 0) continue;
      this.rows[row * ROW_WIDTH + 1 + column] = amount;
      if (row < this.savedRows) this.changedRows.add(row);
    }
  }

  /** Everything, or only what changed since `markSaved`. Valid until the index next changes. */
  export(everything: boolean): IdChanges {
    const keys = this.keys.subarray((everything ? 0 : this.savedKeys) * KEY_WIDTH, this.keyCount * KEY_WIDTH);
    const first = everything ? 0 : this.savedRows;
    const changed = everything ? [] : [...this.changedRows];
    const rowNumbers = new Uint32Array(changed.length + this.rowCount - first);
    rowNumbers.set(changed);
    for (let i = changed.length; i < rowNumbers.length; i++) rowNumbers[i] = first + i - changed.length;
    const added = this.rows.subarray(first * ROW_WIDTH, this.rowCount * ROW_WIDTH);
    if (changed.length === 0) return { keys, rowNumbers, rows: added };
    const rows = new Float64Array(rowNumbers.length * ROW_WIDTH);
    for (const [i, row] of changed.entries()) {
      rows.set(this.rows.subarray(row * ROW_WIDTH, (row + 1) * ROW_WIDTH), i * ROW_WIDTH);
    }
    rows.set(added, changed.length * ROW_WIDTH);
    return { keys, rowNumbers, rows };
  }

  import({ keys, rowNumbers, rows }: IdChanges): void {
    const total = this.keyCount + keys.length / KEY_WIDTH;
    this.reserveKeys(total);
    this.keys.set(keys, this.keyCount * KEY_WIDTH);
    while (this.keyCount < total) this.place(this.keyCount++);
    // New rows come last and in order.
    this.rowCount = Math.max(this.rowCount, (rowNumbers.at(-1) ?? -1) + 1);
    this.reserveRows(this.rowCount);
    for (let i = 0; i < rowNumbers.length; i++) {
      const at = (rowNumbers[i] as number) * ROW_WIDTH;
      for (let column = 0; column < ROW_WIDTH; column++) {
        this.rows[at + column] = rows[i * ROW_WIDTH + column] as number;
      }
    }
  }

  markSaved(): void {
    this.savedKeys = this.keyCount;
    this.savedRows = this.rowCount;
    this.changedRows.clear();
  }

  private place(key: number): void {
    const mask = this.slots.length - 1;
    let slot = (this.keys[key * KEY_WIDTH + 1] as number) & mask;
    while (this.slots[slot] !== 0) slot = (slot + 1) & mask;
    this.slots[slot] = key + 1;
  }

  private reserveKeys(count: number): void {
    if (count * KEY_WIDTH > this.keys.length) {
      const keys = new Uint32Array(Math.ceil(count * 1.5) * KEY_WIDTH);
      keys.set(this.keys);
      this.keys = keys;
    }
    if (count * 1.5 > this.slots.length) {
      this.slots = new Uint32Array(2 ** Math.ceil(Math.log2(count * 1.5)));
      for (let key = 0; key < this.keyCount; key++) this.place(key);
    }
  }

  private reserveRows(count: number): void {
    if (count * ROW_WIDTH <= this.rows.length) return;
    const rows = new Float64Array(Math.ceil(count * 1.5) * ROW_WIDTH);
    rows.set(this.rows);
    this.rows = rows;
  }
}
