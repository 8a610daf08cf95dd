// The output of `opencode run --format json`. It names no model or subagent, and its turns are inferred.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { objectAt, type Scope } from '../kit/decoding.ts';
import { asName, asObject, asText } from '../kit/json.ts';
import { type Call, callOf, decodeTool, outcomeOfError, required } from './parts.ts';

interface Run {
  /** The session whose turn is open. */
  working?: string;
  /** A call that ends the turn, unless the next line shows that it wrote a compaction's summary. */
  last?: Call;
}

const TYPES = /^(?:step_start|step_finish|text|reasoning|tool_use|error)$/;

function startTurn(run: Run, scope: Scope, id: string | undefined, emit: Emit): void {
  if (run.working === scope.session) return;
  run.working = scope.session;
  emit({ type: 'session_info', ...scope, mode: 'headless' });
  // Nothing is printed while a tool or a subagent runs, however long, so silence proves no hang.
  emit({ type: 'turn_started', ...scope, id, fallback: true, silent: true });
}

function endTurn(run: Run, { session, time }: Scope, id: string | undefined, outcome: Outcome, emit: Emit): void {
  run.working = undefined;
  emit({ type: 'turn_ended', session, time, id, outcome, fallback: true });
}

function flush(run: Run, emit: Emit): void {
  const { last } = run;
  if (last === undefined) return;
  run.last = undefined;
  emit(last);
  endTurn(run, last, last.id, 'completed', emit);
}

export const run: Channel<Run> = {
  name: 'run',
  recognises: (record) => TYPES.test(asText(record.type) ?? '') && asName(record.sessionID) !== undefined,
  start: () => ({}),
  flush,
  decode(record, state, emit) {
    if (!TYPES.test(asText(record.type) ?? '')) return false;
    const scope = { session: required(record.sessionID, 'sessionID'), time: parseTime(record.timestamp) };
    if (record.type === 'error') {
      const id = scope.time === undefined ? undefined : `${scope.session}:${scope.time}`;
      flush(state, emit);
      startTurn(state, scope, id, emit);
      endTurn(state, scope, id, outcomeOfError(record.error), emit);
      return true;
    }
    const part = objectAt(record, 'part');
    // All that can throw comes first, so that a bad record does not lose the held call.
    const id = required(part.id, 'part.id');
    const call = record.type === 'step_finish' ? callOf(part, scope) : undefined;
    if (asObject(part.metadata)?.compaction_continue === true) {
      if (state.last) emit({ ...state.last, role: 'auxiliary', delayed: true });
      emit({ type: 'compaction', ...scope, id: state.last?.id ?? id, fallback: true });
      state.last = undefined;
    }
    flush(state, emit);
    startTurn(state, scope, id, emit);
    if (record.type === 'tool_use') decodeTool(part, scope, emit);
    else if (call === undefined) emit({ type: 'heartbeat', ...scope, fallback: true });
    else if (part.reason === 'tool-calls' || part.reason === 'unknown') emit(call);
    else state.last = call;
    return true;
  },
};
