import { MAX_TIME } from './limits.ts';

/** Epoch numbers below this are seconds: as milliseconds they would be 1973, as seconds the year 5138. */
const SECONDS_BELOW = 1e11;
const LONGEST_REPEAT_MS = 2 * 3_600_000;
const ISO_8601 = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(Z|[+-]\d\d(?::?\d\d)?)?$/i;

/** Reads ISO 8601 (local time when it names no zone), epoch seconds or epoch milliseconds, as epoch milliseconds. */
export function parseTime(value: unknown): number | undefined {
  let time = Number.NaN;
  if (typeof value === 'number') time = Math.round(value < SECONDS_BELOW ? value * 1000 : value);
  else if (typeof value === 'string') time = parseTimeText(value);
  return time >= 0 && time <= MAX_TIME ? time : undefined;
}

function parseTimeText(text: string): number {
  // The form that `toISOString` writes, which nearly every log uses.
  if (text.length === 24 && text[10] === 'T' && text[19] === '.' && text[23] === 'Z') return Date.parse(text);
  const match = ISO_8601.exec(text);
  if (!match) return /^\d+(\.\d+)?$/.test(text) ? (parseTime(Number(text)) ?? Number.NaN) : Number.NaN;
  const zone = match[1];
  const time = Date.parse(text.replace(' ', 'T').replace(',', '.') + (zone?.length === 3 ? ':00' : ''));
  return zone === undefined ? laterReading(time) : time;
}

/**
 * When summer time ends, an hour of local time comes twice, and `Date` picks the first. The second is the safe one: a
 * running collector takes a future time as now, while an event that seems an hour old makes its turn look hung.
 */
function laterReading(time: number): number {
  const offsetAt = (at: number): number => new Date(at).getTimezoneOffset() * 60_000;
  const offsetAfter = offsetAt(time + LONGEST_REPEAT_MS);
  const repeat = time + offsetAfter - offsetAt(time);
  return repeat > time && offsetAt(repeat) === offsetAfter ? repeat : time;
}
