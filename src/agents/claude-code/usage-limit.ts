// A subscription's usage limit, which is a wait until the reset and not a failure.
import { parseTime } from '../../events/time.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { asAmount, asName, asObject, type JsonObject } from '../kit/json.ts';
import { nextMatch, secondsUntil } from './cron.ts';
import { textsOf } from './fields.ts';

const PARK = 'usage-limit';
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
/** As in `Claude AI usage limit reached|1760000400`. */
const RESET_EPOCH = /limit reached\|(\d{10})\b/;
/** As in `resets 8pm (Asia/Tbilisi)`, `resets Jan 18, 11:30am (UTC)` or `will reset at 10am`. */
const RESET_CLOCK =
  /\bresets? (?:at )?(?:([a-z]{3}) (\d{1,2})(?:, \d{4})?(?:,| at)? )?(\d{1,2})(?::(\d\d))?\s?([ap])m(?:\s+\(([\w/+-]+)\))?/i;
/** The message drops seconds, so a time that has only just passed still means today. */
const RESET_SLACK_MS = 5 * 60_000;

export interface LimitState {
  /** The row that began the open wait. */
  limitedBy?: string | undefined;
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
  const clock = /limit/i.test(text) ? RESET_CLOCK.exec(text) : null;
  if (!clock || now === undefined) return undefined;
  const [, monthName, day = '*', hour, minute = '0', half, zone] = clock;
  const month = monthName ? MONTHS.indexOf(monthName.toLowerCase()) + 1 : '*';
  const hourOfDay = (Number(hour) % 12) + (half?.toLowerCase() === 'p' ? 12 : 0);
  return nextMatch(`${minute} ${hourOfDay} ${day} ${month} *`, now - RESET_SLACK_MS, zone);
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
  const { session, time } = state;
  emit({ type: 'parked', session, time, id, park: PARK, kind: 'quota', deadline_seconds: secondsUntil(resets, state) });
  return true;
}

/** A response proves that the limit has lifted. A new prompt does not: it may only meet the limit again. */
export function liftLimit(state: State, emit: Emit): void {
  state.limitResets = undefined;
  if (state.limitedBy === undefined) return;
  emit({ type: 'woken', session: state.session, time: state.time, id: state.limitedBy, park: PARK });
  state.limitedBy = undefined;
}
