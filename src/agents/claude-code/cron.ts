// When a cron job fires. Schedules are in local time, which the agent and the collector are taken to share.
import { parseTime } from '../../events/time.ts';
import { nextMatch } from '../kit/cron.ts';
import type { Scope } from '../kit/decoding.ts';
import { asCount, asSeconds, type JsonObject } from '../kit/json.ts';

/** The CLI fires a recurring job late by a fixed amount of its own: up to half the interval, and at most this. */
const MAX_DELAY_MS = 30 * 60_000;
/** It may fire a single job this much early. */
const MAX_LEAD_MS = 90_000;

export interface Timing {
  /** When it fires next, or the latest that it can if the CLI did not say. */
  due: number;
  /** How long before `due` a firing can be this one. */
  lead: number;
  repeat?: { schedule: string; delay: number; expires?: number | undefined };
}

/** The timing of a new job, from CronCreate's result. */
export function firstTiming(schedule: string | undefined, result: JsonObject, now: number): Timing | undefined {
  const stated = parseTime(result.nextFireAt);
  const match = schedule === undefined ? undefined : nextMatch(schedule, now);
  if (result.recurring === false || schedule === undefined || match === undefined) {
    const due = stated ?? match;
    return due === undefined ? undefined : { due, lead: MAX_LEAD_MS };
  }
  const interval = (nextMatch(schedule, match) ?? match) - match;
  const due = stated ?? match + Math.min(interval / 2, MAX_DELAY_MS);
  const maxAge = asCount(result.maxAgeMs);
  const repeat = { schedule, delay: due - match, expires: maxAge === undefined ? undefined : now + maxAge };
  return { due, lead: Math.max(0, repeat.delay), repeat };
}

/** The timing that follows a firing, if the job goes on. An expired job fires one last time. */
export function nextTiming({ due, lead, repeat }: Timing, now: number): Timing | undefined {
  if (repeat === undefined || now >= (repeat.expires ?? Number.POSITIVE_INFINITY)) return undefined;
  const match = nextMatch(repeat.schedule, Math.max(now, due) - repeat.delay);
  return match === undefined ? undefined : { due: match + repeat.delay, lead, repeat };
}

export function secondsUntil(deadline: number, at: Scope): number | undefined {
  return at.time === undefined ? undefined : asSeconds(Math.max(0, deadline - at.time), 1000);
}
