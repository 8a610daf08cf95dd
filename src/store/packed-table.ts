// A table that deflates the values which are rarely read, such as the cursors of thousands of old files.
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { type KeyValueTable, Table } from '../fold/table.ts';
import { bytesOf } from './frames.ts';

const BLOCK_VALUES = 64;

/** Values that were deflated together. It is garbage once none of its keys refers to it. */
class Block {
  /** A line of JSON for each key. A string and not a buffer, since V8's heap returns freed memory and the C heap does not. */
  private readonly deflated: string;
  private readonly inflatedBytes: number;

  constructor(
    readonly keys: readonly string[],
    lines: readonly string[],
  ) {
    const bytes = bytesOf(lines.join('\n'));
    this.inflatedBytes = bytes.length;
    this.deflated = deflateRawSync(bytes, { level: 1 }).toString('latin1');
  }

  lines(): string[] {
    // One chunk that holds it all is never copied, which halves the garbage on the C heap.
    const options = { chunkSize: this.inflatedBytes + constants.Z_MIN_CHUNK };
    return inflateRawSync(Buffer.from(this.deflated, 'latin1'), options).toString().split('\n');
  }
}

export class PackedTable<Value extends object> implements KeyValueTable<Value> {
  private readonly table = new Table<Value | Block>();
  readonly changed = this.table.changed;
  /** Neighbours are often read in turn, as when a checkpoint is written. */
  private lastRead?: { block: Block; lines: string[] };

  get size(): number {
    return this.table.size;
  }

  has(key: string): boolean {
    return this.table.has(key);
  }

  keys(): Iterable<string> {
    return this.table.keys();
  }

  get(key: string): Value | undefined {
    const held = this.table.get(key);
    if (!(held instanceof Block)) return held;
    if (this.lastRead?.block !== held) this.lastRead = { block: held, lines: held.lines() };
    return JSON.parse(this.lastRead.lines[held.keys.indexOf(key)] as string);
  }

  set(key: string, value: Value): void {
    this.table.set(key, value);
  }

  delete(key: string): void {
    this.table.delete(key);
  }

  setNewest(key: string, value: Value, limit: number): void {
    this.table.setNewest(key, value, limit);
  }

  keepNewest(limit: number): void {
    this.table.keepNewest(limit);
  }

  *[Symbol.iterator](): Iterator<[string, Value]> {
    for (const key of this.keys()) yield [key, this.get(key) as Value];
  }

  /** Packs up to `most` of the values that `isIdle` picks, in whole blocks. Returns whether there may be more. */
  pack(isIdle: (value: Value) => boolean, most: number): boolean {
    const idle: string[] = [];
    this.table.forEach((held, key) => {
      if (idle.length < most && !(held instanceof Block) && isIdle(held)) idle.push(key);
    });
    const hasMore = idle.length === most;
    while (idle.length >= BLOCK_VALUES) this.packBlock(idle.splice(0, BLOCK_VALUES));
    return hasMore;
  }

  private packBlock(keys: readonly string[]): void {
    const lines = keys.map((key) => JSON.stringify(this.table.get(key)));
    const block = new Block(keys, lines);
    for (const key of keys) {
      const wasChanged = this.changed.has(key);
      this.table.set(key, block);
      // Packing is no change that needs saving.
      if (!wasChanged) this.changed.delete(key);
    }
  }
}
