// Holds what fired in a case against its ground truth.
import { ALERTS, type Alert, type Pager, watchAlerts, watchTimers } from './pagers.ts';
import { type RealSilence, statusOf } from './real-silences.ts';
import { isWithin, MINUTE, SECOND, type Timeline } from './timeline.ts';

/** How often the simulated Prometheus evaluates its rules. */
const STEP = 15 * SECOND;
/** A person must be told of a wait for them that lasts this long. */
const LONG_WAIT = 30 * MINUTE;
/** With the default timeouts, a frozen tool pages in just over 16 minutes. */
const SLOW_PAGE = 17 * MINUTE;

export interface Result {
  kind: string;
  name: string;
  /** What a person had to hear of. */
  need?: 'stall' | 'wait';
  /** The pagers that fired with no cause. */
  falseAlarms: Set<Pager>;
  /**
   * The pagers that fired with cause, each with how long that took. There is no time for a case that is a single moment,
   * or for a pager that was already firing falsely, which detected nothing.
   */
  told: Map<Pager, number | undefined>;
  /** For a case that is a single moment: its status, if its label does not allow it. */
  wrongStatus?: string;
}

export function scoreTimeline(timeline: Timeline): Result {
  const { kind, name, writes, endAt, truth } = timeline;
  const { stuckAt, blocked } = truth;
  const isLongWait = blocked && blocked[1] - blocked[0] >= LONG_WAIT;
  const need = stuckAt !== undefined ? 'stall' : isLongWait ? 'wait' : undefined;
  const result: Result = { kind, name, need, falseAlarms: new Set(), told: new Map() };

  /** Since when `pager` has had cause to fire. Only `AgentNeedsInput` is right about a wait for a person. */
  function causeOf(pager: Pager, now: number): number | undefined {
    if (stuckAt !== undefined && now >= stuckAt) return stuckAt;
    return pager === 'AgentNeedsInput' && blocked && isWithin([blocked], now) ? blocked[0] : undefined;
  }

  const watchers = [watchAlerts(timeline), watchTimers(timeline)];
  let wereFiring: Pager[] = [];
  let delivered = 0;
  for (let now = writes[0]?.at ?? endAt; now <= endAt; now += STEP) {
    if (isWithin(truth.hostSleeps, now)) continue;
    const from = delivered;
    while ((writes[delivered]?.at ?? Number.POSITIVE_INFINITY) <= now) delivered++;
    const firing = watchers.flatMap((watch) => watch(now, writes.slice(from, delivered)));
    for (const pager of firing) {
      const causeAt = causeOf(pager, now);
      if (causeAt === undefined) result.falseAlarms.add(pager);
      else if (!result.told.has(pager)) result.told.set(pager, wereFiring.includes(pager) ? undefined : now - causeAt);
    }
    wereFiring = firing;
  }
  return result;
}

const isStalled = (status: string): boolean => status.startsWith('stalled');

/** A status stands for the alert that it raises. A stall that reads as `needs_input` is missed, even if its label allows that. */
export async function scoreSilence(silence: RealSilence): Promise<Result> {
  const { name, want } = silence;
  const status = await statusOf(silence);
  const isWait = want[0] === 'needs_input';
  const result: Result = {
    kind: `Real silence: ${silence.kind}`,
    name,
    need: want.some(isStalled) ? 'stall' : isWait ? 'wait' : undefined,
    falseAlarms: new Set(),
    told: new Map(),
    wrongStatus: want.includes(status) ? undefined : status,
  };
  const alert = isStalled(status) ? 'AgentStalled' : status === 'needs_input' ? 'AgentNeedsInput' : undefined;
  if (alert && (result.need === 'stall' || want.includes(status))) result.told.set(alert, undefined);
  else if (alert) result.falseAlarms.add(alert);
  return result;
}

/** A false alert, a stall that is paged late or only raises another alert, or a stall or wait that nobody hears of. */
export type Mistake = `false ${Alert}` | 'slow page' | `only ${Alert}` | 'no alert' | 'wrong status';

export function mistakesOf({ need, falseAlarms, told, wrongStatus }: Result): Mistake[] {
  const mistakes = ALERTS.filter((alert) => falseAlarms.has(alert)).map((alert): Mistake => `false ${alert}`);
  const teller = ALERTS.find((alert) => told.has(alert));
  // A false page is no less a mistake, but it does bring a person to a session that waits.
  if (!teller && (need === 'stall' || (need === 'wait' && mistakes.length === 0))) mistakes.push('no alert');
  if (need === 'stall' && teller && teller !== 'AgentStalled') mistakes.push(`only ${teller}`);
  if ((told.get('AgentStalled') ?? 0) > SLOW_PAGE) mistakes.push('slow page');
  return wrongStatus && mistakes.length === 0 ? ['wrong status'] : mistakes;
}
