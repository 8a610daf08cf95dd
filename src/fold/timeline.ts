// Each session's changes of status, with its context and cost. Reviews record what the probes and the passing of time
// decide. Events record what no review sees: a short turn, and all that happened before or between a collector's runs.
import type { SessionEvent } from '../events/event.ts';
import type { TimelineEntry } from './explanation.ts';
import type { Session, StallReason, Status } from './session.ts';
import type { FleetState, StatusLimits } from './state.ts';
import { status, type Verdict } from './status.ts';
import { contextWindow } from './usage.ts';

/**
 * Points, one after another, of five numbers each: the moment, the index in `STATES`, context tokens, the window and
 * the cost. As objects they would take three times the memory and disk, and numbers can hold no text.
 */
export type Timeline = number[];
type Point = [at: number, state: number, tokens: number, window: number, cost: number];
const WIDTH = 5;
const NOT_KNOWN = -1;

/** Checkpoints hold indexes into this, so add only at the end. */
const STATES = [
  'idle',
  'working',
  'needs_input',
  'ready',
  'died',
  'failed',
  'never_booted',
  'park_overdue',
  'hung',
  'looping',
  'unfinished_pr',
] as const satisfies (Status | StallReason)[];
const WORKING = STATES.indexOf('working');
const NEEDS_INPUT = STATES.indexOf('needs_input');
const FIRST_STALL = STATES.indexOf('died');

export const MAX_POINTS = 100;
/** A sample repeats the status, to show context and cost. Changes of status cannot crowd out this many. */
const KEPT_SAMPLES = 30;
const SAMPLE_MS = 60_000;
/** How many unlisted sessions keep their timelines, in case they resume. */
const MAX_UNLISTED = 100;

/** The events that say what the status is, whatever the probes last saw. */
const EDGES: ReadonlySet<string> = new Set(['turn_started', 'turn_ended', 'input_requested', 'input_resolved']);

type State = Pick<Verdict, 'status' | 'reason'>;

const indexOf = ({ status, reason }: State): number => STATES.indexOf((reason ?? status) as (typeof STATES)[number]);
const lastAt = (timeline: Timeline | undefined): number => timeline?.[timeline.length - WIDTH] ?? 0;
const lastState = (timeline: Timeline | undefined): number | undefined => timeline?.[timeline.length - WIDTH + 1];

function pointOf(state: FleetState, session: Session, at: number, index: number): Point {
  const cost = session.costUsd === undefined ? NOT_KNOWN : Math.round(session.costUsd * 1e6) / 1e6;
  return [at, index, session.context?.used ?? NOT_KNOWN, contextWindow(state, session) ?? NOT_KNOWN, cost];
}

/** Undefined if neither the context nor the cost has moved since the last point. */
function sampleOf(state: FleetState, session: Session, timeline: Timeline, at: number): Point | undefined {
  const point = pointOf(state, session, Math.max(at, lastAt(timeline)), lastState(timeline) ?? WORKING);
  return point[2] === timeline.at(-3) && point[4] === timeline.at(-1) ? undefined : point;
}

/** Drops the sample whose neighbours are closest, so that a long turn keeps its whole shape, or else the oldest point. */
function makeRoom(timeline: Timeline): void {
  let [samples, closest, shortest] = [0, 0, Number.POSITIVE_INFINITY];
  for (let i = WIDTH; i < timeline.length - WIDTH; i += WIDTH) {
    if (timeline[i + 1] !== timeline[i + 1 - WIDTH]) continue;
    samples++;
    const span = (timeline[i + WIDTH] as number) - (timeline[i - WIDTH] as number);
    if (span < shortest) [closest, shortest] = [i, span];
  }
  timeline.splice(samples > KEPT_SAMPLES ? closest : 0, WIDTH);
}

function append({ timelines }: FleetState, key: string, point: Point): void {
  const timeline = timelines.get(key) ?? [];
  if (timeline.length >= MAX_POINTS * WIDTH) makeRoom(timeline);
  timeline.push(...point);
  timelines.set(key, timeline);
}

/** Does nothing if the timeline already ends in that status. */
export function recordStatus(state: FleetState, key: string, session: Session, verdict: State, at: number): void {
  const timeline = state.timelines.get(key);
  const [index, last] = [indexOf(verdict), lastState(timeline)];
  if (index === last) return;
  // One record may be several events, such as a failed turn and the wait that explains it. What lay between never held.
  const wasShown = last === WORKING || last === NEEDS_INPUT || (session.judged && indexOf(session.judged) === last);
  if (timeline?.length && !wasShown && lastAt(timeline) === at) {
    timeline.length -= WIDTH;
    state.timelines.changed.add(key);
    if (lastState(timeline) === index) return;
  }
  append(state, key, pointOf(state, session, Math.max(at, lastAt(timeline)), index));
}

