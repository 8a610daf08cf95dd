import type { EventOf, Outcome } from '../events/event.ts';
import { abandonParks, PARK_RULES } from './parks.ts';
import { later, type Session, type Turn } from './session.ts';
import type { Step } from './state.ts';
import { NO_TALLY } from './totals.ts';

export function startTurn(step: Step, event: EventOf<'turn_started'>): void {
  const { session } = step;
  const { time } = event;
  const latest = session.turn ?? session.lastTurn;
  const isHandover = latest?.provisional === true && !event.fallback;
  if (!event.fallback) session.fullyReported = true;
  if (isHandover && session.turn) {
    session.turn = { startedAt: Math.min(time, session.turn.startedAt), silent: event.silent };
    return;
  }
  if (isHandover && time <= (session.lastTurn?.endedAt ?? 0)) return;
  if (latest && time < latest.startedAt) return;
  // A silent fallback reports a turn only when it is over, by when another fallback may have told of the same one.
  const overlaps = session.turn !== undefined || time < (session.lastTurn?.endedAt ?? 0);
  if (event.fallback && event.silent && latest?.provisional && !latest.silent && overlaps) return;

  if (session.turn) closeTurn(step, time, 'interrupted');
  session.requests = session.requests.filter((request) => request.at > time);
  reopen(session, time);
  session.turn = { startedAt: time, silent: event.silent, provisional: event.fallback };
  session.progressAt = later(time, session.progressAt);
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
  const { session } = step;
  const { time, outcome = 'completed', fallback } = event;
  const latest = session.turn ?? session.lastTurn;
  const reportsOnlyEnds = !fallback && !session.fullyReported && session.provisionalEnds === undefined;
  if (latest && time < latest.startedAt) {
    // The end of an earlier turn, read late.
    if (!fallback) countUnlessProvisional(step, outcome);
  } else if (session.turn || !session.lastTurn || reportsOnlyEnds) {
    closeTurn(step, time, outcome);
  } else {
    // A second report of one end, as when a process is seen to leave before its last rows are read.
    if (session.lastTurn.provisional && !fallback) {
      countUnlessProvisional(step, outcome);
      session.lastTurn.provisional = undefined;
    }
    session.lastTurn.outcome = event.outcome ?? session.lastTurn.outcome;
    clearTurnWork(step, time);
  }
}

/** A fallback channel may have seen only some of a session's turns, so the count follows whichever saw more. */
function countUnlessProvisional({ session, tally }: Step, outcome: Outcome): void {
  // History that a fork copied was never on the fork's fallback channel.
  if (tally === NO_TALLY) return;
  if (session.provisionalEnds) session.provisionalEnds--;
  else tally.add('agent_turns_total', [session.agent, outcome]);
}

export function closeTurn(step: Step, time: number, outcome: Outcome): void {
  const { session, tally } = step;
  const { turn } = session;
  tally.add('agent_turns_total', [session.agent, outcome]);
  if (turn) tally.observe('agent_turn_duration_seconds', [session.agent], Math.max(0, time - turn.startedAt) / 1000);
  if (turn?.provisional) session.provisionalEnds = (session.provisionalEnds ?? 0) + 1;
  session.lastTurn = { startedAt: time, ...turn, endedAt: time, outcome };
  session.turn = undefined;
  clearTurnWork(step, time);
}

/** Goes by time, since a subagent's file may have been read ahead of its parent's. */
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
