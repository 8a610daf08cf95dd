// Command lines for a person to paste. They mean the same in every POSIX shell and in fish.
// The session's page loads this in the browser, so it uses none of Node's API.

const BARE = /^[\w./:-][\w./:=@+-]*$/;
/** A terminal would act on these, or hide them. */
export const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/u;

function asOctal(character: string): string {
  return [...new TextEncoder().encode(character)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
}

/** One word on one line. A word cannot hold a NUL, and loses any newlines at its end. */
function shellWord(word: string): string {
  if (BARE.test(word)) return word;
  // Not every shell has $'...'.
  if (UNPRINTABLE.test(word)) return `"$(printf '${word.replace(/[^\w./ ]/gu, asOctal)}')"`;
  // Fish reads a backslash inside single quotes as an escape, so it goes outside them.
  return `'${word.replace(/['\\]/g, (special) => `'\\${special}'`)}'`;
}

export function shellLine(words: readonly string[]): string {
  return words.map(shellWord).join(' ');
}
