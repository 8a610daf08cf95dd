// AssemblyScript. Checks one JSON text, and lists the wanted values on the tape that `layout.ts` describes.
import { keepEnds } from './abridge';
import { hashOfJson } from './hash';
import * as layout from './layout';
import {
  afterPlainText,
  afterRestOfString,
  afterSpace,
  afterValue,
  COLON,
  COMMA,
  FAILED,
  failAsTooDeep,
  isTooDeep,
  itemsSeen,
  NEWLINE,
  OPEN_BRACE,
  OPEN_BRACKET,
  POINT,
  QUOTE,
  restart,
  TO_CLOSER,
  UNICODE_ESCAPE,
  ZERO,
} from './syntax';
import {
  clearStringCache,
  isFull,
  isSame,
  MAX_CACHED_BYTES,
  put,
  putJsonWithout,
  putString,
  putWord,
  rollBack,
  tapeEnd,
  writeFrom,
} from './tape';
import { putText } from './text';
import { putTime, TIME_BYTES } from './time';

/** A double holds them, and their power of ten, exactly. One division then rounds as JSON.parse does. */
const MAX_EXACT_DIGITS: u32 = 15;

let maxDepth: i32 = 0;
let maxValues: u32 = 0;
let byteAfterInput: u8 = 0;
let isOneLine = false;
let inputEnd: u32 = 0;
let textEnd: u32 = 0;
let openArrays: u32 = 0;
let isUnused = false;
let valuesKept: u32 = 0;
let isWantedWhole = false;

function entryOf(shape: u32, key: u32, length: u32): u32 {
  let entry = length > u32(layout.MAX_KEY_BYTES) ? 0 : load<u32>(shape + 4 * length);
  while (entry !== 0 && !isSame(entry + layout.ENTRY_KEY, key, length)) entry = load<u32>(entry + layout.ENTRY_NEXT);
  return entry;
}

function keepString(quote: u32, shape: u32, head: u32): u32 {
  const plainEnd = afterPlainText(quote + 1);
  const length = plainEnd - quote - 1;
  if (load<u8>(plainEnd) === QUOTE && length > 0 && length <= MAX_CACHED_BYTES) {
    const isTime = shape === layout.WHOLE_TIME && length === TIME_BYTES && putTime(head, quote + 1);
    if (!isTime) putString(head, quote + 1, length);
    return plainEnd + 1;
  }
  const end = afterRestOfString(plainEnd);
  if (end !== FAILED) putText(head, quote, end, end - 1, end - 1);
  return end;
}

/** Returns false, having written nothing, unless the value is a few digits with at most a decimal point. */
function putNumber(head: u32, start: u32, end: u32): bool {
  if (end - start > MAX_EXACT_DIGITS) return false;
  let digits: u64 = 0;
  let decimals: u32 = 0;
  for (let at = start; at < end; at++) {
    const digit = u32(load<u8>(at)) - ZERO;
    if (load<u8>(at) === POINT) decimals = end - at - 1;
    else if (digit < 10) digits = digits * 10 + digit;
    else return false;
  }
  if (decimals === 0 && digits <= u64(i32.MAX_VALUE)) {
    put(head + layout.INTEGER, u32(digits));
  } else {
    put(head + layout.DECIMAL, decimals);
    putWord(u32(digits >> 32));
    putWord(u32(digits));
  }
  return true;
}

function keepWhole(start: u32, head: u32, depthLeft: i32): u32 {
  const itemsBefore = itemsSeen;
  const end = afterValue(start, depthLeft);
  if (end === FAILED) return FAILED;
  valuesKept += itemsSeen - itemsBefore;
  const first = load<u8>(start);
  // f, n and t
  if (first === 0x66 || first === 0x6e || first === 0x74) {
    put(head + layout.LITERAL, u32(first > 0x66) + u32(first > 0x6e));
  } else if (!putNumber(head, start, end)) {
    putJsonWithout(head, start, end, end, end);
  }
  return end;
}

