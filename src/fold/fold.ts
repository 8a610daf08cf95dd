// Events in, state out. No clock and no I/O: the same log always gives the same state.
import type { AgentEvent, EventOf } from '../events/event.ts';
import type { TotalName } from './counters.ts';
import { tallyFor } from './handover.ts';
import { hash64, remembering } from './hash.ts';
import { UNKNOWN } from './labels.ts';
import { endSession, noteFacts, startSession } from './lifecycle.ts';
import { cancelPark, openPark, wakePark } from './parks.ts';
import { notePullRequest } from './pull-requests.ts';
import { noteActivity, requestInput, resolveInput } from './requests.ts';
import { later, newSession, type Session, sessionKey } from './session.ts';
import { noteHeartbeat } from './silence.ts';
import type { FleetState, Step } from './state.ts';
import { isDismissed } from './status.ts';
import { endTool, noteToolOutput, startTool } from './tools.ts';
import { countIfCut, NO_TALLY } from './totals.ts';
import { endTurn, startTurn } from './turns.ts';
import { foldCall, foldContext } from './usage.ts';

type SessionEvent = Exclude<AgentEvent, { type: 'quota' | 'session_withdrawn' }>;

const keyOf = remembering((agent: string) => remembering((session: string) => sessionKey(agent, session)));
const scopeOf = remembering((agent: string) => remembering((type: string) => hash64(type, hash64(agent))));
const ownerOf = remembering((key: string) => hash64(key)[0]);

