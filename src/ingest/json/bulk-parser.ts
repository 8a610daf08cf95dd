// Parses many JSON lines at once, in two steps: scanning them to a tape, and building records from it.
import type { Fields } from '../../agents/kit/fields.ts';
import type { JsonObject } from '../../agents/kit/json.ts';
import { type LineScan, scannerHolding } from './scanner.ts';
import { TapeReader } from './tape.ts';

interface LinePosition {
  offset: number;
  line: number;
}

/** Lines between the two steps. The content is private to this file; `postMessage` can transfer it. */
export type UnparsedLines = ArrayBuffer & { readonly brand: 'UnparsedLines' };

type Visit = (record: JsonObject, at: LinePosition) => void;

/** `UnparsedLines` starts with three doubles: the count of lines, and the first one's offset and number. */
const HEADER_BYTES = 3 * Float64Array.BYTES_PER_ELEMENT;
/** Bounds on `compactedBytes`: the first on a batch's memory, the second on the time that it takes to read. */
const SMALL_TAPE_BYTES = 1024 * 1024;
const MAX_COMPACTED_BYTES = 64 * 1024 * 1024;

/** Offsets and line numbers on the tape are relative to `from`. */
function visitRecords(tape: Uint8Array, from: LinePosition, fields: Fields, visit: Visit): void {
  const reader = new TapeReader(tape, fields);
  const at = { offset: 0, line: 0 };
  while (reader.hasMore) {
    at.offset = from.offset + reader.word();
    at.line = from.line + reader.word();
    visit(reader.record() as JsonObject, at);
  }
}

/** The parsers of a thread share one tape, so each must `parse` or `detach` its lines before another accepts any. */
export class BulkParser {
  private pending?: LineScan & { from: LinePosition; fields: Fields };

  /** The second step for what `detach` gave, on any thread. Uses the lines up, and returns how many there were. */
  static parseDetached(unparsed: UnparsedLines, fields: Fields, visit: Visit): number {
    const [lines = 0, offset = 0, line = 0] = new Float64Array(unparsed, 0, 3);
    visitRecords(new Uint8Array(unparsed, HEADER_BYTES), { offset, line }, fields, visit);
    // The buffer is old enough to wait for a full garbage collection. Moved to a new object, it goes in the next minor one.
    structuredClone(unparsed, { transfer: [unparsed] });
    return lines;
  }

  /** How many bytes of input the accepted lines took, provided that they now take little memory. Otherwise 0. */
  get compactedBytes(): number {
    const { pending } = this;
    return pending && pending.tape.length < SMALL_TAPE_BYTES ? Math.min(pending.bytes, MAX_COMPACTED_BYTES) : 0;
  }

  /**
   * Accepts whole lines from the start of `chunk` while they are valid objects, moves `at` past them, and returns their
   * length. It accepts none unless `chunk` is a part of `readBuffer()`.
   */
  accept(chunk: Buffer, fields: Fields, at: LinePosition): number {
    const scanner = scannerHolding(chunk);
    if (!scanner) return 0;
    const before = this.pending ?? { bytes: 0, lines: 0, tape: [], from: { offset: at.offset, line: at.line } };
    const { from } = before;
    const first = { offset: at.offset - from.offset, line: at.line - from.line };
    const { bytes, lines, tape } = scanner.scanLines(chunk, fields, before.tape.length, first);
    this.pending = { bytes: before.bytes + bytes, lines: before.lines + lines, tape, from, fields };
    at.offset += bytes;
    at.line += lines;
    return bytes;
  }

  /** Visits the accepted lines' records, except those that an `UnusedIf` rules out. Returns the count of all the lines. */
  parse(visit: Visit): number {
    const { pending } = this;
    if (!pending) return 0;
    this.pending = undefined;
    visitRecords(pending.tape, pending.from, pending.fields, visit);
    return pending.lines;
  }

  /** Takes the accepted lines out, for `parseDetached`. */
  detach(): UnparsedLines | undefined {
    if (!this.pending) return undefined;
    const { tape, lines, from } = this.pending;
    this.pending = undefined;
    const unparsed = new ArrayBuffer(HEADER_BYTES + tape.length);
    new Float64Array(unparsed, 0, 3).set([lines, from.offset, from.line]);
    new Uint8Array(unparsed).set(tape, HEADER_BYTES);
    return unparsed as UnparsedLines;
  }
}
