// Writes a channel's fields into the scanner's memory, as the lists that `wasm/layout.ts` describes.
import { Abridged, type Fields, StartingWith, UnusedIf, WholeUnless } from '../../agents/kit/fields.ts';
import * as layout from './wasm/layout.ts';

interface Entry {
  key: string;
  shape?: number;
  texts?: number;
  rule?: number;
  endCharacters?: number;
  start?: string;
  isHash?: boolean;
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
    if (field === 'hash') return { key, isHash: true };
    if (field instanceof StartingWith) {
      return {
        key,
        start: field.start,
        rule: field.use === 'read' ? layout.KEPT_IF_STARTING : layout.HASHED_IF_STARTING,
      };
    }
    if (field instanceof Abridged) return { key, shape: this.addressOf(field.fields), endCharacters: field.characters };
    if (!(field instanceof UnusedIf || field instanceof WholeUnless)) return { key, shape: this.addressOf(field) };
    const texts = this.writeList([...field.texts].map((text) => ({ key: String(text) })));
    if (field instanceof WholeUnless) return { key, texts, rule: layout.WHOLE_UNLESS_AMONG };
    return { key, texts, rule: field.when === 'among' ? layout.UNUSED_IF_AMONG : layout.UNUSED_UNLESS_AMONG };
  }

  private writeList(entries: readonly Entry[]): number {
    const { memory } = this;
    const address = this.end;
    this.end += layout.LIST_HASH_HEAD + 4;
    for (const [
      number,
      { key, shape = layout.WHOLE, texts = 0, rule = 0, endCharacters = 0, start = '', isHash },
    ] of entries.entries()) {
      if (isHash) {
        memory.writeUInt32LE((number << layout.KIND_BITS) + layout.INTEGER, address + layout.LIST_HASH_HEAD);
        continue;
      }
      const [entry, first] = [this.end, address + 4 * key.length];
      memory.writeUInt32LE(memory.readUInt32LE(first), entry + layout.ENTRY_NEXT);
      memory.writeUInt32LE(number, entry + layout.ENTRY_NUMBER);
      memory.writeUInt32LE(shape, entry + layout.ENTRY_SHAPE);
      memory.writeUInt32LE(texts, entry + layout.ENTRY_TEXTS);
      memory.writeUInt32LE(rule, entry + layout.ENTRY_RULE);
      memory.writeUInt32LE(endCharacters, entry + layout.ENTRY_END_CHARACTERS);
      memory.writeUInt32LE(start.length, entry + layout.ENTRY_START_BYTES);
      memory.writeUInt32LE(entry, first);
      this.end += layout.ENTRY_KEY + memory.write(key + start, entry + layout.ENTRY_KEY);
    }
    return address;
  }
}
