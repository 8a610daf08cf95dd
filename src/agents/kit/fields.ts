// How a channel says which parts of a record it reads. The scanner in `ingest/json/` builds only those.
import { hashOfMembers, type JsonObject } from './json.ts';

/**
 * The members of an object to keep: whole, or in part. An array's items are each treated as the array is.
 * A `time` is read only through `parseTime`, so it may be given as the number that this would make of it.
 * A `hash` is no member of the record: under that key the object may be given what `hashOfMembers` makes of all of it.
 */
export type Fields = {
  readonly [key: string]: true | 'time' | 'hash' | Fields | UnusedIf | WholeUnless | StartingWith | Abridged;
};

/**
 * A member that is treated apart if it is a string with this start, in plain ASCII.
 * - `read`: only such a one is read, so any other may be left out.
 * - `hashed`: such a one is only hashed, so it may be given as the number from `hashOfJson`. Any other is kept whole.
 */
export class StartingWith {
  constructor(
    readonly start: string,
    readonly use: 'read' | 'hashed' = 'read',
  ) {}
}

/** A string member whose value can show that `decode` would ignore the record, which is then validated but not built. */
export class UnusedIf {
  constructor(
    readonly when: 'among' | 'not among',
    readonly texts: ReadonlySet<unknown>,
  ) {}
}

/** A member that names the record's type. One of any other type is given whole, so that usage in it can be noticed. */
export class WholeUnless {
  constructor(readonly texts: ReadonlySet<unknown>) {}
}

/** A string of which `decode` reads only this many characters at either end. Any other value is kept as `fields` says. */
export class Abridged {
  constructor(
    readonly characters: number,
    readonly fields: Fields = {},
  ) {}
}

/** `Fields` that keep the whole of each member in a list of names. */
export const whole = (names: string): Fields => Object.fromEntries(names.split(/\s+/).map((name) => [name, true]));

/** Where the scanner puts the hash of a tool's whole input, if its fields list this key as a `hash`. */
export const INPUT_HASH = '#hash';

/** A call's `input_hash`, which is the same whether its input was scanned or parsed whole. */
export function inputHashOf(input: JsonObject): string {
  const scanned = input[INPUT_HASH];
  return String(typeof scanned === 'number' ? scanned : hashOfMembers(input));
}
