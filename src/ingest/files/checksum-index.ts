import { crc32 } from 'node:zlib';

/** A small integer, which costs no memory as a key. Whatever it finds must still be checked. */
export function checksumOf(text: string, seed = 0): number {
  return crc32(text, seed) >> 1;
}

/** Items by checksum. An item that is alone under its checksum is kept with no list, which saves memory for every file. */
export class ChecksumIndex<Item> {
  private readonly held = new Map<number, Item | Item[]>();

  /** Only the latest `most` are kept under one checksum. */
  constructor(private readonly most = Number.POSITIVE_INFINITY) {}

  get(checksum: number): Item[] {
    const held = this.held.get(checksum) ?? [];
    return Array.isArray(held) ? held : [held];
  }

  add(checksum: number, item: Item): void {
    const items = this.get(checksum);
    if (items.push(item) > this.most) items.shift();
    this.keep(checksum, items);
  }

  remove(checksum: number, item: Item): void {
    this.keep(
      checksum,
      this.get(checksum).filter((other) => other !== item),
    );
  }

  private keep(checksum: number, items: Item[]): void {
    if (items.length === 0) this.held.delete(checksum);
    else this.held.set(checksum, items.length === 1 ? (items[0] as Item) : items);
  }
}
