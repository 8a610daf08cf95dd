// A fallback or delayed channel can be read before the full one, which then tells of the same work under other ids.
// For events that `decide` lets through, this file matches the two accounts up.
import type { EventOf } from '../../events/event.ts';

export interface Turn {
  startedAt: number;
  /** Its channel says nothing inside a turn, so silence is not a hang. */
  silent?: boolean;
  /** Opened by a fallback channel. */
  provisional?: boolean;
}

export interface ContextReading {
  used?: number;
  at: number;
  delayed?: boolean;
}

/** The part of a session that counting once reads, and the four fields that only it writes. */
export interface ReportedSession {
  agent: string;
  turn?: Turn;
  lastTurn?: Turn & { endedAt: number };
  requests: readonly unknown[];
  context?: ContextReading;

  /** A channel that is no fallback has started a turn. */
  fullyReported?: boolean;
  /** Turns that a fallback has counted, and that the full channel has yet to report. */
  provisionalEnds?: number;
  /** What a fallback counted with no id, by counter, and the full channel has yet to repeat. */
  countedAhead?: Record<string, number>;
  /** Some call came without the id by which a delayed report would be known for a repeat. */
  hasUnjoinedCalls?: boolean;
}

// Turns are left to `provisionalEnds`: any channel may close a fallback's turn, and only a late end repeats one.
const REPEATED_COUNTERS: ReadonlySet<string> = new Set([
  'agent_tool_calls_total',
  'agent_tool_failures_total',
  'model_retries_total',
  'parked_spans_total',
  'parked_spans_woken_total',
]);

/** How much of `amount` to count. What a fallback counts `ahead` is noted, and taken off the full channel's count. */
export function settleCount(
  session: ReportedSession,
  counts: 'ahead' | 'remainder',
  name: string,
  amount: number,
): number {
  if (!REPEATED_COUNTERS.has(name)) return amount;
  const ahead = session.countedAhead?.[name] ?? 0;
  const repeated = counts === 'ahead' ? 0 : Math.min(ahead, amount);
  session.countedAhead = { ...session.countedAhead, [name]: counts === 'ahead' ? ahead + amount : ahead - repeated };
  return amount - repeated;
}

/** The turn that is open after this start, or undefined if the start changes nothing. */
export function matchTurnStart(
  session: ReportedSession,
  { time, silent, fallback }: EventOf<'turn_started'>,
): { turn: Turn; isNew: boolean } | undefined {
  if (!fallback) session.fullyReported = true;
  const { turn, lastTurn } = session;
  const latest = turn ?? lastTurn;
  const lastEndAt = lastTurn?.endedAt ?? 0;
  const isHandover = latest?.provisional && !fallback;
  // The full channel takes over the turn that a fallback opened.
  if (isHandover && turn) return { turn: { startedAt: Math.min(time, turn.startedAt), silent }, isNew: false };
  // The full channel starts a turn that a fallback has already seen to its end.
  if (isHandover && time <= lastEndAt) return undefined;
  // The start of an earlier turn, read late.
  if (latest && time < latest.startedAt) return undefined;
  // A silent fallback reports a turn only when it is over, by when another fallback may have told of the same one.
  if (fallback && silent && latest?.provisional && !latest.silent && (turn || time < lastEndAt)) return undefined;
  return { turn: { startedAt: time, silent, provisional: fallback }, isNew: true };
}

/** Which turn an end belongs to, and whether that turn is yet to be counted. `mayCount` is false for a fork's copy. */
export function matchTurnEnd(
  session: ReportedSession,
  { time, fallback }: EventOf<'turn_ended'>,
  mayCount: boolean,
): { of: 'earlier' | 'current' | 'last'; counts: boolean } {
  const { turn, lastTurn } = session;
  const latest = turn ?? lastTurn;
  // The end of an earlier turn, read late.
  if (latest && time < latest.startedAt)
    return { of: 'earlier', counts: !fallback && mayCount && isUncounted(session) };
  // The end of the open turn. From a source that reports no starts, every end is that of a new turn.
  const reportsOnlyEnds = !fallback && !session.fullyReported && session.provisionalEnds === undefined;
  if (turn || !lastTurn || reportsOnlyEnds) return { of: 'current', counts: true };
  // A second report of one end, as when a process is seen to leave before its last rows are read.
  if (fallback || !lastTurn.provisional) return { of: 'last', counts: false };
  // The full channel confirms the end of a fallback's turn.
  lastTurn.provisional = undefined;
  return { of: 'last', counts: mayCount && isUncounted(session) };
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
