// AssemblyScript. Checks one JSON text, and lists the wanted values on the tape that `layout.ts` describes.
import * as layout from './layout';
import {
  afterDigits,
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
  nextNewline,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  restart,
  TO_CLOSER,
  ZERO,
} from './syntax';
import { forgetTexts, isFull, isSame, MAX_TEXT_BYTES, put, putText, rewind } from './tape';

const MAX_INTEGER_DIGITS: u32 = 9;
const RETURN: u8 = 0x0d;

let isOneLine = false;
let inputEnd: u32 = 0;
let textEnd: u32 = 0;
let openArrays: u32 = 0;
let isUnused = false;
let valuesKept: u32 = 0;
let hasEscapedKey = false;

function entryOf(shape: u32, key: u32, length: u32): u32 {
  let entry = length > u32(layout.MAX_KEY_BYTES) ? 0 : load<u32>(shape + 4 * length);
  while (entry !== 0 && !isSame(entry + layout.ENTRY_KEY, key, length)) entry = load<u32>(entry + layout.ENTRY_NEXT);
  return entry;
}

function keepString(quote: u32, head: u32): u32 {
  const plainEnd = afterPlainText(quote + 1);
  const length = plainEnd - quote - 1;
  if (load<u8>(plainEnd) === QUOTE && length > 0 && length <= MAX_TEXT_BYTES) {
    putText(head, quote + 1, length);
    return plainEnd + 1;
  }
  const end = afterRestOfString(plainEnd);
  put(head + layout.OTHER, quote, end);
  return end;
}

function keepWhole(start: u32, head: u32, depthLeft: i32): u32 {
  const itemsBefore = itemsSeen;
  const end = afterValue(start, depthLeft);
  valuesKept += itemsSeen - itemsBefore;
  const first = load<u8>(start);
  // f, n and t
  if (first === 0x66 || first === 0x6e || first === 0x74) {
    put(head + layout.LITERAL, u32(first > 0x66) + u32(first > 0x6e), 0);
  } else if (end - start <= MAX_INTEGER_DIGITS && afterDigits(start) === end) {
    let value: u32 = 0;
    for (let at = start; at < end; at++) value = value * 10 + load<u8>(at) - ZERO;
    put(head + layout.INTEGER, value, 0);
  } else {
    put(head + layout.OTHER, start, end);
  }
  return end;
}

/** Whether the value shows that the record is of no use. One that was cut short is read on, and so reported. */
function showsUnused(entry: u32, quote: u32): bool {
  if (openArrays > 0 || load<u8>(quote) !== QUOTE) return false;
  const plainEnd = afterPlainText(quote + 1);
  if (load<u8>(plainEnd) !== QUOTE) return false;
  const isAmong = entryOf(load<u32>(entry + layout.ENTRY_TEXTS), quote + 1, plainEnd - quote - 1) !== 0;
  if (u32(isAmong) !== load<u32>(entry + layout.ENTRY_IS_AMONG)) return false;
  textEnd = isOneLine ? nextNewline(plainEnd, inputEnd) : inputEnd;
  if (isOneLine && textEnd === inputEnd) return false;
  isUnused = load<u8>(textEnd - 1 - u32(load<u8>(textEnd - 1) === RETURN)) === OPEN_BRACE + TO_CLOSER;
  return isUnused;
}

function keepMember(quote: u32, shape: u32, depthLeft: i32): u32 {
  if (load<u8>(quote) !== QUOTE) return FAILED;
  let at = afterPlainText(quote + 1);
  let entry: u32 = 0;
  if (load<u8>(at) === QUOTE) {
    entry = entryOf(shape, quote + 1, at++ - quote - 1);
  } else {
    // No listed key has a byte above ASCII.
    if (load<i8>(at) > 0) hasEscapedKey = true;
    at = afterRestOfString(at);
    if (at === FAILED) return FAILED;
  }
  at = afterSpace(at);
  if (load<u8>(at) !== COLON) return FAILED;
  at = afterSpace(at + 1);
  if (entry === 0) return afterValue(at, depthLeft);
  if (load<u32>(entry + layout.ENTRY_TEXTS) !== 0 && showsUnused(entry, at)) return FAILED;
  const head = load<u32>(entry + layout.ENTRY_NUMBER) * layout.KINDS;
  return keepValue(at, load<u32>(entry + layout.ENTRY_SHAPE), head, depthLeft);
}

function keepPart(from: u32, shape: u32, head: u32, depthLeft: i32): u32 {
  if (depthLeft === 0) return failAsTooDeep();
  const opener = load<u8>(from);
  put(head + (opener === OPEN_BRACE ? layout.OBJECT : layout.ARRAY), 0, 0);
  openArrays += u32(opener === OPEN_BRACKET);
  let at = afterSpace(from + 1);
  for (let hasMore = load<u8>(at) !== opener + TO_CLOSER; hasMore; ) {
    at = opener === OPEN_BRACE ? keepMember(at, shape, depthLeft - 1) : keepValue(at, shape, 0, depthLeft - 1);
    if (at === FAILED) return FAILED;
    at = afterSpace(at);
    hasMore = load<u8>(at) === COMMA;
    if (hasMore) at = afterSpace(at + 1);
  }
  openArrays -= u32(opener === OPEN_BRACKET);
  put(layout.END, 0, 0);
  return load<u8>(at) === opener + TO_CLOSER ? at + 1 : FAILED;
}

function keepValue(at: u32, shape: u32, head: u32, depthLeft: i32): u32 {
  valuesKept++;
  const first = load<u8>(at);
  if (first === QUOTE) return keepString(at, head);
  const isContainer = first === OPEN_BRACE || first === OPEN_BRACKET;
  return isContainer && shape !== layout.WHOLE ? keepPart(at, shape, head, depthLeft) : keepWhole(at, head, depthLeft);
}

function verdictOn(start: u32, shape: u32, maxDepth: i32, maxValues: u32): i32 {
  const end = keepValue(afterSpace(start), shape, 0, maxDepth);
  if (isUnused) return layout.UNUSED;
  if (end === FAILED) return isTooDeep ? layout.TOO_DEEP : layout.INVALID;
  textEnd = afterSpace(end);
  if (isOneLine ? load<u8>(textEnd) !== NEWLINE : textEnd !== inputEnd) return layout.INVALID;
  if (valuesKept > maxValues) return layout.TOO_MANY;
  return hasEscapedKey || isFull() ? layout.NOT_ON_TAPE : layout.ON_TAPE;
}

/** Scans all from `start` to `end`, or only the first line, which must end in a newline. Leaves the input as it was. */
export function scan(start: u32, end: u32, onlyFirstLine: bool, shape: u32, maxDepth: i32, maxValues: u32): i32 {
  restart(onlyFirstLine);
  rewind();
  isOneLine = onlyFirstLine;
  inputEnd = end;
  valuesKept = 0;
  openArrays = 0;
  hasEscapedKey = false;
  isUnused = false;
  const following = load<u8>(end);
  store<u8>(end, 0);
  const verdict = verdictOn(start, shape, maxDepth, maxValues);
  store<u8>(end, following);
  store<u32>(layout.NEXT_LINE_AT, textEnd + 1);
  if (verdict !== layout.ON_TAPE) forgetTexts();
  return verdict;
}
