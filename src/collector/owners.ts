// On a host that several users share, a session belongs to the user whose file or post began it. Session ids are
// public, since they are in the metrics, so naming one must not be enough to read or change that session.
import type { AgentEvent } from '../events/event.ts';
import { type Session, sessionKey } from '../fold/session.ts';
import type { FleetState } from '../fold/state.ts';
import { OWN_UID } from '../probes/process/peer.ts';

export class NotOwner extends Error {
  override readonly name = 'NotOwner';
}

/** `onlyOwner` is the user id of a caller who may see only their own, and is absent for one who may see everything. */
export function isOpenTo(onlyOwner: number | undefined, { uid }: { uid?: number }): boolean {
  return onlyOwner === undefined || uid === onlyOwner;
}

/** Remembers the last answer, since events come in runs and an unlisted session has to be unpacked. */
function sessionFinder({ sessions, forgotten }: FleetState): (event: AgentEvent) => Session | undefined {
  let last: [key: string, session: Session | undefined] | undefined;
  return ({ agent, session }) => {
    const key = sessionKey(agent, session);
    if (last?.[0] !== key) last = [key, sessions.get(key) ?? forgotten.get(key)];
    return last[1];
  };
}

/** Marks a user's posted events as theirs. Throws `NotOwner` if one is about a session that is not. */
export function claimPosted(state: FleetState, events: readonly AgentEvent[], uid: number): void {
  const sessionOf = sessionFinder(state);
  for (const event of events) {
    const known = sessionOf(event);
    if (known && known.uid !== uid) throw new NotOwner("one of its sessions has the id of another user's");
    event.uid = uid;
  }
}

/** Marks the events of a user's file as theirs. A file cannot be refused, so another user's id gets a suffix. */
export function claimRead(state: FleetState, events: readonly AgentEvent[], uid: number): void {
  const sessionOf = sessionFinder(state);
  for (const event of events) {
    const known = sessionOf(event);
    if (known && known.uid !== uid) {
      // The session was posted by a trusted sender, as from a container, or the file is of a user who may do anything.
      if (known.uid === undefined || uid === 0 || uid === OWN_UID) continue;
      event.session = `${event.session}~${uid}`;
    }
    event.uid = uid;
  }
}
