// A fallback or delayed channel can be read before the full one, which then tells of the same work under other ids.
// For events that `decide` lets through, this file matches the two accounts up.
import type { EventOf } from '../../events/event.ts';

export interface Turn {
  startedAt: number;
  /** Its channel says nothing inside a turn, so silence is not a hang. */
  silent?: boolean;
  /** Opened by a fallback channel. */
  provisional?: boolean;
  /** The session has no other. */
  only?: boolean;
  /** A fallback has counted it, so its end does not. */
  isCounted?: boolean;
}

export interface ContextReading {
  used?: number;
  at: number;
  delayed?: boolean;
}

/** The part of a session that counting once reads, and the five fields that only it writes. */
export interface ReportedSession {
  agent: string;
  project?: string;
  turn?: Turn;
  lastTurn?: Turn & { endedAt: number };
  requests: readonly unknown[];
  context?: ContextReading;

  /** A channel that is no fallback has started a turn. */
  fullyReported?: boolean;
  /** Turns that a fallback has counted, and that the full channel has yet to report. */
  provisionalEnds?: number;
  /** How many ends of turns each fallback has reported, by its `channel`. */
  fallbackEnds?: Record<string, number>;
  /** What a fallback counted with no id, by counter, and the full channel has yet to repeat. */
  countedAhead?: Record<string, number>;
  /** Some call came without the id by which a delayed report would be known for a repeat. */
  hasUnjoinedCalls?: boolean;
}

const MAX_FALLBACKS = 8;

// Turns are left to `provisionalEnds`: any channel may close a fallback's turn, and only a late end repeats one.
const REPEATED_COUNTERS: ReadonlySet<string> = new Set([
  'agent_tool_calls_total',
  'agent_tool_failures_total',
  'model_retries_total',
  'parked_spans_total',
  'parked_spans_woken_total',
  'parked_polls_total',
  'parked_deadline_secs_total',
  'agent_stages_total',
  'agent_loops_detected_total',
]);

export const isRepeatedCounter = (name: string): boolean => REPEATED_COUNTERS.has(name);

/** How much of `amount` to count. What a fallback counts `ahead` is noted, and taken off the full channel's count. */
export function settleCount(
  session: ReportedSession,
  counts: 'ahead' | 'remainder',
  name: string,
  amount: number,
): number {
  if (!isRepeatedCounter(name)) return amount;
  const ahead = session.countedAhead?.[name] ?? 0;
  const repeated = counts === 'ahead' ? 0 : Math.min(ahead, amount);
  session.countedAhead = { ...session.countedAhead, [name]: counts === 'ahead' ? ahead + amount : ahead - repeated };
  return amount - repeated;
}

/** The turn that is open after this start, or undefined if the start changes nothing. */
export function matchTurnStart(
  session: ReportedSession,
  { time, silent, fallback, only }: EventOf<'turn_started'>,
): { turn: Turn; isNew: boolean } | undefined {
  if (!fallback) session.fullyReported = true;
  const { turn, lastTurn } = session;
  const latest = turn ?? lastTurn;
  const lastEndAt = lastTurn?.endedAt ?? 0;
  const isHandover = latest?.provisional && !fallback;
  // The full channel starts a turn that a fallback has already seen to its end.
  if (isHandover && time <= lastEndAt) return undefined;
  // The full channel takes over the turn that a fallback opened.
  if (isHandover && turn) return { turn: { startedAt: Math.min(time, turn.startedAt), silent, only }, isNew: false };
  // The session's one turn is over, but the full channel has no times, and so seems to start another.
  if (isHandover && only) return { turn: { startedAt: time, silent, only, isCounted: true }, isNew: true };
  // The start of an earlier turn, read late, or that of the session's one turn, told again.
  if (latest && (time < latest.startedAt || (only && fallback && time < lastEndAt))) return undefined;
  // A silent fallback reports a turn only when it is over, by when another fallback may have told of the same one.
  if (fallback && silent && latest?.provisional && !latest.silent && (turn || time < lastEndAt)) return undefined;
  // The same turn, the other way round.
  if (fallback && !silent && !turn && latest?.provisional && latest.silent && time < lastEndAt) return undefined;
  return { turn: { startedAt: time, silent, only, provisional: fallback }, isNew: true };
}

