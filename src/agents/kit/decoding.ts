// Small pieces that most decoders need.
import { shortHash } from '../../events/hash.ts';
import { BadRecord } from './agent.ts';
import { asName, asObject, type JsonObject } from './json.ts';

/** The fields that every event from one record repeats: whose it is, and when it was written. */
export interface Scope {
  session: string;
  subagent?: string | undefined;
  time?: number | undefined;
}

/** The scope alone, out of a state that has more. */
export const scopeOf = ({ session, subagent, time }: Scope): Scope => ({ session, subagent, time });

/** As `asName`, for a field without which the record is of no use. */
export function requireName(value: unknown, problem: string): string {
  const name = asName(value);
  if (name === undefined) throw new BadRecord(problem);
  return name;
}

/** The object in a field without which the record is of no use. */
export function objectAt(record: JsonObject, field: string): JsonObject {
  const value = asObject(record[field]);
  if (value === undefined) throw new BadRecord(`${field} is not an object`);
  return value;
}

/** A tool call's `input_hash`. With no input shown, calls cannot be told apart, and none is taken for a repeat. */
export function hashOfInput(input: unknown): string | undefined {
  return input == null ? undefined : shortHash(JSON.stringify(input));
}

/** Drops the oldest item past the limit. State must stay small even if the records that close items are lost. */
export function pushBounded<Item>(list: Item[], item: Item, limit = 64): void {
  if (list.push(item) > limit) list.shift();
}

/**
 * Reads the totals that come with a turn's end, and says whether they were usable. Refusing the whole record for
 * bad totals would leave the turn open, where it would read as hung.
 */
export function tryTotals(read: () => void): boolean {
  try {
    read();
    return true;
  } catch (error) {
    if (error instanceof BadRecord) return false;
    throw error;
  }
}
