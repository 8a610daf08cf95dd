// AssemblyScript, compiled to WebAssembly by the build. It checks JSON as strictly as JSON.parse does.
// The text ends in a zero byte, and 64 bytes after that may be read.

/** No text lies at address zero, so as a position it means that reading has failed. */
export const FAILED: u32 = 0;

export const QUOTE: u8 = 0x22;
export const COMMA: u8 = 0x2c;
export const COLON: u8 = 0x3a;
export const OPEN_BRACKET: u8 = 0x5b;
export const OPEN_BRACE: u8 = 0x7b;
/** From either kind of opening bracket to its closing one. */
export const TO_CLOSER: u8 = 2;
export const ZERO: u8 = 0x30;
export const NEWLINE: u8 = 0x0a;
export const BACKSLASH: u8 = 0x5c;
/** A backslash and `u`, as a little-endian pair. */
export const UNICODE_ESCAPE: u16 = 0x755c;
export const POINT: u8 = 0x2e;
const MINUS: u8 = 0x2d;
const SPACE: u8 = 0x20;

/** The items and members of every container checked so far. */
export let itemsSeen: u32 = 0;
export let isTooDeep = false;

/** Within one line, a newline is not white space. */
let newline: u8 = NEWLINE;

export function restart(isOneLine: bool): void {
  newline = isOneLine ? SPACE : NEWLINE;
  itemsSeen = 0;
  isTooDeep = false;
}

export function failAsTooDeep(): u32 {
  isTooDeep = true;
  return FAILED;
}

function afterSomeSpace(from: u32): u32 {
  let at = from;
  for (let byte = load<u8>(at); byte === SPACE || byte === 0x09 || byte === newline || byte === 0x0d; ) {
    byte = load<u8>(++at);
  }
  return at;
}

export function afterSpace(at: u32): u32 {
  return load<u8>(at) > SPACE ? at : afterSomeSpace(at);
}

function isDigit(at: u32): bool {
  return u32(load<u8>(at)) - ZERO < 10;
}

/** `at` is the byte after a backslash. */
function isEscape(at: u32): bool {
  const byte = load<u8>(at);
  if (byte === BACKSLASH || byte === QUOTE || byte === 0x2f) return true;
  // b f n r t, and then u.
  if (byte === 0x62 || byte === 0x66 || byte === 0x6e || byte === 0x72 || byte === 0x74) return true;
  if (byte !== 0x75) return false;
  for (let digit = at + 1; digit < at + 5; digit++) {
    if (!isDigit(digit) && u32(load<u8>(digit) | 0x20) - 0x61 >= 6) return false;
  }
  return true;
}

function matches(bytes: v128, byte: u8): v128 {
  return i8x16.eq(bytes, i8x16.splat(byte));
}

function bitsOf(first: v128, second: v128, third: v128, fourth: v128): u64 {
  const low = i8x16.bitmask(first) | (i8x16.bitmask(second) << 16);
  const high = i8x16.bitmask(third) | (i8x16.bitmask(fourth) << 16);
  return u64(u32(low)) | (u64(u32(high)) << 32);
}

function backslashes(bytes: v128): v128 {
  return matches(bytes, BACKSLASH);
}

/** Flipping the second bit turns a quote into a space, and keeps the control characters below it. */
function quotesAndControls(bytes: v128): v128 {
  return i8x16.le_u(v128.xor(bytes, i8x16.splat(2)), i8x16.splat(SPACE));
}

/**
 * The bytes that make a whole escape after a backslash, but for the rare `b` and `r`. The table has each at the place of
 * its low four bits. The other places hold a byte that cannot lead there, which is why the first is not zero.
 */
function usualEscapes(bytes: v128): v128 {
  const table = i8x16(1, 0, 0x22, 0, 0x74, 0, 0x66, 0, 0, 0, 0, 0, 0x5c, 0, 0x6e, 0x2f);
  return i8x16.eq(i8x16.swizzle(table, v128.and(bytes, i8x16.splat(15))), bytes);
}

const EVERY_OTHER_BIT: u64 = (u64(0xaaaaaaaa) << 32) | 0xaaaaaaaa;

/**
 * `from` is inside a string, and not inside an escape. Code in a string has an escape every few bytes, so it is read 64
 * bytes at a time, as a bit for each. The way to tell which bytes are escaped is the one that simdjson describes.
 */
