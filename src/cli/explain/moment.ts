import { parseDuration } from '../../base/duration.ts';
import { UserError } from '../../base/errors.ts';
import { parseTime } from '../../events/time.ts';
import { printable } from '../kit/terminal.ts';

const TIME_OF_DAY = /^(yesterday +)?([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/;
/** A smaller number is no epoch time of any agent's, and more likely an hour or a year. */
const EARLIEST = Date.UTC(2000, 0);

function read(text: string, now: number): number | undefined {
  const ago = /^(.*[a-z]) +ago$/.exec(text)?.[1];
  if (ago !== undefined) return now - (parseDuration(ago) ?? Number.NaN);
  const [, yesterday, hours, minutes, seconds = 0] = TIME_OF_DAY.exec(text) ?? [];
  if (hours === undefined) {
    // `Date` takes 30 February for a day in March.
    const day = /^\d{4}-\d\d-\d\d/.exec(text)?.[0];
    return day && new Date(day).getUTCDate() !== Number(day.slice(-2)) ? undefined : parseTime(text);
  }
  const onDay = (daysAgo: number): number => {
    const date = new Date(now);
    date.setDate(date.getDate() - daysAgo);
    return date.setHours(Number(hours), Number(minutes), Number(seconds), 0);
  };
  return onDay(yesterday || onDay(0) > now ? 1 : 0);
}

/** Reads `--at`. A time of day is local, and the latest such moment. */
export function pastMoment(text: string, now: number): number {
  const at = read(text.trim(), now);
  if (at === undefined || !(at >= EARLIEST)) {
    const forms = '03:00, "yesterday 23:30", "2h ago" or 2026-05-04T03:00:00Z';
    throw new UserError(`--at: cannot read "${printable(text)}". Give a time such as ${forms}.`);
  }
  if (at > now) throw new UserError(`--at: ${new Date(at).toISOString()} is in the future.`);
  return at;
}
