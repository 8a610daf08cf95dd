// What every agent's hooks have in common. Where the agent's files are read too, the counts come from the files.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from './agent.ts';
import { pushBounded, requireName, type Scope } from './decoding.ts';
import { asName, asObject, type JsonObject } from './json.ts';

/** A saved log holds many sessions, and a killed one fires no hook to end it. */
const MAX_SESSIONS = 64;

export interface HookedSession extends Scope {
  described?: boolean;
  turn?: { id: string | undefined; startedAt: number | undefined } | undefined;
}

interface HookFormat<State> {
  agent: string;
  recognises(payload: JsonObject): boolean;
  sessionOf(payload: JsonObject): string | undefined;
  start(session: string): State;
  decode(payload: JsonObject, state: State, emit: Emit): void;
}

/** Payloads carry no time, so the route wraps each as a saved log does. */
export function hookRecord(agent: string, payload: JsonObject, receivedAt: number): JsonObject {
  return { agent, received_at: new Date(receivedAt).toISOString(), payload };
}

export const sessionIdOf = (payload: JsonObject): string | undefined => asName(payload.session_id);

function payloadOf(record: JsonObject): JsonObject {
  return ('received_at' in record && asObject(record.payload)) || record;
}

export function hookChannel<State extends HookedSession>(format: HookFormat<State>): Channel<State[]> {
  return {
    name: 'hooks',
    recognises: (record) =>
      'received_at' in record && 'agent' in record
        ? record.agent === format.agent
        : format.recognises(payloadOf(record)),
    start: () => [],
    mayLack: ['usage', 'turns'],
    decode(record, sessions, emit) {
      const payload = payloadOf(record);
      const session = requireName(format.sessionOf(payload), 'the payload names no session');
      const index = sessions.findIndex((each) => each.session === session);
      const state = (index < 0 ? undefined : sessions.splice(index, 1)[0]) ?? format.start(session);
      pushBounded(sessions, state, MAX_SESSIONS);
      state.time = parseTime(record.received_at);
      format.decode(payload, state, emit);
      return true;
    },
  };
}

/** What the reader of one kind of hook is given. */
export interface HookCall<State> {
  payload: JsonObject;
  state: State;
  scope: Scope;
  emit: Emit;
}

/** A `decode` for payloads that name their event and carry the agent's own time, which orders them among its files' rows. */
export function byEventName<State extends HookedSession>(
  readers: ReadonlyMap<string, (hook: HookCall<State>) => void>,
  subagentOf?: (payload: JsonObject) => string | undefined,
): HookFormat<State>['decode'] {
  return (payload, state, emit) => {
    const event = requireName(payload.hook_event_name, 'hook_event_name is not a name');
    state.time = parseTime(payload.timestamp) ?? state.time;
    describeOnce(asName(payload.cwd), state, emit);
    const scope = { session: state.session, subagent: subagentOf?.(payload), time: state.time };
    readers.get(event)?.({ payload, state, scope, emit });
  };
}

/** Marks events that the agent's files report better. Once those are read, such an event is only a sign of life. */
export function asFallback(emit: Emit): Emit {
  return (event) => emit({ ...event, fallback: true });
}

export function describeOnce(cwd: string | undefined, state: HookedSession, emit: Emit): void {
  if (state.described || cwd === undefined) return;
  state.described = true;
  emit({ type: 'session_info', session: state.session, time: state.time, cwd, shows_prompts: true });
}

/**
 * Says only that the agent is busy, which never reads as a hang: there may be no hook for this turn's end.
 * The turn itself is reported when it is over, so it cannot cut short the same turn on the agent's output stream.
 */
export function openTurn(id: string | undefined, state: HookedSession, emit: Emit): void {
  if (state.turn) return;
  state.turn = { id, startedAt: state.time };
  emit({ type: 'activity', session: state.session, time: state.time, state: 'busy', fallback: true });
}

/** With no outcome, the turn is left for the files to count. */
export function closeTurn(outcome: Outcome | undefined, state: HookedSession, emit: Emit): void {
  const { session, time, turn } = state;
  state.turn = undefined;
  if (turn && outcome) {
    // Under the files' own id, their report of the turn would be dropped as a repeat.
    const name = turn.id ?? turn.startedAt;
    const id = name === undefined ? undefined : `hook:${session}:${name}`;
    emit({ type: 'turn_started', session, time: turn.startedAt, id, silent: true, fallback: true });
    emit({ type: 'turn_ended', session, time, id, outcome, channel: 'hooks', fallback: true });
  }
  emit({ type: 'activity', session, time, state: 'idle', fallback: true });
}
