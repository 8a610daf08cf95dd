// The stderr of `stella-serve`. Its turn records name no session, so each turn is listed as one.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { requireName, type Scope } from '../kit/decoding.ts';
import { asObject, asSeconds, type JsonObject, tokensOf } from '../kit/json.ts';
import { addOnce, remove } from './run.ts';

const MAX_OPEN_TURNS = 256;
const TURN_RECORDS: ReadonlySet<unknown> = new Set([
  'turn_created',
  'turn_settled',
  'turn_reclaimed',
  'reverse_timed_out',
]);
const OTHER_RECORDS: ReadonlySet<unknown> = new Set([
  ...['listening', 'stream_ended', 'session_created', 'session_deleted', 'request_completed', 'shutting_down'],
  ...['drain_completed', 'turn_refused', 'session_refused', 'session_reclaimed', 'reverse_abandoned'],
  ...['reverse_misrouted', 'unauthorized', 'host_rejected', 'accept_backoff', 'frame_unencodable'],
  ...['checkpoint_failed', 'accept_gave_up', 'reverse_dispatched', 'reverse_answered', 'connection_failed'],
]);

interface State {
  open: string[];
  /** Open turns whose host failed to answer. The log gives no other cause for an abort. */
  timedOut: string[];
}

function startSession(scope: Scope, emit: Emit): void {
  emit({ type: 'session_info', ...scope, mode: 'headless' });
  emit({ type: 'turn_started', ...scope, silent: true, fallback: true, only: true });
}

function endSession(scope: Scope, outcome: Outcome, emit: Emit): void {
  emit({ type: 'turn_ended', ...scope, id: idOf(scope), outcome });
  emit({ type: 'session_ended', ...scope, outcome });
}

/** Eight hex digits will repeat on a busy server, but not within one millisecond. */
function idOf({ session, time }: Scope): string {
  return `served\n${session}\n${time}`;
}

function reportTally(tally: JsonObject, scope: Scope, emit: Emit): void {
  const of = (field: string): number => tokensOf(tally, field);
  const id = idOf(scope);
  if (of('model_calls') > 0)
    emit({
      type: 'model_call',
      ...scope,
      id,
      calls: of('model_calls'),
      channel: 'server-log',
      thread: scope.session,
      delayed: true,
    });
  emit({
    type: 'tally',
    ...scope,
    id,
    // Frames that are forwarded for this turn count all of this, and name the tools.
    fallback: true,
    retries: of('retries'),
    tool_calls: of('tool_calls'),
    tool_failures: of('tools_failed'),
    stages: of('stages'),
    loops: of('loop_detections'),
    parks: of('parked_spans'),
    parks_woken: of('parked_spans_woken'),
    park_polls: of('parked_polls'),
    park_deadline_seconds: asSeconds(tally.parked_deadline_secs),
  });
}

function readSettled(record: JsonObject, scope: Scope, state: State, emit: Emit): void {
  const { session, time } = scope;
  if (!state.open.includes(session)) {
    const lasted = (asSeconds(record.duration_ms, 1000) ?? 0) * 1000;
    startSession({ session, time: time === undefined ? undefined : Math.max(0, Math.round(time - lasted)) }, emit);
  }
  reportTally(asObject(record.tally) ?? {}, scope, emit);
  remove(state.open, session);
  const abort = remove(state.timedOut, session) ? 'failed' : 'interrupted';
  endSession(scope, record.outcome === 'aborted' ? abort : 'completed', emit);
}

export const serverLog: Channel<State> = {
  name: 'server-log',
  recognises: ({ event, level, turn }) =>
    TURN_RECORDS.has(event) ? typeof turn === 'string' : OTHER_RECORDS.has(event) && typeof level === 'string',
  mayLack: ['usage'],
  resemblesTurnEdge: (record) => 'tally' in record && 'outcome' in record,
  start: () => ({ open: [], timedOut: [] }),
  decode(record, state, emit) {
    const time = parseTime(record.ts);
    if (record.event === 'listening') {
      // A server that starts with turns still open in its log did not live to settle them.
      for (const session of state.open.splice(0)) emit({ type: 'session_ended', session, time, killed: true });
    }
    if (!TURN_RECORDS.has(record.event)) return OTHER_RECORDS.has(record.event);
    const session = requireName(record.turn, 'turn is not a name');
    const scope = { session, time };
    if (record.event === 'turn_settled') readSettled(record, scope, state, emit);
    else if (record.event === 'reverse_timed_out') addOnce(state.timedOut, session);
    else if (record.event === 'turn_created') {
      addOnce(state.open, session, MAX_OPEN_TURNS);
      startSession(scope, emit);
    } else if (remove(state.open, session)) {
      // Reclaimed before it settled: its host went away.
      endSession(scope, 'interrupted', emit);
    }
    return true;
  },
};