export function afterRestOfString(from: u32): u32 {
  let at = from;
  // 1 if the block before ended in the backslash of an escape.
  let carry: u64 = 0;
  while (true) {
    const a = v128.load(at);
    const b = v128.load(at, 16);
    const c = v128.load(at, 32);
    const d = v128.load(at, 48);
    const slashes = bitsOf(backslashes(a), backslashes(b), backslashes(c), backslashes(d));
    // In a run of backslashes, the first, third and so on begin an escape. The subtraction carries along each run, and
    // so marks those and, after an odd run, the next byte: in `\\\n` it marks the first and third backslash and the `n`.
    const runs = slashes & ~carry;
    const marked = (((runs << 1) | EVERY_OTHER_BIT) - runs) ^ EVERY_OTHER_BIT;
    // That leaves the second backslash and the `n`.
    const escaped = marked ^ (slashes | carry);
    carry = (marked & slashes) >> 63;

    const ends = bitsOf(quotesAndControls(a), quotesAndControls(b), quotesAndControls(c), quotesAndControls(d));
    const usual = bitsOf(usualEscapes(a), usualEscapes(b), usualEscapes(c), usualEscapes(d));
    for (let stops = (ends & ~escaped) | (escaped & ~usual); stops !== 0; stops &= stops - 1) {
      const place = ctz(stops);
      const stop = at + u32(place);
      if (((escaped >> place) & 1) === 0) return load<u8>(stop) === QUOTE ? stop + 1 : FAILED;
      if (!isEscape(stop)) return FAILED;
    }
    at += 64;
  }
}

/** The first byte that is a quote, a backslash or not printable ASCII. */
export function afterPlainText(from: u32): u32 {
  let at = from - 16;
  let found = 0;
  do {
    at += 16;
    const bytes = v128.load(at);
    // As signed numbers, the bytes above ASCII are below a space too.
    const odd = i8x16.lt_s(bytes, i8x16.splat(SPACE));
    found = i8x16.bitmask(v128.or(v128.or(matches(bytes, QUOTE), matches(bytes, BACKSLASH)), odd));
  } while (found === 0);
  return at + ctz(found);
}

function afterString(quote: u32): u32 {
  const at = afterPlainText(quote + 1);
  return load<u8>(at) === QUOTE ? at + 1 : afterRestOfString(at);
}

function afterDigits(from: u32): u32 {
  let at = from;
  while (isDigit(at)) at++;
  return at > from ? at : FAILED;
}

function afterNumber(from: u32): u32 {
  let at = from + u32(load<u8>(from) === MINUS);
  at = load<u8>(at) === ZERO ? at + 1 : afterDigits(at);
  if (at !== FAILED && load<u8>(at) === POINT) at = afterDigits(at + 1);
  if (at === FAILED || (load<u8>(at) | 0x20) !== 0x65) return at;
  const sign = load<u8>(at + 1);
  return afterDigits(at + 1 + u32(sign === MINUS || sign === 0x2b));
}

function afterContainer(from: u32, depthLeft: i32): u32 {
  if (depthLeft === 0) return failAsTooDeep();
  const opener = load<u8>(from);
  let at = afterSpace(from + 1);
  for (let hasMore = load<u8>(at) !== opener + TO_CLOSER; hasMore; ) {
    if (opener === OPEN_BRACE) {
      at = load<u8>(at) === QUOTE ? afterString(at) : FAILED;
      if (at === FAILED) return FAILED;
      at = afterSpace(at);
      if (load<u8>(at) !== COLON) return FAILED;
      at = afterSpace(at + 1);
    }
    itemsSeen++;
    at = afterValue(at, depthLeft - 1);
    if (at === FAILED) return FAILED;
    at = afterSpace(at);
    hasMore = load<u8>(at) === COMMA;
    if (hasMore) at = afterSpace(at + 1);
  }
  return load<u8>(at) === opener + TO_CLOSER ? at + 1 : FAILED;
}

function afterNonString(at: u32, depthLeft: i32): u32 {
  const byte = load<u8>(at);
  if (byte === OPEN_BRACE || byte === OPEN_BRACKET) return afterContainer(at, depthLeft);
  // "true", "null" and "fals" as little-endian words.
  const word = load<u32>(at);
  if (word === 0x65757274 || word === 0x6c6c756e) return at + 4;
  if (word === 0x736c6166) return load<u8>(at + 4) === 0x65 ? at + 5 : FAILED;
  return afterNumber(at);
}

export function afterValue(at: u32, depthLeft: i32): u32 {
  return load<u8>(at) === QUOTE ? afterString(at) : afterNonString(at, depthLeft);
}