/** Which turn an end belongs to, and whether that turn is yet to be counted. `mayCount` is false for a fork's copy. */
export function matchTurnEnd(
  session: ReportedSession,
  event: EventOf<'turn_ended'>,
  mayCount: boolean,
): { of: 'earlier' | 'current' | 'last'; counts: boolean } {
  const { time, fallback } = event;
  const { turn, lastTurn } = session;
  const latest = turn ?? lastTurn;
  const ends = fallback && mayCount ? noteFallbackEnd(session, event) : 0;
  // The end of an earlier turn, read late.
  if (latest?.only && time < latest.startedAt) return { of: 'earlier', counts: false };
  if (latest && time < latest.startedAt) {
    return { of: 'earlier', counts: fallback ? isBeyondCounted(session, ends) : mayCount && isUncounted(session) };
  }
  // The end of the open turn. From a source that reports no starts, every end is that of a new turn.
  const reportsOnlyEnds = !fallback && !session.fullyReported && session.provisionalEnds === undefined;
  if (turn || !lastTurn || reportsOnlyEnds) return { of: 'current', counts: true };
  // A second report of one end, as when a process is seen to leave before its last rows are read.
  if (fallback || !lastTurn.provisional) return { of: 'last', counts: isBeyondCounted(session, ends) };
  // The full channel confirms the end of a fallback's turn.
  lastTurn.provisional = undefined;
  return { of: 'last', counts: mayCount && isUncounted(session) };
}

/** Returns how many turns this fallback has now ended. An end with no id may be a second report, and is left out. */
function noteFallbackEnd(session: ReportedSession, { id, channel = 'output' }: EventOf<'turn_ended'>): number {
  if (id === undefined) return 0;
  const ends = new Map(Object.entries(session.fallbackEnds ?? {}));
  const count = (ends.get(channel) ?? 0) + 1;
  if (ends.set(channel, count).size <= MAX_FALLBACKS) session.fallbackEnds = Object.fromEntries(ends);
  return count;
}

/** A fallback's late end counts if that fallback has ended more turns than all of them together have counted. */
function isBeyondCounted(session: ReportedSession, ends: number): boolean {
  if (ends <= (session.provisionalEnds ?? 0)) return false;
  session.provisionalEnds = (session.provisionalEnds ?? 0) + 1;
  return true;
}

/** To be called whenever the open turn is closed, by its end or by anything else. */
export function noteTurnClosed(session: ReportedSession): void {
  if (session.turn?.provisional) session.provisionalEnds = (session.provisionalEnds ?? 0) + 1;
}

/** Sets a full channel's end off against one that a fallback counted, so the count follows whichever saw more turns. */
function isUncounted(session: ReportedSession): boolean {
  if (!session.provisionalEnds) return true;
  session.provisionalEnds--;
  return false;
}

/** The event's reading of the context, unless the session has a better one. A delayed one yields to any other kind. */
export function newerReading(
  { context }: ReportedSession,
  { time, delayed }: EventOf<'model_call' | 'context' | 'compaction'>,
  used: number | undefined,
): ContextReading | undefined {
  const isNewer = !context || (Boolean(delayed) === Boolean(context.delayed) ? time >= context.at : !delayed);
  return isNewer ? { used, at: time, delayed } : undefined;
}

/** A delayed answer is not to a request that was made, or made again, after it. */
export function isStaleAnswer({ time, delayed }: EventOf<'input_resolved'>, askedAt: number): boolean {
  return delayed === true && askedAt > time;
}
