// Builds values from a tape that the scanner wrote, on this thread or on another.
import { Abridged, type Fields, StartingWith, UnusedIf, WholeUnless } from '../../agents/kit/fields.ts';
import * as layout from './wasm/layout.ts';

const LITERALS = [false, null, true];
const KIND_MASK = (1 << layout.KIND_BITS) - 1;
const POWERS_OF_TEN = Array.from({ length: 16 }, (_, power) => Number(`1e${power}`));
const DAY_MS = 86_400_000;

/** What `toString` calls, without its checks, which take longer than a short string does. */
type Bytes = Buffer & Record<'latin1Slice' | 'ucs2Slice' | 'utf8Slice', (start: number, end: number) => string>;

/** `Fields` by the numbers that stand for their keys on a tape. */
interface Shape {
  keys: readonly string[];
  /** For each key, the shape of its value if that is kept only in part. */
  parts: readonly (Shape | undefined)[];
}

const shapes = new Map<Fields, Shape>();

function partOf(field: Fields[string]): Shape | undefined {
  if (field instanceof UnusedIf || field instanceof WholeUnless || field instanceof StartingWith) return undefined;
  return typeof field === 'object' ? shapeOf(field instanceof Abridged ? field.fields : field) : undefined;
}

function shapeOf(fields: Fields): Shape {
  let shape = shapes.get(fields);
  if (!shape) {
    shape = { keys: Object.keys(fields), parts: Object.values(fields).map(partOf) };
    shapes.set(fields, shape);
  }
  return shape;
}

/** The string cache's slots. Readers can share them: a tape fills a slot before using it, and tapes are read one at a time. */
const strings = new Array<string>(layout.STRING_SLOTS).fill('');

export class TapeReader {
  private readonly bytes: Bytes;
  private readonly words: Int32Array;
  private readonly shape: Shape;
  private next = 0;

  constructor({ buffer, byteOffset, length }: Uint8Array, fields: Fields) {
    this.bytes = Buffer.from(buffer, byteOffset, length) as Bytes;
    this.words = new Int32Array(buffer, byteOffset, length / 4);
    this.shape = shapeOf(fields);
  }

  get hasMore(): boolean {
    return this.next < this.words.length;
  }

  word(): number {
    return this.words[this.next++] as number;
  }

  record(): unknown {
    return this.value(this.word(), this.shape);
  }

  private value(head: number, shape: Shape | undefined): unknown {
    const detail = this.word();
    switch (head & KIND_MASK) {
      case layout.CACHED_STRING:
        return strings[detail];
      case layout.NEW_STRING: {
        const start = this.skipBytes(detail >> 16);
        const text = this.bytes.latin1Slice(start, start + (detail >> 16));
        strings[detail & 0xffff] = text;
        return text;
      }
      case layout.INTEGER:
        return detail;
      case layout.TEXT: {
        const start = this.skipBytes(detail);
        return this.bytes.ucs2Slice(start, start + detail);
      }
      case layout.DECIMAL:
        return (this.word() * 2 ** 32 + (this.word() >>> 0)) / (POWERS_OF_TEN[detail] as number);
      case layout.LITERAL:
        return LITERALS[detail];
      case layout.TIME:
        return detail * DAY_MS + this.word();
      case layout.OBJECT:
        return this.object(shape as Shape);
      case layout.ARRAY:
        return this.array(shape as Shape);
      default:
        return this.json(detail);
    }
  }

  /** Returns where the bytes start. */
  private skipBytes(length: number): number {
    const start = this.next * 4;
    this.next += (length + 3) >> 2;
    return start;
  }

  private json(length: number): unknown {
    const start = this.skipBytes(length);
    return JSON.parse(this.bytes.utf8Slice(start, start + length));
  }

  private object({ keys, parts }: Shape): object {
    const members: Record<string, unknown> = {};
    for (let head = this.word(); head !== layout.END; head = this.word()) {
      const key = head >> layout.KIND_BITS;
      members[keys[key] as string] = this.value(head, parts[key]);
    }
    this.next++;
    return members;
  }

  private array(shape: Shape): unknown[] {
    const items: unknown[] = [];
    for (let head = this.word(); head !== layout.END; head = this.word()) items.push(this.value(head, shape));
    this.next++;
    return items;
  }
}
