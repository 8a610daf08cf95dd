// Runs the WebAssembly scanner, and builds values from the tape that it writes.
import { readFileSync } from 'node:fs';
import { type Fields, UnusedIf } from '../agents/agent.ts';
import { type ObjectMaker, objectMaker } from './object-maker.ts';
import * as layout from './wasm/layout.ts';

/** It comes from the build even when this module does not. */
const PROGRAM = new URL('../../dist/ingest/scan.wasm', import.meta.url);
export const MAX_DEPTH = 1000;
/** Parsing takes some 60 bytes of memory for each, however few bytes of the line they take. */
export const MAX_VALUES = 1_000_000;
const PAGE_BYTES = 65_536;
/** The scanner reads this far past a text. */
const PADDING = 128;
const LITERALS = [false, null, true];

interface Exports {
  memory: { buffer: ArrayBuffer; grow(pages: number): number };
  scan(start: number, end: number, onlyFirstLine: number, shape: number, maxDepth: number, maxValues: number): number;
}

/** Node's types leave WebAssembly to the browser's. */
declare const WebAssembly: {
  Module: new (bytes: Buffer) => object;
  Instance: new (module: object) => { exports: Exports };
};

/** What `toString` calls, without its checks, which take longer than a short string does. */
type Memory = Buffer & Record<'latin1Slice' | 'utf8Slice', (start: number, end: number) => string>;

interface Entry {
  key: string;
  shape?: number;
  texts?: number;
  isAmong?: boolean;
}

interface Shape {
  address: number;
  inner: (Shape | undefined)[];
  values: unknown[];
  make: ObjectMaker;
}

let program: object | undefined;

export class Scanner {
  /** Texts are scanned where they lie in this. */
  readonly input: Buffer;
  private readonly exports: Exports;
  private readonly memory: Memory;
  private readonly words: Int32Array;
  private readonly shapes = new Map<Fields, Shape>();
  private readonly texts = new Array<string>(layout.TEXT_PLACES).fill('');
  private shapesEnd = layout.SHAPES_AT;
  private next = 0;

  /** Throws where WebAssembly cannot run, as under `ulimit -v`. */
  constructor(inputBytes: number) {
    program ??= new WebAssembly.Module(readFileSync(PROGRAM));
    this.exports = new WebAssembly.Instance(program).exports;
    const { memory } = this.exports;
    memory.grow(Math.ceil((layout.INPUT_AT + inputBytes + PADDING) / PAGE_BYTES));
    this.memory = Buffer.from(memory.buffer) as Memory;
    this.words = new Int32Array(memory.buffer);
    this.input = this.memory.subarray(layout.INPUT_AT, layout.INPUT_AT + inputBytes);
  }

  /** Where the line after the last one scanned starts. */
  get nextLine(): number {
    return this.words[layout.NEXT_LINE_AT / 4] as number;
  }

  /** Places are offsets in the buffer behind `input`. After the verdict `ON_TAPE`, `take` must be called. */
  scan(start: number, end: number, fields: Fields | undefined, onlyFirstLine = false): number {
    const shape = fields ? this.shapeOf(fields).address : layout.WHOLE;
    return this.exports.scan(start, end, Number(onlyFirstLine), shape, MAX_DEPTH, MAX_VALUES);
  }

  /** The value that was last scanned. A listed field that it lacks is undefined. */
  take(fields: Fields | undefined): unknown {
    this.next = layout.TAPE_AT / 4;
    return this.value(fields && this.shapeOf(fields));
  }

  private value(shape: Shape | undefined): unknown {
    const { words, next } = this;
    const second = words[next + 1] as number;
    const third = words[next + 2] as number;
    this.next = next + 3;
    switch ((words[next] as number) & (layout.KINDS - 1)) {
      case layout.KNOWN_TEXT:
        return this.texts[second];
      case layout.NEW_TEXT: {
        const text = this.memory.latin1Slice(third, third + (second >> 16));
        this.texts[second & 0xffff] = text;
        return text;
      }
      case layout.INTEGER:
        return second;
      case layout.LITERAL:
        return LITERALS[second];
      case layout.OBJECT:
        return this.object(shape as Shape);
      case layout.ARRAY:
        return this.array(shape as Shape);
      default:
        return JSON.parse(this.memory.utf8Slice(second, third));
    }
  }

  private object({ inner, values, make }: Shape): unknown {
    for (let head = this.words[this.next] as number; head !== layout.END; head = this.words[this.next] as number) {
      const key = (head / layout.KINDS) | 0;
      values[key] = this.value(inner[key]);
    }
    this.next += 3;
    const made = make(values);
    for (let key = 0; key < values.length; key++) values[key] = undefined;
    return made;
  }

  private array(shape: Shape): unknown[] {
    const items: unknown[] = [];
    while (this.words[this.next] !== layout.END) items.push(this.value(shape));
    this.next += 3;
    return items;
  }

  private shapeOf(fields: Fields): Shape {
    return this.shapes.get(fields) ?? this.addShape(fields);
  }

  private addShape(fields: Fields): Shape {
    const keys = Object.keys(fields);
    const parts = Object.values(fields);
    const inner = parts.map((part) => (part === true || part instanceof UnusedIf ? undefined : this.shapeOf(part)));
    const entries = parts.map((part, number): Entry => {
      const key = keys[number] as string;
      if (!(part instanceof UnusedIf)) return { key, shape: inner[number]?.address };
      return {
        key,
        texts: this.writeList([...part.texts].map((text) => ({ key: String(text) }))),
        isAmong: part.when === 'among',
      };
    });
    const shape = {
      address: this.writeList(entries),
      inner,
      values: keys.map(() => undefined),
      make: objectMaker(keys),
    };
    this.shapes.set(fields, shape);
    return shape;
  }

  private writeList(entries: readonly Entry[]): number {
    const { memory } = this;
    const address = this.shapesEnd;
    this.shapesEnd += 4 * (layout.MAX_KEY_BYTES + 1);
    for (const [number, { key, shape = layout.WHOLE, texts = 0, isAmong = false }] of entries.entries()) {
      const [entry, first] = [this.shapesEnd, address + 4 * key.length];
      memory.writeUInt32LE(memory.readUInt32LE(first), entry + layout.ENTRY_NEXT);
      memory.writeUInt32LE(number, entry + layout.ENTRY_NUMBER);
      memory.writeUInt32LE(shape, entry + layout.ENTRY_SHAPE);
      memory.writeUInt32LE(texts, entry + layout.ENTRY_TEXTS);
      memory.writeUInt32LE(Number(isAmong), entry + layout.ENTRY_IS_AMONG);
      memory.writeUInt32LE(entry, first);
      this.shapesEnd += layout.ENTRY_KEY + memory.write(key, entry + layout.ENTRY_KEY);
    }
    return address;
  }
}
