// Writes a channel's fields into the scanner's memory, as the lists that `wasm/layout.ts` describes.
import { type Fields, UnusedIf } from '../../agents/kit/agent.ts';
import * as layout from './wasm/layout.ts';

interface Entry {
  key: string;
  shape?: number;
  texts?: number;
  isAmong?: boolean;
}

export class ShapeWriter {
  private readonly addresses = new Map<Fields, number>();
  private end = layout.SHAPES_AT;

  constructor(private readonly memory: Buffer) {}

  addressOf(fields: Fields): number {
    let address = this.addresses.get(fields);
    if (address === undefined) {
      address = this.writeList(Object.entries(fields).map(([key, field]) => this.entryOf(key, field)));
      this.addresses.set(fields, address);
    }
    return address;
  }

  private entryOf(key: string, field: Fields[string]): Entry {
    if (field === true) return { key };
    if (field === 'time') return { key, shape: layout.WHOLE_TIME };
    if (!(field instanceof UnusedIf)) return { key, shape: this.addressOf(field) };
    const texts = this.writeList([...field.texts].map((text) => ({ key: String(text) })));
    return { key, texts, isAmong: field.when === 'among' };
  }

  private writeList(entries: readonly Entry[]): number {
    const { memory } = this;
    const address = this.end;
    this.end += 4 * (layout.MAX_KEY_BYTES + 1);
    for (const [number, { key, shape = layout.WHOLE, texts = 0, isAmong = false }] of entries.entries()) {
      const [entry, first] = [this.end, address + 4 * key.length];
      memory.writeUInt32LE(memory.readUInt32LE(first), entry + layout.ENTRY_NEXT);
      memory.writeUInt32LE(number, entry + layout.ENTRY_NUMBER);
      memory.writeUInt32LE(shape, entry + layout.ENTRY_SHAPE);
      memory.writeUInt32LE(texts, entry + layout.ENTRY_TEXTS);
      memory.writeUInt32LE(Number(isAmong), entry + layout.ENTRY_IS_AMONG);
      memory.writeUInt32LE(entry, first);
      this.end += layout.ENTRY_KEY + memory.write(key, entry + layout.ENTRY_KEY);
    }
    return address;
  }
}
