// The only module of this folder that others import. Most bytes of a transcript are prompts and tool results, which no
// metric needs: a WebAssembly scanner validates them, and only the wanted fields become JavaScript values.
import { BadRecord, PastLimit } from '../../agents/kit/agent.ts';
import type { Fields } from '../../agents/kit/fields.ts';
import { intoScanner, MAX_DEPTH, MAX_VALUES, type Scanner } from './scanner.ts';
import { TapeReader } from './tape.ts';
import { INVALID, NOT_ON_TAPE, ON_TAPE, TOO_DEEP, UNUSED } from './wasm/layout.ts';

export { BulkParser, type UnparsedLines } from './bulk-parser.ts';
export { MAX_DEPTH, MAX_VALUES, readBuffer } from './scanner.ts';

/** What `parseJson` returns for a record that an `UnusedIf` field rules out. */
export const UNUSED_RECORD = Symbol('unused');
/** A valid line that is shorter cannot pass either limit. */
const SHORT_BYTES = 2 * MAX_DEPTH;
const NOT_JSON = 'not valid JSON';
const NO_FIELDS: Fields = {};

export const tooManyValues = (): PastLimit => new PastLimit('values', `over the limit of ${MAX_VALUES} values`);

function faultOf(verdict: number): BadRecord {
  if (verdict === INVALID) return new BadRecord(NOT_JSON);
  if (verdict === TOO_DEEP) return new PastLimit('nesting', `nested deeper than the limit of ${MAX_DEPTH}`);
  return tooManyValues();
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
  const input = intoScanner(json);
  return input ? parseWith(input.scanner, input.text, fields) : parseWhole(json);
}

/** Whether the text is complete JSON. One that is past a limit counts as complete, since more bytes would not help. */
export function isJson(json: Buffer): boolean {
  try {
    parseJson(json, NO_FIELDS);
    return true;
  } catch (error) {
    return (error as Error).message !== NOT_JSON;
  }
}
