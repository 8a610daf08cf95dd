// Most bytes are tool results and prompts that no metric needs. A scanner drops them before JSON.parse sees the rest.
import { readFileSync } from 'node:fs';
import { BadRecord, type Fields, PastLimit } from '../agents/agent.ts';

export const MAX_DEPTH = 1000;
/** Parsing takes some 60 bytes of memory for each, however few bytes of the line they take. */
export const MAX_VALUES = 1_000_000;
/** A valid line that is shorter cannot pass either limit. */
const SHORT_BYTES = 2 * MAX_DEPTH;
const INVALID = 'not valid JSON';
export const tooManyValues = (): PastLimit => new PastLimit('values', `over the limit of ${MAX_VALUES} values`);

/** `code` is what the scanner returned. */
function faultOf(code: number): BadRecord {
  if (code === -1) return new BadRecord(INVALID);
  return code === -2 ? new PastLimit('nesting', `nested deeper than the limit of ${MAX_DEPTH}`) : tooManyValues();
}

const KEEP = 1;
const PAGE_BYTES = 65_536;
/** The first page holds the shapes. */
const TEXT_AT = PAGE_BYTES;
const PADDING = 64;
/** WebAssembly's memory cannot shrink, so a scanner that grew past this is let go. */
const KEPT_BYTES = 8 * 1024 * 1024;
/** It comes from the build even when this module does not. */
const PROGRAM = new URL('../../dist/ingest/prune.wasm', import.meta.url);

interface Exports {
  memory: { buffer: ArrayBuffer; grow(pages: number): number };
  prune(from: number, length: number, to: number, shape: number, maxDepth: number, maxValues: number): number;
}

/** Node's types leave WebAssembly to the browser's. */
declare const WebAssembly: {
  Module: new (bytes: Buffer) => object;
  Instance: new (module: object) => { exports: Exports };
};

let program: object | undefined;

class Scanner {
  private readonly exports: Exports;
  private readonly shapes = new Map<Fields, number>();
  private shapesEnd = 8;
  memory: Buffer;

  constructor() {
    program ??= new WebAssembly.Module(readFileSync(PROGRAM));
    this.exports = new WebAssembly.Instance(program).exports;
    this.memory = Buffer.from(this.exports.memory.buffer);
  }

  prune(json: Buffer, fields: Fields | undefined): string {
    const to = TEXT_AT + json.length + PADDING;
    const missing = to + json.length + PADDING - this.memory.length;
    if (missing > 0) {
      this.exports.memory.grow(Math.ceil(missing / PAGE_BYTES));
      this.memory = Buffer.from(this.exports.memory.buffer);
    }
    const { memory } = this;
    memory.set(json, TEXT_AT);
    Uint8Array.prototype.fill.call(memory, 0, to - PADDING, to);
    const shape = fields ? this.shapeOf(fields) : KEEP;
    const length = this.exports.prune(TEXT_AT, json.length, to, shape, MAX_DEPTH, MAX_VALUES);
    if (length < 0) throw faultOf(length);
    return memory.toString('utf8', to, to + length);
  }

  /** Writes the list that `wasm/prune.ts` describes, once. */
  private shapeOf(fields: Fields): number {
    const known = this.shapes.get(fields);
    if (known !== undefined) return known;
    const entries = Object.entries(fields).map(([key, inner]) => ({
      key,
      shape: inner === true ? KEEP : this.shapeOf(inner),
    }));
    const start = this.shapesEnd;
    for (const { key, shape } of entries) {
      const length = this.memory.write(key, this.shapesEnd + 8);
      this.memory.writeUInt32LE(length, this.shapesEnd);
      this.memory.writeUInt32LE(shape, this.shapesEnd + 4);
      this.shapesEnd += 8 + ((length + 3) & ~3);
    }
    this.shapesEnd += 4;
    this.shapes.set(fields, start);
    return start;
  }
}

/** Null where WebAssembly cannot run, as under `ulimit -v`. Every line is then parsed whole. */
let scanner: Scanner | null | undefined;

function startScanner(): Scanner | null {
  try {
    return new Scanner();
  } catch {
    return null;
  }
}

function textOf(json: Buffer, fields: Fields | undefined): string {
  if (!fields && json.length < SHORT_BYTES) return json.toString();
  if (scanner === undefined) scanner = startScanner();
  try {
    return scanner ? scanner.prune(json, fields) : json.toString();
  } finally {
    if (scanner && scanner.memory.length > KEPT_BYTES) scanner = undefined;
  }
}

/** As JSON.parse, within limits. It may leave out members that `fields` does not name. Throws `BadRecord`. */
export function parseJson(json: Buffer, fields?: Fields): unknown {
  const text = textOf(json, fields);
  try {
    return JSON.parse(text);
  } catch {
    // The parser's own message quotes the line, and so the agent's text.
    throw new BadRecord(INVALID);
  }
}

/** Whether the text is whole. One that is past a limit is, since no more bytes can mend it. */
export function isJson(json: Buffer): boolean {
  try {
    parseJson(json, NO_FIELDS);
    return true;
  } catch (error) {
    return (error as Error).message !== INVALID;
  }
}

const NO_FIELDS: Fields = {};
