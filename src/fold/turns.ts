import type { EventOf, Outcome } from '../events/event.ts';
import { matchTurnEnd, matchTurnStart, noteTurnClosed } from './dedupe/handover.ts';
import { abandonParks, PARK_RULES } from './parks.ts';
import { later, type Session, type Turn } from './session.ts';
import type { Step } from './state.ts';
import { NO_TALLY } from './totals.ts';

export function startTurn(step: Step, event: EventOf<'turn_started'>): void {
  const { session } = step;
  const { time } = event;
  const start = matchTurnStart(session, event);
  if (!start) return;
  if (start.isNew) {
    if (session.turn) closeTurn(step, time, 'interrupted');
    session.requests = session.requests.filter((request) => request.at > time);
    reopen(session, time);
    session.progressAt = later(time, session.progressAt);
  }
  session.turn = start.turn;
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

export function closeTurn(step: Step, time: number, outcome: Outcome): void {
  const { session, tally } = step;
  const { turn } = session;
  tally.add('agent_turns_total', [session.agent, outcome]);
  if (turn) tally.observe('agent_turn_duration_seconds', [session.agent], Math.max(0, time - turn.startedAt) / 1000);
  noteTurnClosed(session);
  session.lastTurn = { startedAt: time, ...turn, endedAt: time, outcome };
  session.turn = undefined;
  clearTurnWork(step, time);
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
