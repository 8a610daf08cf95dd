import { MAX_TIME } from './limits.ts';

/** Epoch numbers below this are seconds: as milliseconds they would be 1973, as seconds the year 5138. */
const SECONDS_BELOW = 1e11;
const YEAR_2000 = Date.UTC(2000, 0, 1);
const USUAL = /^20\d\d-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;
const ISO_8601 = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(Z|[+-]\d\d(?::?\d\d)?)?$/i;

/** Reads ISO 8601 (UTC when it names no zone), epoch seconds or epoch milliseconds, as epoch milliseconds. */
export function parseTime(value: unknown): number | undefined {
  let time = Number.NaN;
  if (typeof value === 'number') time = Math.round(value < SECONDS_BELOW ? value * 1000 : value);
  else if (typeof value === 'string') time = parseTimeText(value);
  return time >= 0 && time <= MAX_TIME ? time : undefined;
}

const DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];

function twoDigits(text: string, at: number): number {
  return text.charCodeAt(at) * 10 + text.charCodeAt(at + 1) - 11 * 48;
}

/** Nearly every line has such a time, and Date.parse is slow. In this century every fourth year is a leap year. */
function parseUsualTime(text: string): number {
  const year = twoDigits(text, 2);
  const month = twoDigits(text, 5);
  const leapDays = (year + (month > 2 ? 4 : 3)) >> 2;
  const days = year * 365 + leapDays + (DAYS_BEFORE_MONTH[month - 1] as number) + twoDigits(text, 8) - 1;
  const seconds = ((days * 24 + twoDigits(text, 11)) * 60 + twoDigits(text, 14)) * 60 + twoDigits(text, 17);
  return YEAR_2000 + seconds * 1000 + twoDigits(text, 20) * 10 + text.charCodeAt(22) - 48;
}

function parseTimeText(text: string): number {
  if (USUAL.test(text)) return parseUsualTime(text);
  const match = ISO_8601.exec(text);
  if (!match) return /^\d+(\.\d+)?$/.test(text) ? (parseTime(Number(text)) ?? Number.NaN) : Number.NaN;
  const zone = match[1];
  const suffix = zone === undefined ? 'Z' : zone.length === 3 ? ':00' : '';
  return Date.parse(text.replace(' ', 'T').replace(',', '.') + suffix);
}
