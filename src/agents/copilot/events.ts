// `session-state/<id>/events.jsonl`: a session and its subagents. A fork copies its parent's records with their ids.
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { objectAt, requireName, tryTotals } from '../kit/decoding.ts';
import type { Fields } from '../kit/fields.ts';
import { whole } from '../kit/fields.ts';
import { asName, asObject, type JsonObject } from '../kit/json.ts';
import {
  armSchedule,
  cancelParks,
  cancelSchedule,
  endLimit,
  endSubagent,
  noteNotification,
  noteTick,
  parkOnSubagent,
} from './parks.ts';
import { RECORD_TYPES } from './record-types.ts';
import { newState, type Row, type State, threadOf } from './state.ts';
import { answerPermission, endTool, requestPermission, startTool } from './tools.ts';
import { continueTurn, endStep, endTurn, noteError, setCompacting } from './turns.ts';
import { noteCompaction, noteResponse, noteTotals, noteUsage } from './usage.ts';

const PATH = /(?:^|\/)session-state\/([^/]+)\/events\.jsonl$/;

const placeOf = (context: JsonObject | undefined): { cwd?: string; branch?: string } => ({
  cwd: asName(context?.cwd),
  branch: asName(context?.branch),
});

function startSession({ data, scope, emit }: Row): void {
  emit({ type: 'session_started', ...scope, ...placeOf(asObject(data.context)), model: asName(data.selectedModel) });
}

/** Whatever a process left open went with it. */
function dropOpenWork(row: Row): void {
  row.state.requests = [];
  row.state.subagents = [];
  row.state.process = { calls: 0 };
  endTurn(row, row.data.shutdownType === 'error' ? 'failed' : 'interrupted');
  setCompacting(row, false);
  cancelParks(row);
}

function resume(row: Row): void {
  const { alreadyInUse, sessionWasActive, continuePendingWork } = row.data;
  if (!alreadyInUse && !sessionWasActive && !continuePendingWork) dropOpenWork(row);
  startSession(row);
}

function shutDown(row: Row): boolean {
  const isUnderstood = tryTotals(() => noteTotals(row));
  dropOpenWork(row);
  row.emit({ type: 'session_ended', ...row.scope, outcome: row.data.shutdownType === 'error' ? 'failed' : undefined });
  return isUnderstood;
}

function changeModel({ data, scope, emit }: Row): void {
  // Only the terminal UI announces its model as it starts.
  const mode = data.source === 'startup' ? 'interactive' : undefined;
  emit({ type: 'session_info', ...scope, model: asName(data.newModel), mode });
}

function notePrompt(row: Row): void {
  noteTick(row);
  if (row.scope.subagent !== undefined && !row.thread.isStarted) parkOnSubagent(row);
  continueTurn(row);
}

function startSubagent(row: Row): void {
  row.thread.isStarted = true;
  if (row.data.executionMode === 'background') parkOnSubagent(row);
}

function startStep(row: Row): void {
  row.thread.step = { id: row.id };
  endLimit(row);
  continueTurn(row);
}

function startCompaction(row: Row): void {
  if (row.state.isInTurn || row.scope.subagent !== undefined) continueTurn(row);
  else setCompacting(row, true);
}

function endCompaction(row: Row): boolean {
  if (row.scope.subagent === undefined) setCompacting(row, false);
  return tryTotals(() => noteCompaction(row));
}

function completeTask({ data, thread }: Row): void {
  if (thread.step && data.success !== false) thread.step.response = 'answer';
}

function abort(row: Row): void {
  if (row.scope.subagent === undefined) row.state.requests = [];
  endTurn(row, 'interrupted');
}

const heartbeat = ({ scope, emit }: Row): void => emit({ type: 'heartbeat', ...scope });

/** A handler returns false if it understood only part of its record. */
const HANDLERS = new Map<unknown, (row: Row) => unknown>([
  ['session.start', startSession],
  ['session.resume', resume],
  ['session.shutdown', shutDown],
  ['session.model_change', changeModel],
  ['session.context_changed', ({ data, scope, emit }) => emit({ type: 'session_info', ...scope, ...placeOf(data) })],
  ['session.error', noteError],
  ['session.usage_record', noteUsage],
  ['session.compaction_start', startCompaction],
  ['session.compaction_complete', endCompaction],
  ['session.task_complete', completeTask],
  ['session.schedule_created', armSchedule],
  ['session.schedule_rearmed', armSchedule],
  ['session.schedule_cancelled', cancelSchedule],
  ['user.message', notePrompt],
  ['assistant.turn_start', startStep],
  ['assistant.message', noteResponse],
  ['assistant.turn_end', endStep],
  ['assistant.fusion_phase_completed', heartbeat],
  ['abort', abort],
  ['tool.execution_start', startTool],
  ['tool.execution_complete', endTool],
  ['permission.requested', requestPermission],
  ['permission.completed', answerPermission],
  ['subagent.started', startSubagent],
  ['subagent.completed', (row) => endSubagent(row, row.scope.subagent)],
  ['subagent.failed', (row) => endSubagent(row, row.scope.subagent)],
  ['system.notification', noteNotification],
]);

/** For the records that the file and the output share. */
export function decodeRecord(record: JsonObject, state: State, emit: Emit): boolean {
  const handle = HANDLERS.get(record.type);
  if (!handle) return RECORD_TYPES.has(record.type);
  const data = objectAt(record, 'data');
  // Older versions name a subagent only by the call that started it.
  const subagent = asName(record.agentId ?? data.parentToolCallId);
  const scope = { session: state.session, subagent, time: parseTime(record.timestamp) };
  return handle({ id: asName(record.id), data, scope, state, thread: threadOf(state, subagent), emit }) !== false;
}

const USAGE: Fields = {
  ...whole('model inputTokens outputTokens cacheReadTokens cacheWriteTokens duration'),
  copilotUsage: { totalNanoAiu: true },
};

const FIELDS: Fields = {
  ...whole('type id agentId'),
  timestamp: 'time',
  data: {
    ...whole(`sessionId selectedModel newModel source cwd branch alreadyInUse sessionWasActive continuePendingWork
      shutdownType modelMetrics originatingMessageId success postCompactionTokens id intervalMs at nextRunAt recurring
      model apiCallId outputTokens parentToolCallId toolCallId toolName mcpServerName arguments requestId
      resolvedByHook executionMode cancelled message`),
    context: whole('cwd branch'),
    usage: { ...USAGE, ...whole('interactionType maxPromptTokens quotaSnapshots') },
    compactionTokensUsed: USAGE,
    toolRequests: { toolCallId: true },
    shellExecution: { exitCode: true },
    result: { content: true },
    permissionRequest: whole('toolCallId fullCommandText intention'),
    kind: whole('type agentId shellId'),
  },
};

export const events: Channel<State> = {
  name: 'events',
  fields: FIELDS,
  // Older versions give tokens only at shutdown.
  defersUsage: ({ type }) => type === 'assistant.message',
  recognises: ({ type, data }, { path = '' }) =>
    type === 'session.start' ? asObject(data)?.sessionId !== undefined : PATH.test(path) && RECORD_TYPES.has(type),
  start: ({ path = '', session }) => newState(asName(PATH.exec(path)?.[1]) ?? session),
  decode(record, state, emit) {
    if (record.type === 'session.start') {
      state.session = requireName(objectAt(record, 'data').sessionId, 'data.sessionId is not a name');
    }
    return decodeRecord(record, state, emit);
  },
};
