// Events in, state out. No clock and no I/O: the same log always gives the same state.
import type { AgentEvent, EventOf } from '../events/event.ts';
import { hash64, remembering } from '../events/hash.ts';
import { dispatch } from './dispatch.ts';
import { tallyFor } from './handover.ts';
import type { Head, SessionEvent } from './head.ts';
import { later, newSession, type Session, sessionKey } from './session.ts';
import { noteHeartbeat } from './silence.ts';
import type { FleetState, Step } from './state.ts';
import { isDismissed } from './status.ts';
import { countIfCut, NO_TALLY } from './totals.ts';
import { foldCall } from './usage.ts';

const keyOf = remembering((agent: string) => remembering((session: string) => sessionKey(agent, session)));
const scopeOf = remembering((agent: string) => remembering((type: string) => hash64(type, hash64(agent))));
const ownerOf = remembering((key: string) => hash64(key)[0]);

export function fold(state: FleetState, event: AgentEvent): void {
  const { type, time, id, subagent, fallback, delayed } = event;
  const agent = state.totals.label('agent', event.agent);
  if (type === 'quota') {
    noteQuota(state, agent, event as EventOf<'quota'>);
    return;
  }
  const key = keyOf(agent)(event.session);
  if (type === 'session_withdrawn') {
    state.sessions.delete(key);
    return;
  }
  // Once a fuller channel has taken over, a fallback's events never reach `apply`, which is what spots repeats.
  if (fallback && type !== 'model_call' && isRepeat(state, id, key, type)) return;
  const listed = state.sessions.get(key);
  const session = listed ?? state.forgotten.get(key) ?? newSession(agent, event.session, time);
  const head: Head = { type, time, id, subagent, fallback, delayed };
  const step: Step = { state, session, tally: tallyFor(state.tally, session, head) };
  if (!foldInto(step, event as SessionEvent, head, key)) return;
  countIfCut(step.tally, session.id);
  if (!listed) state.forgotten.delete(key);
  state.sessions.set(key, session);
}

/** Returns whether the session is to be listed for this event. */
function foldInto(step: Step, event: SessionEvent, head: Head, key: string): boolean {
  const { state, session } = step;
  const { type, fallback } = head;
  if (head.delayed && type === 'input_resolved') {
    if (session.requests.length === 0) return false;
  } else if (head.delayed && session.fullyReported) {
    // The fuller channel has the word on how the session stands, and on whether it is still listed.
    if (type === 'model_call' && !fallback && apply(step, event, head, key)) {
      (state.sessions.has(key) ? state.sessions : state.forgotten).set(key, session);
    }
    return false;
  }

  if (fallback && session.fullyReported) {
    // The fuller channel tells what happened. This one can still show life, within a turn.
    if (!session.turn) return false;
    // With no id in common, only this channel can close what it opened before the handover.
    const closes = event.type === 'tool_ended' || (event.type === 'woken' && event.park !== undefined);
    if (closes && head.id === undefined) dispatch({ ...step, tally: NO_TALLY }, event, head);
    noteLife(session, event, { ...head, type: 'heartbeat', subagent: undefined });
    return true;
  }
  if (!apply(step, event, head, key)) return false;
  noteLife(session, event, head);
  return true;
}

/** Whether this id was seen before under this key and type. Afterwards it has been. */
function isRepeat({ ids }: FleetState, id: string | undefined, key: string, type: string): boolean {
  if (id === undefined) return false;
  const hash = hash64(id, hash64(type, hash64(key, hash64('repeat'))));
  if (ids.get(hash) !== undefined) return true;
  ids.add(hash, 0);
  return false;
}

/** Returns false for a repeat. A copy in another session, as in a fork, moves that session but no counter. */
function apply(step: Step, event: SessionEvent, head: Head, key: string): boolean {
  const { type, id } = head;
  if (type !== 'model_call' && id === undefined) {
    dispatch(step, event, head);
    return true;
  }
  const scope = scopeOf(event.agent)(type);
  // A delayed report has an owner of its own, so that the fuller channel's still moves the session.
  const owner = ownerOf(head.delayed ? `${key}\ndelayed` : key);
  if (type === 'model_call') return foldCall(step, event as EventOf<'model_call'>, scope, owner);

  const hash = hash64(id ?? '', scope);
  const firstOwner = step.state.ids.get(hash);
  if (firstOwner === owner) return false;
  if (firstOwner === undefined) step.state.ids.add(hash, owner);
  dispatch(firstOwner === undefined ? step : { ...step, tally: NO_TALLY }, event, head);
  return true;
}

function isWindingDown(event: SessionEvent, type: Head['type']): boolean {
  if (type === 'activity') return (event as EventOf<'activity'>).state === 'idle';
  return ['session_ended', 'turn_ended', 'tool_ended', 'park_cancelled'].includes(type);
}

function noteLife(session: Session, event: SessionEvent, { type, time, subagent }: Head): void {
  if (type === 'session_dismissed' || type === 'session_info' || type === 'pull_request') return;
  if (type === 'context' && (event as EventOf<'context'>).used === undefined) return;
  // Killing what one has dismissed is no new work.
  if (isDismissed(session) && isWindingDown(event, type)) session.dismissedAt = later(time, session.dismissedAt);
  session.lastEventAt = later(time, session.lastEventAt);
  if (type === 'heartbeat' || type === 'model_retry') {
    noteHeartbeat(session, time);
  } else if (type !== 'tool_output' && time > session.lastSolidAt) {
    session.lastSolidAt = time;
    session.longestGap = undefined;
  }
  if (type !== 'session_started' && type !== 'session_ended') {
    session.signalled = true;
    session.launchedAt = undefined;
  }
  if (subagent === undefined) return;
  const awaited = session.parks.find((park) => park.id === subagent);
  if (awaited) awaited.renewedAt = later(time, awaited.renewedAt);
}

const MAX_QUOTAS = 1000;

function noteQuota(state: FleetState, agent: string, event: EventOf<'quota'>): void {
  const profile = state.totals.label('profile', event.profile ?? 'default');
  const window = state.totals.label('window', event.window);
  const key = [agent, profile, window].join('\n');
  if (isRepeat(state, event.id, key, event.type)) return;
  if (event.time < (state.quotas.get(key)?.at ?? 0)) return;
  const quota = { agent, profile, window, usedRatio: event.used_ratio, resetsAt: event.resets_at, at: event.time };
  state.quotas.setNewest(key, quota, MAX_QUOTAS);
}
