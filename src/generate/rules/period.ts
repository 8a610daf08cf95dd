// A counter's growth over a period. `increase()` takes only a fixed length, and extrapolates.
import { parseDuration, span } from '../../base/duration.ts';
import type { CalendarPeriod } from '../../config/budgets.ts';
import { lines, nested } from './promql.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
const DAY_MS = 86_400_000;
/** Midnight falls on a quarter of an hour in every zone. */
const QUARTER_MS = 15 * MINUTE_MS;
/** For how many steps a series that has gone is remembered, up to a week. */
const REMEMBERED_STEPS = 672;
const YEARS_OF_CLOCK_CHANGES = 5;

/** More days than each period can have, and its number at a local time. 1970 began on a Thursday. */
const CALENDAR: Record<CalendarPeriod, { days: number; numberAt(local: string): string }> = {
  day: { days: 1.125, numberAt: (local) => `floor(vector(${local}) / 86400)` },
  week: { days: 7.125, numberAt: (local) => `floor((vector(${local}) / 86400 + 3) / 7)` },
  month: { days: 31.125, numberAt: (local) => `month(vector(${local}))` },
};

export const isCalendar = (period: string): period is CalendarPeriod => Object.hasOwn(CALENDAR, period);

interface Zone {
  /** The longest step, in milliseconds, that never straddles a midnight. */
  step: number;
  /** PromQL for the local time, from that for a Unix time. */
  local(time: string): string;
}

/** PromQL knows only UTC, so the zone's clock changes, from last year on, are written out. */
function zoneNamed(timeZone: string): Zone {
  const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  const offsetAt = (moment: number): number => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(moment)) ?? [];
    return (sign === '-' ? -60 : 60) * (Number(hours) * 60 + Number(minutes));
  };
  const year = new Date().getUTCFullYear();
  const first = Date.UTC(year - 1, 0);
  const changes: { at: number; by: number }[] = [];
  for (let day = first; day < Date.UTC(year + YEARS_OF_CLOCK_CHANGES + 1, 0); day += DAY_MS) {
    const before = offsetAt(day);
    const by = offsetAt(day + DAY_MS) - before;
    if (by === 0) continue;
    let at = day;
    while (offsetAt(at) === before) at += QUARTER_MS;
    changes.push({ at: at / 1000, by });
  }
  const plus = (seconds: number): string => (seconds === 0 ? '' : ` ${seconds < 0 ? '-' : '+'} ${Math.abs(seconds)}`);
  const offset = offsetAt(first);
  return {
    step: [offset, ...changes.map(({ by }) => by)].every((seconds) => seconds % 3600 === 0) ? HOUR_MS : QUARTER_MS,
    local: (time) =>
      time + plus(offset) + changes.map(({ at, by }) => `${plus(by)} * (${time} >= bool ${at})`).join(''),
  };
}

/** At each multiple of `step`, what all of `series` grew by in the step that ends there. */
function growthByStep(series: string, step: number): string {
  const each = span(step);
  const memory = span(Math.min(7 * DAY_MS, REMEMBERED_STEPS * step));
  // Carrying a series over a gap keeps what was spent during the gap. Adding 0 drops its name, as `first` does.
  const carried = `last_over_time(last_over_time(${series}[${each}])[${memory}:${each}]) + 0`;
  // A new series starts from its first value: 0, or history that is no part of this period.
  const first = `min_over_time(${series}[${each}] offset -${each})`;
  return `sum${nested(
    // Only `increase` sees what came between two steps' ends, but it is an estimate.
    `increase(${series}[${each}]) and resets(${series}[${span(2 * step)}]) > 0`,
    // `irate` is from the last two points, and does not extrapolate.
    `or irate(${nested(carried, `or ${first}`)}[${span(2.5 * step)}:${each}]) * ${step / 1000}`,
  )}`;
}

/**
 * The total growth of `series` in the present calendar period, or over a duration. It reads the samples themselves and
 * keeps no running total, so it sees backfilled history and loses nothing when Prometheus restarts.
 */
export function growthIn(series: string, period: string, timeZone: string): string {
  // The negative offset takes in the step that has not ended yet.
  const added = (steps: string, length: number, step: number): string =>
    `sum_over_time(${nested(steps)}[${span(length)}:${span(step)}] offset -${span(step)})`;
  const rounded = (expr: string): string => `round(${expr}, 0.000001)`;
  if (!isCalendar(period)) {
    const length = parseDuration(period) as number;
    const step = Math.min(HOUR_MS, Math.ceil(length / 100 / MINUTE_MS) * MINUTE_MS);
    return rounded(added(growthByStep(series, step), length, step));
  }
  const { days, numberAt } = CALENDAR[period];
  const { local, step } = zoneNamed(timeZone);
  // A subquery cannot see the present. So each step is labelled with its period, and the present one is picked after.
  const periodAt = (time: string): string => `count_values("period", ${numberAt(local(time))})`;
  const steps = lines(growthByStep(series, step), `* on () group_right () ${periodAt('time() - 1')}`);
  return rounded(`sum${nested(added(steps, days * DAY_MS, step), `and on (period) ${periodAt('time()')}`)}`);
}
