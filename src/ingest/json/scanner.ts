// Runs the WebAssembly scanner, which checks JSON and copies what is wanted of it to a tape.

import { readFileSync } from 'node:fs';
import type { Fields } from '../../agents/kit/agent.ts';
import { inPackage } from '../../base/package.ts';
import { Shapes } from './shapes.ts';
import * as layout from './wasm/layout.ts';

export const MAX_DEPTH = 1000;
/** Parsing takes some 60 bytes of memory for each, however few bytes of the line they take. */
export const MAX_VALUES = 1_000_000;
/** It comes from the build even when this module does not. */
const PROGRAM = inPackage('dist/ingest/scan.wasm');
const PAGE_BYTES = 65_536;
/** The scanner reads this far past a text. */
const PADDING = 128;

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

export interface ScannedLines {
  bytes: number;
  lines: number;
  tape: Uint8Array;
}

let program: object | undefined;

/** A tape is a view of its memory, which the next scan of the same kind overwrites. */
export class Scanner {
  /** Texts are scanned where they lie in this. */
  readonly input: Buffer;
  private readonly exports: Exports;
  private readonly memory: Buffer;
  private readonly results: Int32Array;
  private readonly shapes: Shapes;

  /** Throws where WebAssembly cannot run, as under `ulimit -v`. */
  constructor(inputBytes: number) {
    program ??= new WebAssembly.Module(readFileSync(PROGRAM));
    this.exports = new WebAssembly.Instance(program).exports;
    this.exports.setLimits(MAX_DEPTH, MAX_VALUES);
    const { memory } = this.exports;
    memory.grow(Math.ceil((layout.INPUT_AT + inputBytes + PADDING) / PAGE_BYTES));
    this.memory = Buffer.from(memory.buffer);
    this.results = new Int32Array(memory.buffer, layout.RESULTS_AT, 3);
    this.shapes = new Shapes(this.memory);
    this.input = this.memory.subarray(layout.INPUT_AT, layout.INPUT_AT + inputBytes);
  }

  /** `json` is a part of `input`. With no fields it is only checked. */
  scanText({ byteOffset, length }: Buffer, fields: Fields | undefined): { verdict: number; tape: Uint8Array } {
    const shape = fields ? this.shapes.addressOf(fields) : layout.WHOLE;
    const verdict = this.exports.scanText(byteOffset, byteOffset + length, shape);
    return { verdict, tape: this.memory.subarray(layout.SHORT_TAPE_AT, this.results[2]) };
  }

  /**
   * Scans the whole lines of `chunk`, a part of `input`, until one has anything unusual about it. It adds to the first
   * `tapeBytes` of the last tape, and counts offsets and lines on from `first`.
   */
  scanLines(chunk: Buffer, fields: Fields, tapeBytes: number, first: { offset: number; line: number }): ScannedLines {
    const { byteOffset: start, length } = chunk;
    const shape = this.shapes.addressOf(fields);
    this.exports.scanLines(start, start + length, shape, layout.LONG_TAPE_AT + tapeBytes, first.offset, first.line);
    const { results } = this;
    return {
      bytes: results[0] as number,
      lines: results[1] as number,
      tape: this.memory.subarray(layout.LONG_TAPE_AT, results[2]),
    };
  }
}
