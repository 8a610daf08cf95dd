// The output of `copilot -p --output-format json`: the file's records, less usage, plus passing ones.
// Only its last line names the session. Until then it reports under a stand-in, which it then withdraws.
import type { DecodedEvent, EventOf } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { asFallback } from '../kit/hooks.ts';
import { asName, asObject, asText, type JsonObject } from '../kit/json.ts';
import { decodeRecord } from './events.ts';
import { RECORD_TYPES } from './record-types.ts';
import { newState, type State } from './state.ts';

interface Run {
  state: State;
  /** The latest turn. Its end is held back, so that the last one is counted under the session's real name. */
  turn?: Pick<DecodedEvent, 'id' | 'time'>;
  end?: (Pick<DecodedEvent, 'id' | 'time'> & Pick<EventOf<'turn_ended'>, 'outcome'>) | undefined;
}

const STREAMING = /^assistant\.\w+_delta$/;

function holdingEnds(run: Run, emit: Emit): Emit {
  return (event) => {
    const { session, id, time } = event;
    if (event.type === 'turn_ended') {
      run.end = { id, time, outcome: event.outcome };
      emit({ type: 'turn_may_be_over', session, time, outcome: event.outcome });
      return;
    }
    if (event.type === 'turn_started') {
      if (run.end) emit({ type: 'turn_ended', session, ...run.end });
      else emit({ type: 'session_info', session, time, mode: 'headless' });
      run.turn = { id, time };
      run.end = undefined;
    }
    emit(event);
  };
}

function decodeResult(record: JsonObject, run: Run, emit: Emit): void {
  const { state, turn, end } = run;
  const session = asName(record.sessionId) ?? state.session;
  const time = end?.time ?? parseTime(record.timestamp);
  const outcome = end?.outcome ?? (record.exitCode === 0 ? 'completed' : 'failed');
  // A script may run the agent again.
  Object.assign(run, { state: newState(state.session), turn: undefined, end: undefined });
  if (session !== state.session) emit({ type: 'session_withdrawn', session: state.session, time });
  emit({ type: 'session_info', session, time: turn?.time ?? time, mode: 'headless' });
  if (!turn) return;
  emit({ type: 'turn_started', session, ...turn, fallback: true });
  emit({ type: 'turn_ended', session, time, id: turn.id && `output:${turn.id}`, outcome, fallback: true });
}

export const stream: Channel<Run> = {
  name: 'stream',
  recognises: (record) => RECORD_TYPES.has(record.type) && 'parentId' in record && asObject(record.data) !== undefined,
  start: ({ session }) => ({ state: newState(session) }),
  mayLack: ['usage'],
  resemblesTurnEdge: (record) => 'exitCode' in record && 'sessionId' in record,
  decode(record, run, emit) {
    const scope = { session: run.state.session, subagent: asName(record.agentId), time: parseTime(record.timestamp) };
    const { toolCallId, partialOutput } = asObject(record.data) ?? {};
    const call = asName(toolCallId);
    // The file has neither retries nor a running tool's output, so those two are no fallback.
    if (record.type === 'assistant.turn_retry') {
      emit({ type: 'model_retry', ...scope, id: asName(record.id), fallback: false });
    } else if (record.type === 'tool.execution_partial_result' && call) {
      emit({ type: 'tool_output', ...scope, call, detail: asText(partialOutput), fallback: false });
    } else if (STREAMING.test(asText(record.type) ?? '')) emit({ type: 'heartbeat', ...scope, fallback: true });
    else if (record.type === 'result') decodeResult(record, run, emit);
    else return decodeRecord(record, run.state, holdingEnds(run, asFallback(emit)));
    return true;
  },
};
