import type { EventOf, Outcome, SessionEvent } from '../events/event.ts';
import { matchTurnEnd, matchTurnStart, noteTurnClosed } from './dedupe/handover.ts';
import { awakeSince, type Moment } from './moment.ts';
import { abandonParks, PARK_RULES } from './parks.ts';
import { later, type Session, type Turn } from './session.ts';
import type { Step } from './state.ts';
import { NO_TALLY } from './totals.ts';

export function startTurn(step: Step, event: EventOf<'turn_started'>): void {
  const { session } = step;
  const { time } = event;
  const isLive = session.ended === undefined && session.goneAt === undefined;
  if (event.under_way && isLive && session.turn && !session.turn.provisional) return;
  const start = matchTurnStart(session, event);
  if (!start) return;
  if (start.isNew) {
    if (session.turn) closeTurn(step, time);
    session.requests = session.requests.filter((request) => request.at > time);
    reopen(session, time);
    session.failures = undefined;
    dequeueWake(session, time);
    session.progressAt = later(time, session.progressAt);
  }
  session.turn = start.turn;
  session.turnId = event.id;
}

/** Work that begins after a session's end means that it was resumed, by a process that may not be known yet. */
function reopen(session: Session, time: number): void {
  const overAt = session.ended?.at ?? session.goneAt;
  if (overAt === undefined || time < overAt) return;
  if (session.process && session.process.at <= overAt) session.process = undefined;
  if (session.activity && session.activity.at <= overAt) session.activity = undefined;
  session.ended = undefined;
  session.goneAt = undefined;
}

export function endTurn(step: Step, event: EventOf<'turn_ended'>): void {
  const { session, tally } = step;
  const { time, outcome = 'completed' } = event;
  const end = matchTurnEnd(session, event, tally !== NO_TALLY);
  if (end.of === 'current') closeTurn(step, time, outcome);
  else if (end.counts) tally.add('agent_turns_total', [session.agent, outcome]);
  if (end.of === 'last' && session.lastTurn) {
    session.lastTurn.outcome = event.outcome ?? session.lastTurn.outcome;
    clearTurnWork(step, time);
  }
}

/** With no outcome given, the turn ended at its possible end if it has one, and else was interrupted. */
export function closeTurn(step: Step, closedAt: number, given?: Outcome): void {
  const { session, tally } = step;
  const { turn, possibleEnd } = session;
  const { at: time, outcome } = (!given && possibleEnd) || { at: closedAt, outcome: given ?? 'interrupted' };
  if (!turn?.isCounted) tally.add('agent_turns_total', [session.agent, outcome]);
  if (turn && !turn.isCounted)
    tally.observe('agent_turn_duration_seconds', [session.agent], Math.max(0, time - turn.startedAt) / 1000);
  noteTurnClosed(session);
  session.lastTurn = { startedAt: time, ...turn, endedAt: time, outcome };
  session.turn = undefined;
  session.possibleEnd = undefined;
  session.failures = undefined;
  clearTurnWork(step, closedAt);
}

/** Work that began after `time` is kept, since a subagent's file may have been read ahead of its parent's. */
function clearTurnWork(step: Step, time: number): void {
  const { session } = step;
  session.tools = session.tools.filter((tool) => tool.startedAt > time);
  session.requests = session.requests.filter((request) => request.at > time);
  abandonParks(step, (park) => !PARK_RULES[park.kind].outlivesTurn && park.startedAt <= time);
}

/** The turn under way, once the agent's own word on its activity is taken into account. */
export function currentTurn({ turn, lastTurn, activity, parks, fullyReported }: Session): Turn | undefined {
  if (turn) return activity?.state === 'idle' && activity.at > turn.startedAt ? undefined : turn;
  if (activity?.state !== 'busy' || (lastTurn && activity.at <= lastTurn.endedAt)) return undefined;
  // Busy with no prompt on record is a compaction, or a turn whose rows have yet to land, or background work.
  if (parks.some((park) => park.kind === 'background')) return undefined;
  return { startedAt: activity.at, silent: !fullyReported };
}

/** The events by which the main thread shows that its turn goes on. */
const WORK: ReadonlySet<string> = new Set([
  'model_call',
  'model_retry',
  'heartbeat',
  'tool_started',
  'tool_ended',
  'compaction',
]);

/** Notes where the open turn may have ended, and takes that back when more work follows. */
export function notePossibleEnd(session: Session, event: SessionEvent): void {
  if (event.subagent !== undefined || !session.turn) return;
  if (event.type === 'turn_may_be_over') {
    if (event.time >= session.turn.startedAt)
      session.possibleEnd = { at: event.time, outcome: event.outcome ?? 'completed' };
  } else if (session.possibleEnd && event.time >= session.possibleEnd.at && WORK.has(event.type)) {
    if (event.type !== 'model_call' || event.role !== 'auxiliary') session.possibleEnd = undefined;
  }
}

/** Whether a registry of processes, which shows every prompt and every turn's end, says that the agent is at work. */
export function isBusyByRegistry({ process, activity, parks }: Session): boolean {
  // A registry says busy for background work too.
  return process !== undefined && activity?.state === 'busy' && !parks.some((park) => park.kind === 'background');
}

/** The open turn's possible end, unless something shows that the turn goes on. */
export function likelyEnd(session: Session): Session['possibleEnd'] {
  const { possibleEnd, tools } = session;
  if (!possibleEnd || isBusyByRegistry(session)) return undefined;
  // A subagent's tools may be those of background work, which outlives the turn.
  return tools.some((tool) => tool.subagent === undefined) ? undefined : possibleEnd;
}

/** As `currentTurn`, but a turn is over once `hang_timeout` has passed since its likely end. */
export function turnAt(session: Session, moment: Moment): Turn | undefined {
  const end = likelyEnd(session);
  return end && awakeSince(end.at, moment) >= moment.limits.hang_timeout ? undefined : currentTurn(session);
}

export function queueWake(session: Session, time: number): void {
  const isBetweenTurns = session.turn ? likelyEnd(session) !== undefined : time >= (session.lastTurn?.endedAt ?? 0);
  if (isBetweenTurns) session.wakeQueuedAt ??= time;
}

export function dequeueWake(session: Session, time: number): void {
  if (time >= (session.wakeQueuedAt ?? 0)) session.wakeQueuedAt = undefined;
}
