// AssemblyScript. Writes the tape that `layout.ts` describes, and caches the latest short strings on it.
import * as layout from './layout';

export const MAX_CACHED_BYTES: u32 = 48;
/** More than any one write takes, apart from one that asks `hasRoomFor`. */
const SPARE_BYTES: u32 = 128;
const LENGTH_BITS: u32 = 6;

export let tapeEnd: u32 = 0;
let limit: u32 = 0;
/** Part of each slot's tag, so that changing it empties the cache without a write to every slot. */
let generation: u32 = 0;
let hasNewString = false;

export function clearStringCache(): void {
  generation += 1 << LENGTH_BITS;
  if (generation === 0) memory.fill(layout.SLOTS_AT, 0, layout.STRING_SLOTS * layout.SLOT_BYTES);
}

export function writeFrom(start: u32, end: u32): void {
  tapeEnd = start;
  limit = end - SPARE_BYTES;
  hasNewString = false;
}

/** Undoes all writes since `writeFrom`. The reader will never see the strings that they cached, so the cache is cleared. */
export function rollBack(start: u32): void {
  tapeEnd = start;
  if (hasNewString) clearStringCache();
}

export function hasRoomFor(bytes: u32): bool {
  return bytes <= limit - tapeEnd;
}

export function isFull(): bool {
  return tapeEnd === limit;
}

/** On a full tape the last entry is overwritten, and the scan goes on to its verdict. */
export function advance(bytes: u32): void {
  tapeEnd = min(tapeEnd + ((bytes + 3) & ~3), limit);
}

export function put(head: u32, detail: u32): void {
  store<u32>(tapeEnd, head);
  store<u32>(tapeEnd, detail, 4);
  advance(8);
}

export function putWord(word: u32): void {
  store<u32>(tapeEnd, word);
  advance(4);
}

/** Keeps the JSON from `start` to `end` without the part from `cutStart` to `cutEnd`. */
export function putJsonWithout(head: u32, start: u32, end: u32, cutStart: u32, cutEnd: u32): void {
  const length = end - start - (cutEnd - cutStart);
  put(head + layout.OTHER, length);
  if (hasRoomFor(length)) {
    memory.copy(tapeEnd, start, cutStart - start);
    memory.copy(tapeEnd + cutStart - start, cutEnd, end - cutEnd);
  }
  advance(length);
}

export function isSame(first: u32, second: u32, length: u32): bool {
  let same: u32 = 0;
  let run: u32 = 0;
  do {
    run = ctz(~i8x16.bitmask(i8x16.eq(v128.load(first + same), v128.load(second + same))));
    same += run;
  } while (run === 16 && same < length);
  return same >= length;
}

function copyString(to: u32, from: u32): void {
  v128.store(to, v128.load(from));
  v128.store(to + 16, v128.load(from + 16));
  v128.store(to + 32, v128.load(from + 32));
}

export function putString(head: u32, start: u32, length: u32): void {
  // Each word takes in a quote, so that little of what lies around a very short string is hashed with it.
  const hash = (load<u32>(start - 1) * 0x9e3779b1 + load<u32>(start + length - 3) + length) * 0x85ebca6b;
  const slot = (hash >> 16) % layout.STRING_SLOTS;
  const at = layout.SLOTS_AT + slot * layout.SLOT_BYTES;
  if (load<u32>(at) === generation + length && isSame(at + 4, start, length)) {
    put(head + layout.CACHED_STRING, slot);
    return;
  }
  hasNewString = true;
  store<u32>(at, generation + length);
  copyString(at + 4, start);
  put(head + layout.NEW_STRING, slot | (length << 16));
  copyString(tapeEnd, start);
  advance(length);
}
