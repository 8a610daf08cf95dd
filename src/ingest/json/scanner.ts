// Runs the WebAssembly scanner, which checks JSON and copies what is wanted of it to a tape.

import { readFileSync } from 'node:fs';
import type { Fields } from '../../agents/kit/fields.ts';
import { attempt } from '../../base/errors.ts';
import { inPackage } from '../../base/package.ts';
import { ShapeWriter } from './shapes.ts';
import * as layout from './wasm/layout.ts';

export const MAX_DEPTH = 1000;
/** Parsing takes some 60 bytes of memory for each, however few bytes of the line they take. */
export const MAX_VALUES = 1_000_000;
/** `npm run build` compiles it from `wasm/`. */
const PROGRAM = inPackage('dist/ingest/scan.wasm');
const PAGE_BYTES = 65_536;
/** The scanner reads this far past a text. */
const PADDING = 128;
/** The shared scanner's input has two parts of this size: one to read files into, and one to copy other texts to. */
const READ_BYTES = 4 * 1024 * 1024;

interface Exports {
  memory: { buffer: ArrayBuffer; grow(pages: number): number };
  setLimits(depth: number, values: number): void;
  scanText(start: number, end: number, shape: number): number;
  scanLines(start: number, end: number, shape: number, tapeEnd: number, offset: number, line: number): void;
}

/** Node's types leave WebAssembly to the browser's. */
declare const WebAssembly: {
  Module: new (bytes: Buffer) => object;
  Instance: new (module: object) => { exports: Exports };
};

export interface LineScan {
  bytes: number;
  lines: number;
  tape: Uint8Array;
}

let program: object | undefined;

/** The tapes that it returns are views of its memory, valid until the same method is called again. */
export class Scanner {
  /** Only bytes that are in this buffer can be scanned. */
  readonly input: Buffer;
  private readonly exports: Exports;
  private readonly memory: Buffer;
  private readonly results: Int32Array;
  private readonly shapes: ShapeWriter;

  /** Throws where WebAssembly cannot run, as under `ulimit -v`. */
  constructor(inputBytes: number) {
    program ??= new WebAssembly.Module(readFileSync(PROGRAM));
    this.exports = new WebAssembly.Instance(program).exports;
    this.exports.setLimits(MAX_DEPTH, MAX_VALUES);
    const { memory } = this.exports;
    memory.grow(Math.ceil((layout.INPUT_AT + inputBytes + PADDING) / PAGE_BYTES));
    this.memory = Buffer.from(memory.buffer);
    this.results = new Int32Array(memory.buffer, layout.RESULTS_AT, 3);
    this.shapes = new ShapeWriter(this.memory);
    this.input = this.memory.subarray(layout.INPUT_AT, layout.INPUT_AT + inputBytes);
  }

  /** `json` is a part of `input`. With no fields it is only checked. */
  scanText({ byteOffset, length }: Buffer, fields: Fields | undefined): { verdict: number; tape: Uint8Array } {
    const shape = fields ? this.shapes.addressOf(fields) : layout.WHOLE;
    const verdict = this.exports.scanText(byteOffset, byteOffset + length, shape);
    return { verdict, tape: this.memory.subarray(layout.TEXT_TAPE_AT, this.results[2]) };
  }

  /**
   * Scans the whole lines of `chunk`, a part of `input`, up to the first that is not a valid object or does not fit on
   * the tape. It keeps the first `tapeBytes` of the last tape, and numbers offsets and lines from `first`.
   */
  scanLines(chunk: Buffer, fields: Fields, tapeBytes: number, first: { offset: number; line: number }): LineScan {
    const { byteOffset: start, length } = chunk;
    const shape = this.shapes.addressOf(fields);
    this.exports.scanLines(start, start + length, shape, layout.LINES_TAPE_AT + tapeBytes, first.offset, first.line);
    const { results } = this;
    return {
      bytes: results[0] as number,
      lines: results[1] as number,
      tape: this.memory.subarray(layout.LINES_TAPE_AT, results[2]),
    };
  }
}

/** Undefined where WebAssembly cannot run. Every line is then left to JSON.parse. */
function startScanner(inputBytes: number): Scanner | undefined {
  return attempt(() => new Scanner(inputBytes));
}

let shared: { scanner: Scanner | undefined; readBuffer: Buffer } | undefined;

function sharedScanner(): NonNullable<typeof shared> {
  if (shared) return shared;
  const scanner = startScanner(2 * READ_BYTES);
  shared = { scanner, readBuffer: scanner?.input.subarray(0, READ_BYTES) ?? Buffer.allocUnsafeSlow(READ_BYTES) };
  return shared;
}

/** The buffer to read files into: JSON in it is parsed without being copied. There is one for each thread. */
export function readBuffer(): Buffer {
  return sharedScanner().readBuffer;
}

/** The scanner whose input these bytes are part of, if any. */
export function scannerHolding(bytes: Buffer): Scanner | undefined {
  return bytes.buffer === shared?.scanner?.input.buffer ? shared.scanner : undefined;
}

/** A scanner, and `json` as a part of its input. */
export function intoScanner(json: Buffer): { scanner: Scanner; text: Buffer } | undefined {
  const usual = sharedScanner().scanner;
  if (usual && scannerHolding(json)) return { scanner: usual, text: json };
  // WebAssembly's memory cannot shrink, so a very long text gets a scanner of its own.
  const scanner = usual && json.length > READ_BYTES ? startScanner(json.length) : usual;
  if (!scanner) return undefined;
  const start = scanner === usual ? READ_BYTES : 0;
  scanner.input.set(json, start);
  return { scanner, text: scanner.input.subarray(start, start + json.length) };
}
