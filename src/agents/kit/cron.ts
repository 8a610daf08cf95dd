// Cron expressions, as agents' scheduling tools take them.
import { Cron } from 'croner';
import { parseTime } from '../../events/time.ts';

const SCHEDULE = /^[\d*,/-]{1,200}(?: +[\d*,/-]{1,200}){4}$/;

/** Five numeric cron fields and nothing else, so that no prose is ever saved as a schedule. */
export function asSchedule(value: unknown): string | undefined {
  return typeof value === 'string' && SCHEDULE.test(value.trim()) ? value.trim() : undefined;
}

/** The first match after a moment. Undefined for a schedule or zone that is not valid. */
export function nextMatch(schedule: string, after: number, timezone?: string): number | undefined {
  try {
    return parseTime(new Cron(schedule, timezone ? { timezone } : {}).nextRun(new Date(after))?.getTime());
  } catch {
    return undefined;
  }
}
