// Events in, state out. No clock and no I/O: the same log always gives the same state.

import type { AgentEvent, SessionEvent } from '../events/event.ts';
import { memoize } from '../events/hash.ts';
import { type Decision, decide, IGNORE, WAIT } from './dedupe/decide.ts';
import { isRepeatedCounter, settleCount } from './dedupe/handover.ts';
import { isUnnamedTurnRetold, noteCallOfUnnamedTurn } from './dedupe/unnamed-turns.ts';
import { dispatch } from './dispatch.ts';
import { labelValue } from './labels.ts';
import { limitListing, limitListingSoon } from './listing-limit.ts';
import { noteQuota } from './quotas.ts';
import { keyCache, later, newSession, type Session, sessionKey } from './session.ts';
import { noteHeartbeat } from './silence.ts';
import type { FleetState, Step, Waiting } from './state.ts';
import { isDismissed } from './status.ts';
import { recordEvent, recordSilence } from './timeline.ts';
import { countIfTruncated, NO_TALLY, type Tally } from './totals.ts';
import { notePossibleEnd } from './turns.ts';
import { costOf, countCall, countStatedCost, countUnpriced, noteCall } from './usage.ts';
import { addWaiting, takeDue, takeWaiting } from './waiting.ts';

/** Older events are left out of timelines, which would slow the catch-up of a long history. */
const TIMELINE_MS = 7 * 86_400_000;

const agentOf = memoize(labelValue);
const keyOf = keyCache();

/**
 * With `arrivedAt`, a poorer channel's report may wait for a better one, and the caller must call `foldDue` later.
 * Without it, everything counts at once.
 */
export function fold(state: FleetState, event: AgentEvent, arrivedAt?: number): void {
  // The agent is part of a session's identity, so it is never capped here. The counters cap it as a label.
  const agent = agentOf(event.agent);
  state.totals.at(event.time);
  countIfTruncated(state.tally, event.agent);
  const { type } = event;
  if (type === 'quota') noteQuota(state, agent, event);
  else if (type === 'session_withdrawn') state.sessions.delete(sessionKey(agent, event.session));
  else foldIntoSession(state, agent, event, arrivedAt);
}

/**
 * Counts what has waited long enough at `now`, or has nothing left to wait for. A collector calls it before each
 * review, and anyone with infinity to end every wait.
 */
export function foldDue(state: FleetState, now: number): void {
  for (const key of [...state.waiting.keys()]) {
    const known = state.sessions.get(key) ?? state.forgotten.get(key);
    for (const item of takeDue(state, key, known ?? newSession('', '', now), now)) {
      if (item.kind !== 'count') fold(state, item.call);
      else state.totals.at(known?.lastEventAt ?? item.since);
      if (item.kind !== 'call') changeSession(state, key, (session) => countLate(state, session, item));
    }
  }
  if (!Number.isFinite(now)) return;
  state.isCaughtUp = true;
  state.totals.at(now);
  limitListing(state, now);
}

function changeSession(state: FleetState, key: string, change: (session: Session) => void): void {
  const table = state.sessions.has(key) ? state.sessions : state.forgotten;
  const session = table.get(key);
  if (!session) return;
  change(session);
  table.set(key, session);
}

function countLate(state: FleetState, session: Session, item: Exclude<Waiting, { kind: 'call' }>): void {
  if (item.kind === 'count') tallyFor(state.tally, session, 'ahead').add(item.name, item.labels, item.amount);
  else if (item.calls > 0 && costOf(state, session, item.call) === undefined) {
    countUnpriced({ state, session, tally: state.tally }, item.call, item.calls);
  }
}

