// AssemblyScript. Writes the tape that `layout.ts` describes, and remembers the latest short strings.
import * as layout from './layout';

export const MAX_TEXT_BYTES: u32 = 48;
const ENTRY_BYTES: u32 = 12;

let tape: u32 = 0;

export function rewind(): void {
  tape = layout.TAPE_AT;
}

export function isFull(): bool {
  return tape === layout.TAPE_END;
}

export function put(head: u32, second: u32, third: u32): void {
  // On a full tape the last entry is overwritten, and the scan goes on to its verdict.
  store<u32>(tape, head);
  store<u32>(tape, second, 4);
  store<u32>(tape, third, 8);
  tape = min<u32>(tape + ENTRY_BYTES, layout.TAPE_END);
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

export function putText(head: u32, start: u32, length: u32): void {
  // Each word takes in a quote, so that little of what lies around a very short string is hashed with it.
  const hash = (load<u32>(start - 1) * 0x9e3779b1 + load<u32>(start + length - 3) + length) * 0x85ebca6b;
  const place = (hash >> 16) % layout.TEXT_PLACES;
  const at = layout.PLACES_AT + place * layout.PLACE_BYTES;
  if (load<u32>(at) === length && isSame(at + 4, start, length)) {
    put(head + layout.KNOWN_TEXT, place, 0);
    return;
  }
  store<u32>(at, length);
  for (let i: u32 = 0; i < MAX_TEXT_BYTES; i += 16) v128.store(at + 4 + i, v128.load(start + i));
  put(head + layout.NEW_TEXT, place | (length << 16), start);
}

/** For a tape that the caller will not read, and so never learns the new strings of. */
export function forgetTexts(): void {
  if (isFull()) memory.fill(layout.PLACES_AT, 0, layout.TAPE_AT - layout.PLACES_AT);
  for (let at: u32 = layout.TAPE_AT; at < tape; at += ENTRY_BYTES) {
    const isNew = load<u32>(at) % layout.KINDS === layout.NEW_TEXT;
    if (isNew) store<u32>(layout.PLACES_AT + u32(load<u16>(at, 4)) * layout.PLACE_BYTES, 0);
  }
}
