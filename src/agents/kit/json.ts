// Readers for untrusted JSON. Each gives undefined for a value of the wrong kind.
import { MAX_COUNT, MAX_NAME_LENGTH, MAX_SECONDS } from '../../events/limits.ts';
import { BadRecord } from './agent.ts';

export type JsonObject = { readonly [key: string]: unknown };

export function asObject(value: unknown): JsonObject | undefined {
  return typeof value === 'object' && value !== null && !Array.isArray(value) ? (value as JsonObject) : undefined;
}

/** The objects in an array. */
export function asObjects(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(asObject) : [];
}

/** Free text of any length. */
export function asText(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** An id, name or path. */
export function asName(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' && value.length <= MAX_NAME_LENGTH ? value : undefined;
}

export function asCount(value: unknown): number | undefined {
  return typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= MAX_COUNT ? value : undefined;
}

/** A finite amount from zero up, such as dollars or a percentage. */
export function asAmount(value: unknown): number | undefined {
  return typeof value === 'number' && value >= 0 && value <= 1e6 ? value : undefined;
}

/** A duration in seconds, from a number of `perSecond` units (1000 for milliseconds). */
export function asSeconds(value: unknown, perSecond = 1): number | undefined {
  return typeof value === 'number' && value >= 0 && value / perSecond <= MAX_SECONDS ? value / perSecond : undefined;
}

/** A token count. Absent is zero, but an invalid one throws, so that it is reported and not silently dropped. */
export function tokensOf(usage: JsonObject | undefined, field: string): number {
  const count = asCount(usage?.[field] ?? 0);
  if (count === undefined) throw new BadRecord(`${field} is not a whole number from 0 to ${MAX_COUNT}`);
  return count;
}

/** The limits on a line do not apply to JSON inside its strings, so this bounds the memory that parsing one can take. */
const MAX_INNER_JSON = 2_000_000;

/** An object that holds JSON as text, such as a tool's arguments. */
export function parseObject(value: unknown): JsonObject | undefined {
  if (typeof value !== 'string' || value.length > MAX_INNER_JSON) return undefined;
  try {
    return asObject(JSON.parse(value));
  } catch {
    return undefined;
  }
}

/**
 * A hash of an object's members, in whatever order. The scanner's `wasm/hash.ts` gives the same number for the text
 * that JSON.stringify writes, without building the object.
 */
export function hashOfMembers(object: JsonObject): number {
  let sum = 0;
  for (const [key, value] of Object.entries(object)) {
    sum = (sum + hashOfJson(`${JSON.stringify(key)}:${JSON.stringify(value)}`)) | 0;
  }
  return sum;
}

/** The number that the scanner's `wasm/hash.ts` gives for the same text. */
export function hashOfJson(json: string): number {
  const bytes = Buffer.from(json);
  let hash = bytes.length;
  let at = 0;
  for (; at + 4 <= bytes.length; at += 4) hash = mix(hash, bytes.readInt32LE(at));
  for (; at < bytes.length; at++) hash = mix(hash, bytes.readUInt8(at));
  return mix(hash, 0);
}

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x85ebca6b);
  return product ^ (product >>> 15);
}
