// Most bytes are tool results and prompts that no metric needs. A scanner checks them, and only the rest is built.
import { BadRecord, type Fields, PastLimit } from '../../agents/kit/agent.ts';
import { MAX_DEPTH, MAX_VALUES, Scanner } from './scanner.ts';
import { TapeReader } from './tape.ts';
import { INVALID, NOT_ON_TAPE, ON_TAPE, TOO_DEEP, UNUSED } from './wasm/layout.ts';

/** What is given for a record that its fields show to be of no use. */
export const UNUSED_RECORD = Symbol('unused');
/** A valid line that is shorter cannot pass either limit. */
const SHORT_BYTES = 2 * MAX_DEPTH;
const NOT_JSON = 'not valid JSON';
const NO_FIELDS: Fields = {};
/** The input of the scanner that is kept: first room to read a file into, then as much for texts from elsewhere. */
const READ_BYTES = 4 * 1024 * 1024;

export const tooManyValues = (): PastLimit => new PastLimit('values', `over the limit of ${MAX_VALUES} values`);

function faultOf(verdict: number): BadRecord {
  if (verdict === INVALID) return new BadRecord(NOT_JSON);
  if (verdict === TOO_DEEP) return new PastLimit('nesting', `nested deeper than the limit of ${MAX_DEPTH}`);
  return tooManyValues();
}

/** Null where WebAssembly cannot run. Every line is then parsed whole. */
function startScanner(inputBytes: number): Scanner | null {
  try {
    return new Scanner(inputBytes);
  } catch {
    return null;
  }
}

let kept: { scanner: Scanner | null; readBuffer: Buffer } | undefined;

function keptScanner(): NonNullable<typeof kept> {
  if (kept) return kept;
  const scanner = startScanner(2 * READ_BYTES);
  const readBuffer = scanner?.input.subarray(0, READ_BYTES) ?? Buffer.allocUnsafeSlow(READ_BYTES);
  kept = { scanner, readBuffer };
  return kept;
}

/** Lines that are read into this buffer are scanned where they lie. There is one for each thread. */
export function readBuffer(): Buffer {
  return keptScanner().readBuffer;
}

/** The scanner in whose input these bytes lie, if any. */
export function scannerHolding(bytes: Buffer): Scanner | undefined {
  return kept?.scanner && bytes.buffer === kept.scanner.input.buffer ? kept.scanner : undefined;
}

function parseWhole(json: Buffer): unknown {
  try {
    return JSON.parse(json.toString());
  } catch {
    // The parser's own message quotes the line, and so the agent's text.
    throw new BadRecord(NOT_JSON);
  }
}

function parseWith(scanner: Scanner, json: Buffer, fields: Fields | undefined): unknown {
  const { verdict, tape } = scanner.scanText(json, fields);
  if (verdict === UNUSED) return UNUSED_RECORD;
  if (verdict !== ON_TAPE && verdict !== NOT_ON_TAPE) throw faultOf(verdict);
  if (!fields) return parseWhole(json);
  return verdict === ON_TAPE ? new TapeReader(tape, fields).record() : parseWith(scanner, json, undefined);
}

/** As JSON.parse, within limits. It may leave out members that `fields` does not name. Throws `BadRecord`. */
export function parseJson(json: Buffer, fields?: Fields): unknown {
  if (!fields && json.length < SHORT_BYTES) return parseWhole(json);
  const holder = scannerHolding(json);
  if (holder) return parseWith(holder, json, fields);
  const usual = keptScanner().scanner;
  // WebAssembly's memory cannot shrink, so a very long text gets a scanner of its own.
  const scanner = usual && json.length > READ_BYTES ? startScanner(json.length) : usual;
  if (!scanner) return parseWhole(json);
  const start = scanner === usual ? READ_BYTES : 0;
  scanner.input.set(json, start);
  return parseWith(scanner, scanner.input.subarray(start, start + json.length), fields);
}

/** Whether the text is whole. One that is past a limit is, since no more bytes can mend it. */
export function isJson(json: Buffer): boolean {
  try {
    parseJson(json, NO_FIELDS);
    return true;
  } catch (error) {
    return (error as Error).message !== NOT_JSON;
  }
}
