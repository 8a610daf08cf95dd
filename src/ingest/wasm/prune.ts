// AssemblyScript, compiled to WebAssembly by the build. It checks one JSON text as strictly as JSON.parse does, and
// copies out only the wanted members. The caller lays out memory, and puts 64 zero bytes after the text.
//
// A shape is DROP, KEEP, or the address of a list: for each key, its length, the shape of its value and its bytes,
// padded to a multiple of four. A length of zero ends the list. An array's items all have the array's shape.

const DROP: u32 = 0;
const KEEP: u32 = 1;
const INVALID: i32 = -1;
const TOO_DEEP: i32 = -2;
const TOO_MANY: i32 = -3;
/** No text lies at address zero, so as a position it means that reading has failed. */
const FAILED: u32 = 0;

const QUOTE: u8 = 0x22;
const COMMA: u8 = 0x2c;
const MINUS: u8 = 0x2d;
const ZERO: u8 = 0x30;
const COLON: u8 = 0x3a;
const OPEN_BRACKET: u8 = 0x5b;
const BACKSLASH: u8 = 0x5c;
const CLOSE_BRACKET: u8 = 0x5d;
const OPEN_BRACE: u8 = 0x7b;
const CLOSE_BRACE: u8 = 0x7d;
const EVEN_BITS: u64 = (u64(0x55555555) << 32) | 0x55555555;

let out: u32 = 0;
let fault: i32 = 0;
let valuesLeft: i32 = 0;

function skipSpace(from: u32): u32 {
  let at = from;
  for (let byte = load<u8>(at); byte <= 0x20; byte = load<u8>(++at)) {
    if (byte !== 0x20 && byte !== 0x09 && byte !== 0x0a && byte !== 0x0d) break;
  }
  return at;
}

function put(byte: u8): void {
  store<u8>(out++, byte);
}

/** May write up to 15 bytes too many, which the next write replaces. */
function copy(from: u32, to: u32): void {
  for (let i: u32 = 0; from + i < to; i += 16) v128.store(out + i, v128.load(from + i));
  out += to - from;
}

function isDigit(at: u32): bool {
  return u32(load<u8>(at)) - ZERO < 10;
}

/** `at` is the byte after a backslash. */
function isEscape(at: u32): bool {
  const byte = load<u8>(at);
  // The quote, the backslash, n and t have been passed already. These are / b f r, and then u.
  if (byte === 0x2f || byte === 0x62 || byte === 0x66 || byte === 0x72) return true;
  if (byte !== 0x75) return false;
  for (let digit = at + 1; digit < at + 5; digit++) {
    if (!isDigit(digit) && u32(load<u8>(digit) | 0x20) - 0x61 >= 6) return false;
  }
  return true;
}

function matches(bytes: v128, byte: u8): v128 {
  return i8x16.eq(bytes, i8x16.splat(byte));
}

function controls(bytes: v128): v128 {
  return i8x16.lt_u(bytes, i8x16.splat(0x20));
}

/** Takes 64 bytes at a time as bit masks, since code in a string has an escape every few bytes. */
function afterEscapedString(from: u32): u32 {
  let isFirstEscaped: u64 = 0;
  let at = from - 64;
  let stops: u64 = 0;
  while (stops === 0) {
    at += 64;
    let backslashes: u64 = 0;
    let quotes: u64 = 0;
    let broken: u64 = 0;
    let usual: u64 = 0;
    for (let i: u32 = 0; i < 64; i += 16) {
      const bytes = v128.load(at + i);
      backslashes |= u64(i8x16.bitmask(matches(bytes, BACKSLASH))) << i;
      quotes |= u64(i8x16.bitmask(matches(bytes, QUOTE))) << i;
      broken |= u64(i8x16.bitmask(controls(bytes))) << i;
      usual |= u64(i8x16.bitmask(v128.or(matches(bytes, 0x6e), matches(bytes, 0x74)))) << i;
    }
    // In a run of backslashes every second byte is escaped. Adding a run's first bit to it carries to its end,
    // which tells the runs that start on an odd byte from the others. The method is Langdale and Lemire's (simdjson).
    const runs = backslashes & ~isFirstEscaped;
    const followers = (runs << 1) | isFirstEscaped;
    const carried = (runs & ~EVEN_BITS & ~followers) + runs;
    const escaped = (EVEN_BITS ^ (carried << 1)) & followers;
    isFirstEscaped = u64(carried < runs);

    stops = (quotes & ~escaped) | broken;
    const inside = (stops - 1) & ~stops;
    for (let rare = escaped & inside & ~(quotes | backslashes | usual); rare !== 0; rare &= rare - 1) {
      if (!isEscape(at + u32(ctz(rare)))) return FAILED;
    }
  }
  at += u32(ctz(stops));
  return load<u8>(at) === QUOTE ? at + 1 : FAILED;
}

