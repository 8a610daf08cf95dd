import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { Table } from '../fold/table.ts';

const BLOCK_VALUES = 64;

interface Block {
  /** A line of JSON for each value, deflated. As a string it is on V8's heap, which gives back what is freed. */
  packed: string;
  inUse: number;
}

/**
 * A table that can squeeze values which are rarely read to a fraction of their memory. Callers see no difference, except
 * that such a value is a new copy each time. A packed value's place in the map is taken by a number.
 */
export class PackedTable<Value extends object> extends Table<Value> {
  private readonly blocks = new Map<number, Block>();
  private blockCount = 0;
  private unpacked?: { block: Block; lines: string[] };

  override get(key: string): Value | undefined {
    const held = super.get(key) as Value | number | undefined;
    if (typeof held !== 'number') return held;
    const block = this.blocks.get(Math.floor(held / BLOCK_VALUES)) as Block;
    if (this.unpacked?.block !== block) {
      this.unpacked = { block, lines: inflateRawSync(Buffer.from(block.packed, 'latin1')).toString().split('\n') };
    }
    return JSON.parse(this.unpacked.lines[held % BLOCK_VALUES] as string);
  }

  override set(key: string, value: Value): this {
    this.release(key);
    return super.set(key, value);
  }

  override delete(key: string): boolean {
    this.release(key);
    return super.delete(key);
  }

  override *entries(): MapIterator<[string, Value]> {
    for (const key of this.keys()) yield [key, this.get(key) as Value];
  }

  override *values(): MapIterator<Value> {
    for (const key of this.keys()) yield this.get(key) as Value;
  }

  override [Symbol.iterator](): MapIterator<[string, Value]> {
    return this.entries();
  }

  override forEach(visit: (value: Value, key: string, table: Map<string, Value>) => void): void {
    for (const [key, value] of this) visit(value, key, this);
  }

  /** Packs up to `most` of the values that `isIdle` picks, in whole blocks. Returns whether there may be more. */
  pack(isIdle: (value: Value) => boolean, most: number): boolean {
    const idle: string[] = [];
    super.forEach((held, key) => {
      if (idle.length < most && typeof held !== 'number' && isIdle(held)) idle.push(key);
    });
    const hasMore = idle.length === most;
    while (idle.length >= BLOCK_VALUES) this.packBlock(idle.splice(0, BLOCK_VALUES));
    return hasMore;
  }

  private packBlock(keys: readonly string[]): void {
    const text = keys.map((key) => JSON.stringify(this.get(key))).join('\n');
    const number = this.blockCount++;
    this.blocks.set(number, { packed: deflateRawSync(text, { level: 1 }).toString('latin1'), inUse: keys.length });
    // Past the table's own `set`, since nothing has changed that needs saving.
    for (const [i, key] of keys.entries()) Map.prototype.set.call(this, key, number * BLOCK_VALUES + i);
  }

  private release(key: string): void {
    const held = super.get(key) as Value | number | undefined;
    if (typeof held !== 'number') return;
    const number = Math.floor(held / BLOCK_VALUES);
    if (--(this.blocks.get(number) as Block).inUse === 0) this.blocks.delete(number);
  }
}