function foldIntoSession(state: FleetState, agent: string, event: SessionEvent, arrivedAt?: number): void {
  const key = keyOf(agent)(event.session);
  const listed = state.sessions.get(key);
  const session = listed ?? state.forgotten.get(key) ?? newSession(agent, event.session, event.time);
  if (isUnnamedTurnRetold(session, event)) return;
  const mayWait = arrivedAt !== undefined;
  const decision = decide(state.ids, key, session, event, (call) => costOf(state, session, call), mayWait);
  noteCallOfUnnamedTurn(session, event, (decision.call?.added.calls ?? 0) > 0);
  if (decision === WAIT && mayWait && event.type === 'model_call') {
    addWaiting(state, key, { kind: 'call', since: arrivedAt, call: event });
  }
  if (decision === IGNORE || decision === WAIT) return;

  const { counts, moves, life, lists, call, costs } = decision;
  const tally =
    counts === 'ahead' && mayWait ? waitingTally(state, key, arrivedAt) : tallyFor(state.tally, session, counts);
  const step: Step = { state, session, tally };
  const isHistory = state.isReadingOld || (arrivedAt ?? 0) - event.time > TIMELINE_MS;
  const limits = isHistory || !(listed || lists) ? undefined : state.settings.timelines;
  if (limits && life !== 'none') recordSilence(state, key, session, event.time, limits);
  session.uid ??= event.uid;
  if (event.homeUser !== undefined) session.user ||= labelValue(event.homeUser);
  const { fullyReported } = session;
  if (call && counts !== 'no') countCall(step, call);
  if (call?.awaitsCost && mayWait) {
    addWaiting(state, key, { kind: 'cost', since: arrivedAt, call: call.whole, calls: call.added.calls });
  }
  if (costs) {
    for (const [model, usd] of costs) countStatedCost(step, event.time, model, usd);
    takeWaiting(state, key, ({ kind }) => kind === 'cost');
  }
  if (call && moves) noteCall(step, call);
  if (!call && moves) dispatch(step, event);
  // The full channel has come in time, and counts the same work under its own names.
  if (session.fullyReported && !fullyReported) takeWaiting(state, key, ({ kind }) => kind === 'count');
  if (moves) notePossibleEnd(session, event);
  if (life === 'itself') noteLife(session, event);
  if (life === 'heartbeat') noteLife(session, { type: 'heartbeat', agent, session: session.id, time: event.time });
  if (limits && moves) recordEvent(state, key, session, event, limits);

  if (lists) countIfTruncated(state.tally, session.id);
  if (lists && !listed) state.forgotten.delete(key);
  if (listed) state.sessions.changed.add(key);
  else (lists ? state.sessions : state.forgotten).set(key, session);
  if (lists && !listed) limitListingSoon(state, arrivedAt ?? event.time);
}

function tallyFor(tally: Tally, session: Session, counts: Decision['counts']): Tally {
  if (counts === 'yes') return tally;
  if (counts === 'no') return NO_TALLY;
  return {
    add: (name, labels, amount = 1) => tally.add(name, labels, settleCount(session, counts, name, amount)),
    observe: (name, labels, value) => tally.observe(name, labels, value),
  };
}

/** Holds back the counts that a full channel would repeat. */
function waitingTally(state: FleetState, key: string, since: number): Tally {
  return {
    add(name, labels, amount = 1) {
      if (isRepeatedCounter(name)) addWaiting(state, key, { kind: 'count', since, name, labels, amount });
      else state.tally.add(name, labels, amount);
    },
    observe: (name, labels, value) => state.tally.observe(name, labels, value),
  };
}

function isWindingDown(event: SessionEvent): boolean {
  if (event.type === 'activity') return event.state === 'idle';
  return ['session_ended', 'turn_ended', 'turn_may_be_over', 'tool_ended', 'park_cancelled'].includes(event.type);
}

function noteLife(session: Session, event: SessionEvent): void {
  const { type, time, subagent } = event;
  if (type === 'session_dismissed' || type === 'session_info' || type === 'pull_request') return;
  if (type === 'context' && event.used === undefined) return;
  // A person who dismisses a session often stops it next, and the events of that must not undo the dismissal.
  if (isDismissed(session) && isWindingDown(event)) session.dismissedAt = later(time, session.dismissedAt);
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