/** A registry or another channel may have been read first, and have told of what came later. */
function statusThen(session: Session, now: number, limits: StatusLimits): Verdict {
  const byThen = <Fact extends { at: number }>(fact?: Fact): Fact | undefined =>
    fact && fact.at <= now ? fact : undefined;
  const { activity, ended } = session;
  const isAhead = byThen(activity) !== activity || byThen(ended) !== ended;
  const then = isAhead ? { ...session, activity: byThen(activity), ended: byThen(ended) } : session;
  return status(then, {}, { now, limits });
}

const isWatched = (state: FleetState, session: Session): boolean => state.isCaughtUp && session.judged !== undefined;

/** Before an event is folded: records what the silence that it ends had come to, if no review saw that. */
export function recordSilence(
  state: FleetState,
  key: string,
  session: Session,
  time: number,
  limits: StatusLimits,
): void {
  if (time - session.lastEventAt < limits.park_grace || isWatched(state, session)) return;
  const unwatchedFrom = session.judged ? state.watchedUntil : 0;
  if (time - unwatchedFrom < limits.park_grace || !state.timelines.has(key)) return;
  const verdict = statusThen(session, time, limits);
  recordStatus(state, key, session, verdict, Math.min(time, Math.max(verdict.since, unwatchedFrom)));
}

/** After an event is folded. */
export function recordEvent(
  state: FleetState,
  key: string,
  session: Session,
  { type, time, subagent }: SessionEvent,
  limits: StatusLimits,
): void {
  const isLive = isWatched(state, session);
  // In a catch-up, a subagent's whole file may be read before its parent's.
  if (subagent !== undefined && !isLive && time < session.lastEventAt) return;
  const timeline = state.timelines.get(key);
  if (timeline && type === 'turn_started' && !session.judged && time < (timeline[0] ?? 0)) timeline.length = 0;
  const mayHaveChanged = EDGES.has(type) || (!isLive && (lastState(timeline) !== WORKING || type === 'session_ended'));
  if (mayHaveChanged && (subagent === undefined || timeline) && (isLive || time >= lastAt(timeline))) {
    recordStatus(state, key, session, statusThen(session, time, limits), time);
  }
  if (!timeline || time - lastAt(timeline) < SAMPLE_MS) return;
  const sample = sampleOf(state, session, timeline, time);
  if (sample) append(state, key, sample);
}

/** Keeps those of listed sessions, and of the unlisted ones that changed last. */
export function dropOldTimelines({ timelines, sessions }: FleetState): void {
  if (timelines.size <= sessions.size + MAX_UNLISTED) return;
  const unlisted = [...timelines].filter(([key]) => !sessions.has(key));
  unlisted.sort(([, a], [, b]) => lastAt(b) - lastAt(a));
  for (const [key] of unlisted.slice(MAX_UNLISTED)) timelines.delete(key);
}

export function shiftTimelines({ timelines }: FleetState, by: number): void {
  for (const [key, timeline] of timelines) {
    timelines.set(
      key,
      timeline.map((value, i) => (i % WIDTH === 0 ? value + by : value)),
    );
  }
}

/** It ends with the present context and cost. */
export function timelineOf(state: FleetState, key: string, session: Session): TimelineEntry[] {
  const saved = state.timelines.get(key) ?? [];
  const numbers = [...saved, ...((saved.length > 0 && sampleOf(state, session, saved, session.lastEventAt)) || [])];
  return Array.from({ length: numbers.length / WIDTH }, (_, i): TimelineEntry => {
    const [at, index, tokens, window, cost] = numbers.slice(i * WIDTH, (i + 1) * WIDTH) as Point;
    const isStall = index >= FIRST_STALL;
    return {
      at: new Date(at).toISOString(),
      status: isStall ? 'stalled' : (STATES[index] as Status),
      stall_reason: isStall ? (STATES[index] as StallReason) : null,
      context_tokens: tokens === NOT_KNOWN ? undefined : tokens,
      context_ratio: tokens === NOT_KNOWN || window === NOT_KNOWN ? undefined : tokens / window,
      cost_usd: cost === NOT_KNOWN ? undefined : cost,
    };
  });
}