/** Notes whether the value shows that the record is of no use, or is wanted whole. */
function applyRule(entry: u32, quote: u32): void {
  if (openArrays > 0 || load<u8>(quote) !== QUOTE) return;
  const plainEnd = afterPlainText(quote + 1);
  const isPlain = load<u8>(plainEnd) === QUOTE;
  const isAmong = isPlain && entryOf(load<u32>(entry + layout.ENTRY_TEXTS), quote + 1, plainEnd - quote - 1) !== 0;
  const rule = load<i32>(entry + layout.ENTRY_RULE);
  if (rule === layout.WHOLE_UNLESS_AMONG) isWantedWhole = isWantedWhole || !isAmong;
  else if (isPlain && isAmong === (rule === layout.UNUSED_IF_AMONG)) isUnused = true;
}

/** For an entry that names a start. */
function keepByStart(entry: u32, keyBytes: u32, at: u32, head: u32, depthLeft: i32): u32 {
  const start = entry + layout.ENTRY_KEY + keyBytes;
  const length = load<u32>(entry + layout.ENTRY_START_BYTES);
  const isString = load<u8>(at) === QUOTE;
  let same: u32 = 0;
  while (isString && same < length && load<u8>(at + 1 + same) === load<u8>(start + same)) same++;
  if (load<i32>(entry + layout.ENTRY_RULE) === layout.KEPT_IF_STARTING) {
    // An escape could spell the rest of the start.
    const mayStart = same === length || (isString && load<u16>(at + 1 + same) === UNICODE_ESCAPE);
    return mayStart ? keepString(at, layout.WHOLE, head) : afterValue(at, depthLeft);
  }
  if (same < length) return keepValue(at, layout.WHOLE, head, depthLeft);
  const end = afterValue(at, depthLeft);
  if (end !== FAILED) put(head + layout.INTEGER, hashOfJson(at, end));
  return end;
}

function keepMember(quote: u32, shape: u32, depthLeft: i32): u32 {
  if (load<u8>(quote) !== QUOTE) return FAILED;
  let at = afterPlainText(quote + 1);
  const keyBytes = at - quote - 1;
  let entry: u32 = 0;
  if (load<u8>(at) === QUOTE) {
    entry = entryOf(shape, quote + 1, keyBytes);
    at++;
  } else {
    // No listed key has a byte above ASCII.
    if (load<i8>(at) > 0) isWantedWhole = true;
    at = afterRestOfString(at);
    if (at === FAILED) return FAILED;
  }
  at = afterSpace(at);
  if (load<u8>(at) !== COLON) return FAILED;
  at = afterSpace(at + 1);
  if (entry !== 0 && load<u32>(entry + layout.ENTRY_TEXTS) !== 0) applyRule(entry, at);
  if (entry === 0 || isUnused) return afterValue(at, depthLeft);
  const head = load<u32>(entry + layout.ENTRY_NUMBER) << layout.KIND_BITS;
  if (load<u32>(entry + layout.ENTRY_START_BYTES) !== 0) return keepByStart(entry, keyBytes, at, head, depthLeft);
  const endCharacters = load<i32>(entry + layout.ENTRY_END_CHARACTERS);
  if (endCharacters !== 0 && load<u8>(at) === QUOTE) return keepEnds(at, head, endCharacters);
  return keepValue(at, load<u32>(entry + layout.ENTRY_SHAPE), head, depthLeft);
}

