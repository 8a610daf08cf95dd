// What the scanner and the code that calls it agree on. This file is both TypeScript and AssemblyScript.

/**
 * A shape says what to keep of a value: all of it, or the members listed at an address. An array's items all have the
 * array's shape. A list holds, for each length of key, the address of its first entry.
 */
export const WHOLE = 1;
/** As `WHOLE`, but the usual spelling of a time is read as one. */
export const WHOLE_TIME = 2;
export const MAX_KEY_BYTES = 63;
/** After those addresses comes zero, or the tape's head for a hash of the whole object. Then come the entries. */
export const LIST_HASH_HEAD = 4 * (MAX_KEY_BYTES + 1);
/** An entry is these words, then the key. */
export const ENTRY_NEXT = 0;
export const ENTRY_NUMBER = 4;
export const ENTRY_SHAPE = 8;
/** Zero, or the address of a list of texts to compare the value with. */
export const ENTRY_TEXTS = 12;
/** What that comparison, or the next, decides: one of the rules below. */
export const ENTRY_RULE = 16;
/** Zero, or the length of a text that follows the key. It is compared with the start of a string. */
export const ENTRY_START_BYTES = 20;
/** Zero, or how many characters to keep of either end of a string. */
export const ENTRY_END_CHARACTERS = 24;
export const ENTRY_KEY = 28;

export const UNUSED_IF_AMONG = 0;
export const UNUSED_UNLESS_AMONG = 1;
export const WHOLE_UNLESS_AMONG = 2;
export const KEPT_IF_STARTING = 3;
export const HASHED_IF_STARTING = 4;

/**
 * A tape holds all that was kept, and refers to nothing outside itself. Each value is a head, which is its kind plus the
 * number of its key shifted by `KIND_BITS`, and a detail. A line's value comes after its offset and its number.
 */
export const KIND_BITS = 4;
/** The members or items follow, and then `END`. */
export const OBJECT = 0;
export const ARRAY = 1;
export const END = 2;
/** The detail is the value. */
export const INTEGER = 3;
/** The detail is 0 for false, 1 for null and 2 for true. */
export const LITERAL = 4;
/** The detail is the length of its JSON, which follows, padded to whole words. */
export const OTHER = 5;
/** Short plain strings mostly repeat, so the latest are cached. The detail is the slot of this one. */
export const CACHED_STRING = 6;
/** Fills a slot of the cache. The detail is that slot plus the length shifted by 16. The text follows, padded. */
export const NEW_STRING = 7;
/** The detail is the days since 1970, and one more word has the milliseconds of the day. */
export const TIME = 8;
/** The detail is the length in bytes of its UTF-16, which follows, padded. */
export const TEXT = 9;
/** The detail is its count of decimals. Its digits follow as one number, in a high word and a low one. */
export const DECIMAL = 10;

export const STRING_SLOTS = 1024;
/** A slot holds a tag, which is the cache's generation plus the string's length, and then the bytes. */
export const SLOT_BYTES = 64;

/** After a scan, three words say how many bytes and how many lines it passed, and where the tape ends. */
export const RESULTS_AT = 512;
export const SHAPES_AT = 1024;
export const SLOTS_AT = 65_536;
/** For one text at a time. */
export const TEXT_TAPE_AT = SLOTS_AT + STRING_SLOTS * SLOT_BYTES;
/** For the lines of a file. */
export const LINES_TAPE_AT = TEXT_TAPE_AT + 1_048_576;
export const INPUT_AT = LINES_TAPE_AT + 4_194_304;

/** The verdicts of a scan. */
export const ON_TAPE = 0;
export const INVALID = 1;
export const TOO_DEEP = 2;
export const TOO_MANY = 3;
/** It is valid, but the tape is full, or it is wanted whole, or a key has an escape in it and so may spell any name. */
export const NOT_ON_TAPE = 4;
export const UNUSED = 5;
