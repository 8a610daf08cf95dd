// Days are compared as text, `2026-11-01`, so that nothing here depends on how long a day is in some zone.
import { UserError } from '../../base/errors.ts';
import { printable } from './terminal.ts';

const DAY_MS = 86_400_000;
/** Every zone's offset is a multiple of this, so no day begins inside such a span. */
const QUARTER_MS = 900_000;

export function addDays(day: string, days: number): string {
  return new Date(Date.parse(day) + days * DAY_MS).toISOString().slice(0, 10);
}

export function mondayOf(day: string): string {
  return addDays(day, -((new Date(day).getUTCDay() + 6) % 7));
}

/** Takes `2026-11-01` or `20261101`. */
export function parseDay(flag: string, text: string): string {
  const day = /^(\d{4})-?(\d\d)-?(\d\d)$/.exec(text)?.slice(1).join('-') ?? '';
  // `Date` takes 30 February for a day in March.
  if (!Number.isNaN(Date.parse(day)) && addDays(day, 0) === day) return day;
  throw new UserError(`${flag}: "${printable(text)}" is not a date. Give one such as 2026-11-01.`);
}

export class Calendar {
  readonly zone: string;
  private readonly format: Intl.DateTimeFormat;
  private readonly days = new Map<number, string>();

  /** The default is the local zone. */
  constructor(timeZone?: string) {
    try {
      this.format = new Intl.DateTimeFormat('en-US', { timeZone, year: 'numeric', month: '2-digit', day: '2-digit' });
    } catch {
      const name = printable(timeZone ?? '');
      throw new UserError(`--timezone: unknown zone "${name}". Give a name such as UTC or Europe/Berlin.`);
    }
    this.zone = timeZone ?? this.format.resolvedOptions().timeZone ?? 'UTC';
  }

  dayOf(time: number): string {
    const quarter = Math.floor(time / QUARTER_MS);
    let day = this.days.get(quarter);
    if (day === undefined) {
      const [month, date, year = ''] = this.format.format(time).split('/');
      day = `${year.padStart(4, '0')}-${month}-${date}`;
      this.days.set(quarter, day);
    }
    return day;
  }
}