function keepPart(from: u32, shape: u32, head: u32, depthLeft: i32): u32 {
  if (depthLeft === 0) return failAsTooDeep();
  const opener = load<u8>(from);
  put(head + (opener === OPEN_BRACE ? layout.OBJECT : layout.ARRAY), 0);
  openArrays += u32(opener === OPEN_BRACKET);
  const hashHead = opener === OPEN_BRACE ? load<u32>(shape + layout.LIST_HASH_HEAD) : 0;
  let hash: u32 = 0;
  let at = afterSpace(from + 1);
  for (let hasMore = load<u8>(at) !== opener + TO_CLOSER; hasMore; ) {
    const start = at;
    at = opener === OPEN_BRACE ? keepMember(at, shape, depthLeft - 1) : keepValue(at, shape, 0, depthLeft - 1);
    if (at === FAILED) return FAILED;
    if (hashHead !== 0) hash += hashOfJson(start, at);
    at = afterSpace(at);
    hasMore = load<u8>(at) === COMMA;
    if (hasMore) at = afterSpace(at + 1);
  }
  openArrays -= u32(opener === OPEN_BRACKET);
  if (hashHead !== 0) put(hashHead, hash);
  put(layout.END, 0);
  return load<u8>(at) === opener + TO_CLOSER ? at + 1 : FAILED;
}

function keepValue(at: u32, shape: u32, head: u32, depthLeft: i32): u32 {
  valuesKept++;
  const first = load<u8>(at);
  if (first === QUOTE) return keepString(at, shape, head);
  const isContainer = first === OPEN_BRACE || first === OPEN_BRACKET;
  return isContainer && shape > u32(layout.WHOLE_TIME)
    ? keepPart(at, shape, head, depthLeft)
    : keepWhole(at, head, depthLeft);
}

function verdictOn(start: u32, shape: u32): i32 {
  restart(isOneLine);
  valuesKept = 0;
  openArrays = 0;
  isWantedWhole = false;
  isUnused = false;
  const end = keepValue(afterSpace(start), shape, 0, maxDepth);
  if (end === FAILED) return isTooDeep ? layout.TOO_DEEP : layout.INVALID;
  textEnd = afterSpace(end);
  if (isOneLine ? load<u8>(textEnd) !== NEWLINE : textEnd !== inputEnd) return layout.INVALID;
  if (isUnused) return layout.UNUSED;
  if (valuesKept > maxValues) return layout.TOO_MANY;
  return isWantedWhole || isFull() ? layout.NOT_ON_TAPE : layout.ON_TAPE;
}

/** Puts a zero after the input, until `finish`. */
function begin(end: u32, byLines: bool): void {
  isOneLine = byLines;
  inputEnd = end;
  byteAfterInput = load<u8>(end);
  store<u8>(end, 0);
}

function finish(bytes: u32, lines: u32): void {
  store<u8>(inputEnd, byteAfterInput);
  store<u32>(layout.RESULTS_AT, bytes);
  store<u32>(layout.RESULTS_AT, lines, 4);
  store<u32>(layout.RESULTS_AT, tapeEnd, 8);
}

export function setLimits(depth: i32, values: u32): void {
  maxDepth = depth;
  maxValues = values;
}

export function scanText(start: u32, end: u32, shape: u32): i32 {
  begin(end, false);
  clearStringCache();
  writeFrom(layout.TEXT_TAPE_AT, layout.LINES_TAPE_AT);
  const verdict = verdictOn(start, shape);
  // The tape of lines may be half written, and must not refer to strings that only this tape holds.
  clearStringCache();
  finish(0, 0);
  return verdict;
}

/** Adds lines to the tape of lines, which ends at `tapeAt`. The first is given this offset and number. */
export function scanLines(start: u32, end: u32, shape: u32, tapeAt: u32, offset: u32, firstLine: u32): void {
  begin(end, true);
  if (tapeAt === layout.LINES_TAPE_AT) clearStringCache();
  writeFrom(tapeAt, layout.INPUT_AT);
  let at = start;
  let line = firstLine;
  while (load<u8>(at) === OPEN_BRACE) {
    const lineAt = tapeEnd;
    writeFrom(lineAt, layout.INPUT_AT);
    put(offset + at - start, line);
    const verdict = verdictOn(at, shape);
    if (verdict !== layout.ON_TAPE) rollBack(lineAt);
    if (verdict !== layout.ON_TAPE && verdict !== layout.UNUSED) break;
    at = textEnd + 1;
    line++;
  }
  finish(at - start, line - firstLine);
}
