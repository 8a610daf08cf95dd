// AssemblyScript. Keeps the ends of a string, and leaves out its middle.
import { afterRestOfString, BACKSLASH, FAILED, UNICODE_ESCAPE } from './syntax';
import { putText } from './text';

/** The bytes of a `\u` escape after its backslash. */
const ESCAPE_BYTES: u32 = 5;

/** In UTF-8, as signed numbers, only the later bytes of a character are below -64. */
function beginsCharacter(at: u32): bool {
  return load<i8>(at) >= -64;
}

/** Summed over some text, it is at most the count of its characters: a backslash cancels the rest of its escape. */
function weightOf(at: u32): i32 {
  if (load<u8>(at) !== BACKSLASH) return i32(beginsCharacter(at));
  return load<u16>(at) === UNICODE_ESCAPE ? 1 - ESCAPE_BYTES : 0;
}

/** Whether `at` is surely between two characters. */
function canCutAt(at: u32): bool {
  for (let back: u32 = 1; back <= ESCAPE_BYTES; back++) if (load<u8>(at - back) === BACKSLASH) return false;
  return beginsCharacter(at);
}

/** Checks the string at `quote`, and keeps at least this many characters of either end. Returns where it ends. */
export function keepEnds(quote: u32, head: u32, characters: i32): u32 {
  const end = afterRestOfString(quote + 1);
  if (end === FAILED) return FAILED;
  let cutStart = quote + 1;
  let cutEnd = end - 1;
  for (let kept = 0; cutStart < cutEnd && (kept < characters || !canCutAt(cutStart)); ) kept += weightOf(cutStart++);
  for (let kept = 0; cutStart < cutEnd && (kept < characters || !canCutAt(cutEnd)); ) kept += weightOf(--cutEnd);
  putText(head, quote, end, cutStart, cutEnd);
  return end;
}
