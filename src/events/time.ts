import { MAX_TIME } from './limits.ts';

/** Epoch numbers below this are seconds: as milliseconds they would be 1973, as seconds the year 5138. */
const SECONDS_BELOW = 1e11;
const USUAL = /^\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;
const ISO_8601 = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(Z|[+-]\d\d(?::?\d\d)?)?$/i;

/** Reads ISO 8601 (UTC when it names no zone), epoch seconds or epoch milliseconds, as epoch milliseconds. */
export function parseTime(value: unknown): number | undefined {
  let time = Number.NaN;
  if (typeof value === 'number') time = Math.round(value < SECONDS_BELOW ? value * 1000 : value);
  else if (typeof value === 'string') time = parseTimeText(value);
  return time >= 0 && time <= MAX_TIME ? time : undefined;
}

let lastDay = { day: 0, start: Number.NaN };

function numberAt(text: string, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) value = value * 10 + text.charCodeAt(at) - 48;
  return value;
}

/** Nearly every line has such a time, on the day of the line before, and Date.parse is slow. */
function parseUsualTime(text: string): number {
  const day = numberAt(text, 0, 4) * 10_000 + numberAt(text, 5, 7) * 100 + numberAt(text, 8, 10);
  if (day !== lastDay.day) lastDay = { day, start: Date.parse(`${text.slice(0, 10)}T00:00:00.000Z`) };
  const seconds = (numberAt(text, 11, 13) * 60 + numberAt(text, 14, 16)) * 60 + numberAt(text, 17, 19);
  return lastDay.start + seconds * 1000 + numberAt(text, 20, 23);
}

function parseTimeText(text: string): number {
  if (USUAL.test(text)) return parseUsualTime(text);
  const match = ISO_8601.exec(text);
  if (!match) return /^\d+(\.\d+)?$/.test(text) ? (parseTime(Number(text)) ?? Number.NaN) : Number.NaN;
  const zone = match[1];
  const suffix = zone === undefined ? 'Z' : zone.length === 3 ? ':00' : '';
  return Date.parse(text.replace(' ', 'T').replace(',', '.') + suffix);
}
