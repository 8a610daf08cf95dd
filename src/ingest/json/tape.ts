// Builds values from a tape that the scanner wrote, on this thread or on another.
import { type Fields, UnusedIf } from '../../agents/kit/agent.ts';
import * as layout from './wasm/layout.ts';

const LITERALS = [false, null, true];
const KIND_MASK = (1 << layout.KIND_BITS) - 1;
const DAY_MS = 86_400_000;

/** What `toString` calls, without its checks, which take longer than a short string does. */
type Bytes = Buffer & Record<'latin1Slice' | 'utf8Slice', (start: number, end: number) => string>;
/** Reads an object's members, up to the head of its end. */
type Builder = (tape: TapeReader) => object;

/**
 * Code that names each key makes objects several times faster than a loop over keys does, and all of one shape, which
 * keeps their readers fast. The keys are names from our own code, never from an input.
 */
function compile(keys: readonly string[], inner: readonly (Builder | undefined)[]): Builder {
  const names = keys.map((key) => JSON.stringify(key));
  const code = `return (tape) => {
    const made = {${names.map((name) => `${name}: undefined`)}};
    for (let head = tape.word(); head !== ${layout.END}; head = tape.word()) {
      const key = head >> ${layout.KIND_BITS};
      const value = tape.value(head, inner[key]);
      switch (key) {${names.map((name, key) => `case ${key}: made[${name}] = value; break;`).join('')}}
    }
    return made;
  }`;
  return new Function('inner', code)(inner);
}

/** For each field, its own fields if it is kept only in part. */
function partsOf(fields: Fields): (Fields | undefined)[] {
  return Object.values(fields).map((field) =>
    typeof field === 'object' && !(field instanceof UnusedIf) ? field : undefined,
  );
}

function newBuilder(fields: Fields): Builder {
  const keys = Object.keys(fields);
  const inner = partsOf(fields).map((part) => part && builderOf(part));
  try {
    return compile(keys, inner);
  } catch {
    // Node was told to compile no code from strings.
    return (tape) => {
      const made: Record<string, unknown> = {};
      for (let head = tape.word(); head !== layout.END; head = tape.word()) {
        const key = head >> layout.KIND_BITS;
        made[keys[key] as string] = tape.value(head, inner[key]);
      }
      return made;
    };
  }
}

const builders = new Map<Fields, Builder>();

function builderOf(fields: Fields): Builder {
  if (!builders.has(fields)) builders.set(fields, newBuilder(fields));
  return builders.get(fields) as Builder;
}

/** The string cache's slots. Readers can share them: a tape fills a slot before using it, and tapes are read one at a time. */
const strings = new Array<string>(layout.STRING_SLOTS).fill('');

export class TapeReader {
  private readonly bytes: Bytes;
  private readonly words: Int32Array;
  private readonly builder: Builder;
  private next = 0;

  constructor({ buffer, byteOffset, length }: Uint8Array, fields: Fields) {
    this.bytes = Buffer.from(buffer, byteOffset, length) as Bytes;
    this.words = new Int32Array(buffer, byteOffset, length / 4);
    this.builder = builderOf(fields);
  }

  get hasMore(): boolean {
    return this.next < this.words.length;
  }

  word(): number {
    return this.words[this.next++] as number;
  }

  /** A listed field that the record lacks is undefined. */
  record(): unknown {
    return this.value(this.word(), this.builder);
  }

  value(head: number, builder: Builder | undefined): unknown {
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
      case layout.LITERAL:
        return LITERALS[detail];
      case layout.TIME:
        return detail * DAY_MS + this.word();
      case layout.OBJECT:
        return this.object(builder as Builder);
      case layout.ARRAY:
        return this.array(builder as Builder);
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

  private object(build: Builder): unknown {
    const made = build(this);
    this.next++;
    return made;
  }

  private array(builder: Builder): unknown[] {
    const items: unknown[] = [];
    for (let head = this.word(); head !== layout.END; head = this.word()) items.push(this.value(head, builder));
    this.next++;
    return items;
  }
}
