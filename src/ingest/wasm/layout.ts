// What the scanner and the code that calls it agree on. This file is both TypeScript and AssemblyScript.

/**
 * A shape says what to keep of a value: all of it, or the members listed at an address. An array's items all have the
 * array's shape. A list holds, for each length of key, the address of its first entry.
 */
export const WHOLE = 1;
export const MAX_KEY_BYTES = 63;
/** An entry is these words, then the key. */
export const ENTRY_NEXT = 0;
export const ENTRY_NUMBER = 4;
export const ENTRY_SHAPE = 8;
/** Zero, or the address of a list of texts. The line is unused if being among them equals the next word. */
export const ENTRY_TEXTS = 12;
export const ENTRY_IS_AMONG = 16;
export const ENTRY_KEY = 20;

/** The tape has three words for each kept value. The first is its kind, plus the number of its key times `KINDS`. */
export const KINDS = 8;
/** The members or items follow, and then `END`. */
export const OBJECT = 0;
export const ARRAY = 1;
export const END = 2;
/** The second word is the value. */
export const INTEGER = 3;
/** The second word is 0 for false, 1 for null and 2 for true. */
export const LITERAL = 4;
/** The second and third words say where its JSON starts and ends. */
export const OTHER = 5;
/** Short plain strings mostly repeat, so the latest are remembered. The second word is the place of this one. */
export const KNOWN_TEXT = 6;
/** Takes over a place. The second word is that place plus its length times 2 ** 16, and the third is where it starts. */
export const NEW_TEXT = 7;

export const TEXT_PLACES = 1024;
/** A length and then the bytes. */
export const PLACE_BYTES = 64;

/** After a scan of one line, this word says where the next starts. */
export const NEXT_LINE_AT = 512;
export const SHAPES_AT = 1024;
export const PLACES_AT = 65_536;
export const TAPE_AT = PLACES_AT + TEXT_PLACES * PLACE_BYTES;
export const TAPE_END = TAPE_AT + 262_144;
export const INPUT_AT = TAPE_END + 64;

/** What a scan comes to. */
export const ON_TAPE = 0;
export const INVALID = 1;
export const TOO_DEEP = 2;
export const TOO_MANY = 3;
/** The tape is full, or a key has an escape in it and so may spell any name. */
export const NOT_ON_TAPE = 4;
export const UNUSED = 5;
