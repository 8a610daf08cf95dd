import type { Park } from './session.ts';
import type { StatusLimits } from './state.ts';

/** Facts about a session that no event carries. Absent means "could not tell". */
export interface ProbeFacts {
  process?: 'alive' | 'gone';
  /** The process has yet to be looked for, so the session must not be forgotten as one that has none. */
  isPending?: boolean;
  /** The process is stopped: `suspended` by a person at its terminal, or `frozen` with nobody there. */
  stopped?: 'suspended' | 'frozen';
  /** Its command line is that of a headless run, whatever its files say. */
  isHeadless?: boolean;
  /** When it last went on after being stopped. */
  continuedAt?: number;
  /** What the title of the agent's terminal says. */
  shows?: 'asking' | 'working';
  /** When that title last went from asking to working. */
  allowedAt?: number;
  /** The start of a command that is still running, and that the agent started for its open calls. */
  commandAt?: number;
  /** No such command runs, and a person could have been asked. */
  hasNoCommand?: boolean;
  /** The agent's tools that always start one. */
  commandTools?: readonly string[];
  /** The latest write by an open tool. */
  outputAt?: number;
  /** The latest write by a park that streams its output. */
  parkOutputAt?: number;
  outputLine?: string;
  /** Cores that the open tools' processes used over the last 30 s. */
  toolCpu?: number;
  /** When part of a model's response last arrived on the agent's socket. */
  responseAt?: number;
  /** When a response was last seen to lie unread there. */
  unreadAt?: number;
}

/** The time at which status is judged, and how time is measured up to it. */
export interface Moment {
  now: number;
  limits: StatusLimits;
  /** Spans in which the host was asleep, oldest first. */
  sleeps?: readonly Span[];
  /** Spans in which the collector was down. Agents may have run on, so these do count as silence. */
  outages?: readonly Span[];
}

export type Span = readonly [from: number, to: number];

function overlap(time: number, now: number, spans: readonly Span[] | undefined): number {
  let sum = 0;
  for (const [from, to] of spans ?? []) sum += Math.max(0, Math.min(to, now) - Math.max(from, time));
  return sum;
}

/** Milliseconds since `time`, without those in which the host slept. */
export function awakeSince(time: number, { now, sleeps }: Moment): number {
  return now - time - overlap(time, now, sleeps);
}

/** Milliseconds since `time` in which the collector ran, and so could have raised an alert. */
export function watchedSince(time: number, moment: Moment): number {
  return awakeSince(time, moment) - overlap(time, moment.now, moment.outages);
}

/** The moment at which the host had been awake for `duration` since `time`. */
export function afterAwake(time: number, duration: number, { sleeps }: Moment): number {
  let end = time + duration;
  for (const [from, to] of sleeps ?? []) if (from < end) end += Math.max(0, to - Math.max(from, time));
  return end;
}

/** A park with no deadline of its own is given `max_silence`. */
export function parkDeadline(park: Park, limits: StatusLimits): number {
  if (park.allowedMs !== undefined) return park.startedAt + park.allowedMs;
  return (park.renewedAt ?? park.startedAt) + limits.max_silence;
}

/** Whether a park is short of its deadline plus the grace. An agent's timers stop while the host sleeps. */
export function isParkPending(park: Park, moment: Moment): boolean {
  const allowed = parkDeadline(park, moment.limits) - park.startedAt;
  return awakeSince(park.startedAt, moment) < allowed + moment.limits.park_grace;
}