/** The first quote, backslash or control character. */
function nextSpecial(from: u32): u32 {
  let at = from - 16;
  let found = 0;
  while (found === 0) {
    at += 16;
    const bytes = v128.load(at);
    found = i8x16.bitmask(v128.or(v128.or(matches(bytes, QUOTE), matches(bytes, BACKSLASH)), controls(bytes)));
  }
  return at + ctz(found);
}

function afterString(special: u32): u32 {
  const byte = load<u8>(special);
  if (byte === QUOTE) return special + 1;
  return byte === BACKSLASH ? afterEscapedString(special) : FAILED;
}

function afterDigits(from: u32): u32 {
  let at = from;
  while (isDigit(at)) at++;
  return at > from ? at : FAILED;
}

function afterNumber(from: u32): u32 {
  let at = from + u32(load<u8>(from) === MINUS);
  at = load<u8>(at) === ZERO ? at + 1 : afterDigits(at);
  if (at !== FAILED && load<u8>(at) === 0x2e) at = afterDigits(at + 1);
  if (at === FAILED || (load<u8>(at) | 0x20) !== 0x65) return at;
  const sign = load<u8>(at + 1);
  return afterDigits(at + 1 + u32(sign === MINUS || sign === 0x2b));
}

function afterScalar(at: u32): u32 {
  if (load<u8>(at) === QUOTE) return afterString(nextSpecial(at + 1));
  // "true", "null" and "fals" as little-endian words.
  const word = load<u32>(at);
  if (word === 0x65757274 || word === 0x6c6c756e) return at + 4;
  if (word === 0x736c6166) return load<u8>(at + 4) === 0x65 ? at + 5 : FAILED;
  return afterNumber(at);
}

function shapeOfKey(shape: u32, key: u32, length: u32): u32 {
  for (let entry = shape, size = load<u32>(entry); size !== 0; size = load<u32>(entry)) {
    if (size === length) {
      let same: u32 = 0;
      while (same < length && load<u8>(entry + 8 + same) === load<u8>(key + same)) same++;
      if (same === length) return load<u32>(entry + 4);
    }
    entry += 8 + ((size + 3) & ~3);
  }
  return DROP;
}

/** Reads an object or an array. Its brackets and commas are written here, so that dropped members leave no trace. */
function afterContainer(from: u32, shape: u32, depthLeft: i32): u32 {
  if (depthLeft === 0) {
    fault = TOO_DEEP;
    return FAILED;
  }
  const isObject = load<u8>(from) === OPEN_BRACE;
  const closer = isObject ? CLOSE_BRACE : CLOSE_BRACKET;
  if (shape !== DROP) put(load<u8>(from));
  let hasWritten = false;
  let at = skipSpace(from + 1);
  for (let hasMore = load<u8>(at) !== closer; hasMore; ) {
    const start = at;
    let inner = shape;
    if (isObject) {
      if (load<u8>(at) !== QUOTE) return FAILED;
      const special = nextSpecial(at + 1);
      at = afterString(special);
      if (at === FAILED) return FAILED;
      // A key with an escape in it may spell any name, so the parser gets to see it.
      if (shape > KEEP) inner = at === special + 1 ? shapeOfKey(shape, start + 1, special - start - 1) : KEEP;
      at = skipSpace(at);
      if (load<u8>(at) !== COLON) return FAILED;
      at = skipSpace(at + 1);
    }
    if (inner !== DROP) {
      if (hasWritten) put(COMMA);
      hasWritten = true;
      copy(start, at);
    }
    at = afterValue(at, inner, depthLeft - 1);
    if (at === FAILED) return FAILED;
    at = skipSpace(at);
    hasMore = load<u8>(at) === COMMA;
    if (hasMore) at = skipSpace(at + 1);
  }
  if (shape !== DROP) put(closer);
  return load<u8>(at) === closer ? at + 1 : FAILED;
}

function afterValue(at: u32, shape: u32, depthLeft: i32): u32 {
  if (shape !== DROP && --valuesLeft < 0) {
    fault = TOO_MANY;
    return FAILED;
  }
  const byte = load<u8>(at);
  if (byte === OPEN_BRACE || byte === OPEN_BRACKET) return afterContainer(at, shape, depthLeft);
  const end = afterScalar(at);
  if (shape !== DROP && end !== FAILED) copy(at, end);
  return end;
}

/** Returns the length of what it wrote at `to`, which is never more than `length`, or a negative fault. */
export function prune(from: u32, length: u32, to: u32, shape: u32, maxDepth: i32, maxValues: i32): i32 {
  out = to;
  fault = INVALID;
  valuesLeft = maxValues;
  const end = afterValue(skipSpace(from), shape, maxDepth);
  return end !== FAILED && skipSpace(end) === from + length ? i32(out - to) : fault;
}
