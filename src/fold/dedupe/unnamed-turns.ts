// OpenCode's database names a turn by its prompt. Turns that were counted from its server with no such name, as all
// those in the first release's checkpoints were, are known again by their times and their calls.
import type { SessionEvent } from '../../events/event.ts';
import type { ReportedSession } from './handover.ts';

export interface TurnCountedSession extends ReportedSession {
  lastEventAt: number;
  /** The id of the latest turn's start, by which output that names no session is matched with this one. */
  turnId?: string;
  /** How far turns with no id have been followed, and how far they have been counted. */
  unnamedTurns?: { seenAt: number; closedAt: number; hasNewCall?: boolean };
}

/** To be called before the event changes the session. */
export function isUnnamedTurnRetold(session: TurnCountedSession, event: SessionEvent): boolean {
  if (session.agent !== 'opencode' || event.fallback) return false;
  const { turn, lastTurn, lastEventAt } = session;
  const closedAt = turn?.startedAt ?? lastTurn?.endedAt;
  if (session.fullyReported && session.turnId === undefined && closedAt !== undefined)
    session.unnamedTurns = { ...session.unnamedTurns, seenAt: lastEventAt, closedAt };
  const { unnamedTurns: counted } = session;
  if (!counted || event.id === undefined || event.subagent !== undefined) return false;
  if (event.type === 'turn_started') return event.time < counted.seenAt;
  if (event.type !== 'turn_ended') return false;
  const { hasNewCall } = counted;
  counted.hasNewCall = undefined;
  return !hasNewCall && event.time < counted.closedAt;
}

/** A turn whose last call is news ended while the server was not followed, so it has yet to be counted. */
export function noteCallOfUnnamedTurn({ unnamedTurns }: TurnCountedSession, event: SessionEvent, isNew: boolean): void {
  if (unnamedTurns && event.type === 'model_call' && event.subagent === undefined) unnamedTurns.hasNewCall = isNew;
}
