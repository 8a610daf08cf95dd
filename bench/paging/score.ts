// Steps simulated time through a case and holds each pager's answers against the ground truth.
import type { Pager } from './pagers.ts';
import { isWithin, SECOND, type Timeline } from './timeline.ts';

/** How often the simulated Prometheus evaluates its rules. */
const STEP = 15 * SECOND;

interface Outcome {
  /** It paged while nothing was wrong. */
  isFalse: boolean;
  isMissed: boolean;
  /** From getting stuck to the page. Absent if a false page was still firing then, which detected nothing. */
  delay?: number;
}

function judge(pager: Pager, timeline: Timeline): Outcome {
  const { writes, endAt, truth } = timeline;
  const isPaging = pager.watch(timeline);
  let isFalse = false;
  let wasPaging = false;
  let delivered = 0;
  for (let now = writes[0]?.at ?? endAt; now <= endAt; now += STEP) {
    if (isWithin(truth.hostSleeps, now)) continue;
    const from = delivered;
    while ((writes[delivered]?.at ?? Number.POSITIVE_INFINITY) <= now) delivered++;
    const pages = isPaging(now, writes.slice(from, delivered));
    if (pages && truth.stuckAt !== undefined && now >= truth.stuckAt) {
      return { isFalse, isMissed: false, delay: wasPaging ? undefined : now - truth.stuckAt };
    }
    isFalse ||= pages;
    wasPaging = pages;
  }
  return { isFalse, isMissed: truth.stuckAt !== undefined };
}

export interface Score {
  /** The names of the cases that it got wrong. */
  falsePages: string[];
  missed: string[];
  /** Shortest first. */
  delays: number[];
}

export function score(pager: Pager, timelines: readonly Timeline[]): Score {
  const result: Score = { falsePages: [], missed: [], delays: [] };
  for (const timeline of timelines) {
    const { isFalse, isMissed, delay } = judge(pager, timeline);
    if (isFalse) result.falsePages.push(timeline.name);
    if (isMissed) result.missed.push(timeline.name);
    if (delay !== undefined) result.delays.push(delay);
  }
  result.delays.sort((a, b) => a - b);
  return result;
}
