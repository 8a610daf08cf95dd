// AssemblyScript. Turns a string that has been checked into its characters, which is several times as fast as
// decoding its UTF-8 and parsing that.
import * as layout from './layout';
import { afterPlainText, BACKSLASH, FAILED } from './syntax';
import { advance, hasRoomFor, put, putJsonWithout, tapeEnd } from './tape';

const LETTER_U: u8 = 0x75;

function unescaped(letter: u32): u32 {
  // n, t, r, b and f. The others stand for themselves.
  if (letter === 0x6e) return 0x0a;
  return letter === 0x74 ? 0x09 : letter === 0x72 ? 0x0d : letter === 0x62 ? 0x08 : letter === 0x66 ? 0x0c : letter;
}

function fromHex(start: u32): u32 {
  let unit: u32 = 0;
  for (let at = start; at < start + 4; at++) unit = 16 * unit + (load<u8>(at) & 15) + 9 * (load<u8>(at) >> 6);
  return unit;
}

/** The code point of the `bytes` bytes at `at`, or 0 if they are not valid UTF-8. */
function fromUtf8(at: u32, bytes: u32): u32 {
  let point = u32(load<u8>(at)) & (0x7f >> bytes);
  for (let next = at + 1; next < at + bytes; next++) {
    if ((load<u8>(next) & 0xc0) !== 0x80) return 0;
    point = (point << 6) | (load<u8>(next) & 0x3f);
  }
  const shortest: u32 = point < 0x80 ? 0 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
  return shortest === bytes && point <= 0x10ffff && point >> 11 !== 0xd800 >> 11 ? point : 0;
}

/** Writes UTF-16 from `target` on, and up to 32 bytes of no meaning after it. Returns where it ends. */
function writeUnits(target: u32, start: u32, end: u32): u32 {
  let to = target;
  let at = start;
  while (at < end) {
    const byte = load<u8>(at);
    let point: u32 = 0;
    if (byte === BACKSLASH) {
      const isHex = load<u8>(at + 1) === LETTER_U;
      point = isHex ? fromHex(at + 2) : unescaped(load<u8>(at + 1));
      at += isHex ? 6 : 2;
    } else if (byte > 0x7f) {
      const bytes = clz(~(u32(byte) << 24));
      point = fromUtf8(at, bytes);
      if (point === 0) return FAILED;
      at += bytes;
    } else {
      const length = min(afterPlainText(at), end) - at;
      for (let done: u32 = 0; done < length; done += 16) {
        const bytes = v128.load(at + done);
        v128.store(to + 2 * done, i16x8.extend_low_i8x16_u(bytes));
        v128.store(to + 2 * done, i16x8.extend_high_i8x16_u(bytes), 16);
      }
      at += length;
      to += 2 * length;
      continue;
    }
    if (point > 0xffff) {
      store<u16>(to, 0xd7c0 + (point >> 10));
      to += 2;
      point = 0xdc00 + (point & 0x3ff);
    }
    store<u16>(to, point);
    to += 2;
  }
  return to;
}

/** Keeps the string from `quote` to `end`, without the part from `cutStart` to `cutEnd`. */
export function putText(head: u32, quote: u32, end: u32, cutStart: u32, cutEnd: u32): void {
  const start = tapeEnd + 8;
  let to = hasRoomFor(2 * (end - quote - (cutEnd - cutStart))) ? writeUnits(start, quote + 1, cutStart) : FAILED;
  if (to !== FAILED) to = writeUnits(to, cutEnd, end - 1);
  if (to === FAILED) {
    putJsonWithout(head, quote, end, cutStart, cutEnd);
  } else {
    put(head + layout.TEXT, to - start);
    advance(to - start);
  }
}
