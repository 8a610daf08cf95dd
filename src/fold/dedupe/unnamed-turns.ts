// OpenCode's database names a turn by its prompt. Turns that were counted from its server with no such name, as all
// those in the first release's checkpoints were, are known again by their times and their calls.
import type { SessionEvent } from '../../events/event.ts';
import type { Session } from '../session.ts';

/** To be called before the event changes the session. */
export function isUnnamedTurnRetold(session: Session, event: SessionEvent): boolean {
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
export function noteCallOfUnnamedTurn({ unnamedTurns }: Session, event: SessionEvent, isNew: boolean): void {
  if (unnamedTurns && event.type === 'model_call' && event.subagent === undefined) unnamedTurns.hasNewCall = isNew;
}
