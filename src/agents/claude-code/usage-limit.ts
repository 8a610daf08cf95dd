// A subscription's usage limit, which is a wait until the reset and not a failure.
import { parseTime } from '../../events/time.ts';
import type { Emit } from '../kit/agent.ts';
import { nextMatch } from '../kit/cron.ts';
import type { Scope } from '../kit/decoding.ts';
import { asAmount, asName, asObject, type JsonObject } from '../kit/json.ts';
import { secondsUntil } from './cron.ts';
import { textsOf } from './fields.ts';

const PARK = 'usage-limit';
const WEEKDAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
/** As in `Claude AI usage limit reached|1760000400`. */
const RESET_EPOCH = /limit reached\|(\d{10})\b/;
/** As in `resets 8pm (Asia/Tbilisi)`, `resets Jan 18, 11:30am (UTC)`, `resets Mon 12:00am` or `will reset at 10am`. */
const RESET_CLOCK =
  /\bresets? (?:at |on )?(?:([a-z]{3})[a-z]{0,6}(?: (\d{1,2})(?:, \d{4})?)?(?:,| at)? )?(\d{1,2})(?=:\d\d|\s?[ap]m)(?::(\d\d))?(?:\s?([ap])m)?(?:\s+\(([\w/+-]+)\))?/i;
/** As in `resets in 6d` or `resets in 2h 30m`. */
const RESET_DELAY = /\bresets? in (?=\d+ ?[dhm])(?:(\d{1,2}) ?d[a-z]* ?)?(?:(\d{1,3}) ?h[a-z]* ?)?(?:(\d{1,3}) ?m)?/i;
const WILL_CONTINUE = /\bcontinuing automatically\b/i;
const WILL_NOT_CONTINUE = /^Automatic continue (?:cancell?ed|stopped|was turned off|did not run)/i;
/** The CLI continues up to about a minute and a half after the reset. */
const CONTINUE_DELAY_MS = 2 * 60_000;
/** The message drops seconds, so a time that has only just passed still means today. */
const RESET_SLACK_MS = 5 * 60_000;

export interface LimitState {
  /** The row that began the open wait. */
  limitedBy?: string | undefined;
  /** When that wait is over. */
  limitedUntil?: number;
  /** When the limit that the stream last called `rejected` resets. */
  limitResets?: number | undefined;
}
type State = LimitState & Scope;

/** Reads a row's `quotaLimits` or the stream's `rate_limit_info`, which have one shape. */
export function readQuota(limits: JsonObject | undefined, state: State, emit: Emit): void {
  if (limits === undefined) return;
  const resets = parseTime(limits.resetsAt);
  const rejected = (limits.status ?? 'rejected') === 'rejected';
  state.limitResets = rejected ? resets : undefined;
  const window = asName(limits.rateLimitType);
  const used = asAmount(limits.utilization) ?? (rejected ? 1 : undefined);
  if (window === undefined || (used ?? 0) > 100) return;
  emit({ type: 'quota', session: state.session, time: state.time, window, used_ratio: used, resets_at: resets });
}

function resetInText(text: string, now: number | undefined): number | undefined {
  const epoch = RESET_EPOCH.exec(text)?.[1];
  if (epoch) return parseTime(epoch);
  if (now === undefined) return undefined;
  const [delay, days = 0, hours = 0, minutes = 0] = RESET_DELAY.exec(text) ?? [];
  if (delay) return now + ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60_000;
  const clock = RESET_CLOCK.exec(text);
  if (!clock) return undefined;
  const [, name = '', day = '*', hour, minute = '0', half, zone] = clock;
  const month = MONTHS.indexOf(name.toLowerCase()) + 1 || '*';
  const weekday = WEEKDAYS.find((each) => each === name.toLowerCase()) ?? '*';
  const hourOfDay = half ? (Number(hour) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : hour;
  return nextMatch(`${minute} ${hourOfDay} ${day} ${month} ${weekday}`, now - RESET_SLACK_MS, zone);
}

function park(id: string | undefined, until: number, needsResume: boolean, state: State, emit: Emit): void {
  const { session, time } = state;
  const wait = { deadline_seconds: secondsUntil(until, state), needs_resume: needsResume };
  emit({ type: 'parked', session, time, id, park: PARK, kind: 'quota', ...wait });
}

/** Parks if an API error row is a usage limit with a known reset, and says whether it was. */
export function parkOnLimit(row: JsonObject, state: State, emit: Emit): boolean {
  readQuota(asObject(row.quotaLimits), state, emit);
  const stated = (row.error ?? 'rate_limit') === 'rate_limit' ? state.limitResets : undefined;
  state.limitResets = undefined;
  const resets = stated ?? resetInText(textsOf(asObject(row.message)?.content).join('\n'), state.time);
  if (resets === undefined) return false;
  const id = asName(row.uuid) ?? `${state.session}@${state.time}`;
  state.limitedBy ??= id;
  state.limitedUntil = resets;
  park(id, resets, true, state, emit);
  return true;
}

/** From 2.1.234 the CLI can go on by itself at the reset. It writes a notice when it means to, and when it no longer does. */
export function readLimitNotice(text: string, id: string | undefined, state: State, emit: Emit): void {
  const { limitedBy, limitedUntil } = state;
  if (limitedBy === undefined || limitedUntil === undefined) return;
  if (WILL_NOT_CONTINUE.test(text)) park(id, limitedUntil, true, state, emit);
  else if (WILL_CONTINUE.test(text)) park(id, limitedUntil + CONTINUE_DELAY_MS, false, state, emit);
}

/** A response proves that the limit has lifted. A new prompt does not: it may only meet the limit again. */
export function liftLimit(state: State, emit: Emit): void {
  state.limitResets = undefined;
  if (state.limitedBy === undefined) return;
  emit({ type: 'woken', session: state.session, time: state.time, id: state.limitedBy, park: PARK });
  state.limitedBy = undefined;
}
