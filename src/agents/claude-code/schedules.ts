// Parks that end at a set time: ScheduleWakeup and cron jobs.
// Every id comes from the tool call and the due time, so each channel gives a park the same one.
import { parseTime } from '../../events/time.ts';
import type { Emit } from '../kit/agent.ts';
import { pushBounded, type Scope } from '../kit/decoding.ts';
import { asName, type JsonObject } from '../kit/json.ts';
import { firstTiming, nextTiming, secondsUntil, type Timing } from './cron.ts';

/** The CLI's own limit is 50 jobs a session. */
const MAX_TIMERS = 64;
/** A firing's row can be stamped a moment before the timer is due. */
const CLOCK_SLACK_MS = 1000;

interface Timer extends Timing {
  park: string;
  /** The cron job's id. A wake-up has none. */
  job?: string | undefined;
}

export interface ScheduleState {
  timers: Timer[];
}
type State = ScheduleState & Scope;

function arm(timer: Timer, state: State, emit: Emit): void {
  pushBounded(state.timers, timer, MAX_TIMERS);
  const { session, time } = state;
  const { park, job, due } = timer;
  const kind = job === undefined ? 'wakeup' : 'cron';
  emit({ type: 'parked', session, time, id: park, park, kind, deadline_seconds: secondsUntil(due, state) });
}

function disarm(timer: Timer, type: 'woken' | 'park_cancelled', state: State, emit: Emit): void {
  state.timers.splice(state.timers.indexOf(timer), 1);
  emit({ type, session: state.session, time: state.time, id: timer.park, park: timer.park });
}

/** Calls off a cron job, or with no job the wake-up. */
export function cancelTimer(job: string | undefined, state: State, emit: Emit): void {
  const timer = state.timers.find((each) => each.job === job);
  if (timer) disarm(timer, 'park_cancelled', state, emit);
}

/** A session has one wake-up: a new one replaces it, and `stop` gives a time of zero. */
export function scheduleWakeup(call: string, result: JsonObject, state: State, emit: Emit): void {
  cancelTimer(undefined, state, emit);
  const due = parseTime(result.scheduledFor);
  if (due && result.stopped !== true) arm({ park: call, due, lead: 0 }, state, emit);
}

export function createCron(schedule: string | undefined, result: JsonObject, state: State, emit: Emit): void {
  const job = asName(result.id);
  if (job === undefined || state.time === undefined || state.timers.some((timer) => timer.job === job)) return;
  const timing = firstTiming(schedule, result, state.time);
  if (timing) arm({ ...timing, job, park: `${job}@${timing.due}` }, state, emit);
}

/** What a row says of the timer that fired. Older versions and the stream say less, or nothing. */
export interface Firing {
  job?: string | undefined;
  isWakeup: boolean;
}

/** Several rows can report one firing. Only the first finds a timer that is due. */
export function fireTimer({ job, isWakeup }: Firing, state: State, emit: Emit): void {
  const now = state.time;
  if (now === undefined) return;
  const [timer] = state.timers
    .filter((each) => {
      if (isWakeup) return each.job === undefined;
      return (job === undefined || each.job === job) && now + CLOCK_SLACK_MS >= each.due - each.lead;
    })
    .sort((a, b) => a.due - b.due);
  if (!timer) return;
  disarm(timer, 'woken', state, emit);
  const next = nextTiming(timer, now);
  if (next) arm({ ...next, job: timer.job, park: `${timer.job}@${next.due}` }, state, emit);
}
