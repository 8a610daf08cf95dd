// When a person is told of a session, by the wall's notifications and by the bell of `status --watch`.
import type { SessionView } from '../fold/view.ts';
import { STATUS_LOOKS } from './appearance.ts';

export const keyOf = ({ agent, id }: SessionView): string => `${agent}\n${id}`;

/** The alert that its status raises, which is also the name of its runbook. */
export function alertOf({ status }: SessionView): string | undefined {
  if (status === 'stalled') return 'AgentStalled';
  return status === 'needs_input' ? 'AgentNeedsInput' : undefined;
}

export function needOf(session: SessionView): string | undefined {
  if (alertOf(session)) return STATUS_LOOKS[session.status].title;
  return session.awaits_person ? 'Finished' : undefined;
}

/** The sessions by `keyOf`, as they were at one moment of the collector's clock, in epoch seconds. */
export interface Look {
  at: number;
  sessions: Map<string, SessionView>;
}

export function lookAt(sessions: SessionView[], at: number): Look {
  return { at, sessions: new Map(sessions.map((session) => [keyOf(session), session])) };
}

export function hasNewNeed(session: SessionView, last: Look): boolean {
  const before = last.sessions.get(keyOf(session));
  if (!needOf(session)) return false;
  if (!before || needOf(before) !== needOf(session)) return true;
  // A short turn can begin and end between two looks. The status cannot show that: a dev server keeps it at working,
  // and changes it by ending.
  if (session.awaits_person)
    return (session.finished_turn_start ?? 0) > (before.last_event ?? Number.POSITIVE_INFINITY);
  // A request can be answered, and the next one made, between two looks.
  const hasWorked = session.status === 'needs_input' && session.last_event !== before.last_event;
  return hasWorked && (session.status_since ?? 0) > Math.max(last.at, before.status_since ?? Number.POSITIVE_INFINITY);
}