export function fold(state: FleetState, event: AgentEvent): void {
  const agent = state.totals.label('agent', event.agent);
  if (event.type === 'quota') {
    noteQuota(state, agent, event);
    return;
  }
  const key = keyOf(agent)(event.session);
  if (event.type === 'session_withdrawn') {
    state.sessions.delete(key);
    return;
  }
  // Once a fuller channel has taken over, a fallback's events never reach `apply`, which is what spots repeats.
  if (event.fallback && event.type !== 'model_call' && isRepeat(state, event.id, key, event.type)) return;
  const session = state.sessions.get(key) ?? state.forgotten.get(key) ?? newSession(agent, event.session, event.time);
  const step: Step = { state, session, tally: tallyFor(state.tally, session, event) };

  if (event.delayed && event.type === 'input_resolved') {
    if (session.requests.length === 0) return;
  } else if (event.delayed && session.fullyReported) {
    // The fuller channel has the word on how the session stands, and on whether it is still listed.
    if (event.type !== 'model_call' || event.fallback || !apply(step, event, key)) return;
    (state.sessions.has(key) ? state.sessions : state.forgotten).set(key, session);
    return;
  }

  if (event.fallback && session.fullyReported) {
    // The fuller channel tells what happened. This one can still show life, within a turn.
    if (!session.turn) return;
    // With no id in common, only this channel can close what it opened before the handover.
    const closes = event.type === 'tool_ended' || (event.type === 'woken' && event.park !== undefined);
    if (closes && event.id === undefined) dispatch({ ...step, tally: NO_TALLY }, event);
    noteLife(session, { type: 'heartbeat', agent, session: event.session, time: event.time });
  } else if (apply(step, event, key)) {
    noteLife(session, event);
  } else {
    return;
  }
  countIfCut(step.tally, session.id);
  state.forgotten.delete(key);
  state.sessions.set(key, session);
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
function apply(step: Step, event: SessionEvent, key: string): boolean {
  if (event.type !== 'model_call' && event.id === undefined) {
    dispatch(step, event);
    return true;
  }
  const scope = scopeOf(event.agent)(event.type);
  // A delayed report has an owner of its own, so that the fuller channel's still moves the session.
  const owner = ownerOf(event.delayed ? `${key}\ndelayed` : key);
  if (event.type === 'model_call') return foldCall(step, event, scope, owner);

  const hash = hash64(event.id ?? '', scope);
  const firstOwner = step.state.ids.get(hash);
  if (firstOwner === owner) return false;
  if (firstOwner === undefined) step.state.ids.add(hash, owner);
  dispatch(firstOwner === undefined ? step : { ...step, tally: NO_TALLY }, event);
  return true;
}

const PARENT_ONLY: ReadonlySet<string> = new Set(['session_ended', 'turn_started', 'turn_ended', 'activity']);

function dispatch(step: Step, event: Exclude<SessionEvent, { type: 'model_call' }>): void {
  if (event.subagent !== undefined && PARENT_ONLY.has(event.type)) return;
  const { session, tally } = step;
  switch (event.type) {
    case 'session_started':
      (event.subagent === undefined ? startSession : noteFacts)(step, event);
      break;
    case 'session_info':
      noteFacts(step, event);
      break;
    case 'session_ended':
      endSession(step, event);
      break;
    case 'session_dismissed':
      session.dismissedAt = later(event.time, session.lastSolidAt);
      break;
    case 'turn_started':
      startTurn(step, event);
      break;
    case 'turn_ended':
      endTurn(step, event);
      break;
    case 'activity':
      noteActivity(step, event);
      break;
    case 'model_retry':
      tally.add('model_retries_total', [session.agent]);
      break;
    case 'stage':
      tally.add('agent_stages_total', [session.agent]);
      break;
    case 'loop_detected':
      tally.add('agent_loops_detected_total', [session.agent]);
      break;
    case 'context':
    case 'compaction':
      foldContext(step, event);
      break;
    case 'tool_started':
      startTool(step, event);
      break;
    case 'tool_output':
      noteToolOutput(step, event);
      break;
    case 'tool_ended':
      endTool(step, event);
      break;
    case 'input_requested':
      requestInput(step, event);
      break;
    case 'input_resolved':
      resolveInput(step, event);
      break;
    case 'parked':
      openPark(step, event);
      break;
    case 'woken':
      wakePark(step, event);
      break;
    case 'park_cancelled':
      cancelPark(step, event);
      break;
    case 'pull_request':
      notePullRequest(step, event);
      break;
    case 'tally':
      addTally(step, event);
      break;
    case 'heartbeat':
      break;
    default:
      event satisfies never;
  }
}

function isWindingDown(event: SessionEvent): boolean {
  if (event.type === 'activity') return event.state === 'idle';
  return ['session_ended', 'turn_ended', 'tool_ended', 'park_cancelled'].includes(event.type);
}

function noteLife(session: Session, event: SessionEvent): void {
  const { type, time } = event;
  if (type === 'session_dismissed' || type === 'session_info' || type === 'pull_request') return;
  if (type === 'context' && event.used === undefined) return;
  // Killing what one has dismissed is no new work.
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
  if (event.subagent === undefined) return;
  const awaited = session.parks.find((park) => park.id === event.subagent);
  if (awaited) awaited.renewedAt = later(time, awaited.renewedAt);
}

function addTally({ session, tally }: Step, event: EventOf<'tally'>): void {
  const counts: [TotalName, number | undefined, ...string[]][] = [
    ['model_retries_total', event.retries],
    ['agent_tool_calls_total', event.tool_calls, UNKNOWN],
    ['agent_tool_failures_total', event.tool_failures, UNKNOWN],
    ['agent_stages_total', event.stages],
    ['agent_loops_detected_total', event.loops],
    ['parked_spans_total', event.parks, 'poll'],
    ['parked_spans_woken_total', event.parks_woken, 'poll'],
    ['parked_spans_abandoned_total', Math.max(0, (event.parks ?? 0) - (event.parks_woken ?? 0)), 'poll'],
    ['parked_polls_total', event.park_polls, 'poll'],
    ['parked_deadline_secs_total', event.park_deadline_seconds, 'poll'],
  ];
  for (const [name, amount, ...labels] of counts) if (amount) tally.add(name, [session.agent, ...labels], amount);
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
