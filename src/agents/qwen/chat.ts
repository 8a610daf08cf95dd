// `chats/<session>.jsonl`, and the files of its subagents, which have the same rows.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Channel } from '../kit/agent.ts';
import { objectAt, requireName } from '../kit/decoding.ts';
import { type Fields, StartingWith } from '../kit/fields.ts';
import { asCount, asName, asObject, asObjects, asText, type JsonObject } from '../kit/json.ts';
import { NOTIFICATION, noteParkCall, readNotification, readParkResult, readTimer } from './background.ts';
import { type Chat, endTurn, noteResult, type Row, startTurn } from './chat-turns.ts';
import { endTool, INPUT, startTool } from './shared.ts';
import { readTelemetry, UI_EVENT } from './telemetry.ts';

const FIELDS: Fields = {
  uuid: true,
  sessionId: true,
  timestamp: 'time',
  type: true,
  subtype: true,
  cwd: true,
  gitBranch: true,
  agentId: true,
  forkedFrom: { sessionId: true },
  contextWindowSize: true,
  usageMetadata: { promptTokenCount: true },
  message: {
    parts: {
      text: new StartingWith(NOTIFICATION),
      functionCall: { id: true, name: true, args: INPUT },
      functionResponse: { id: true, name: true, response: { output: true } },
    },
  },
  toolCallResult: { callId: true, status: true, resultDisplay: { status: true } },
  systemPayload: {
    uiEvent: UI_EVENT,
    info: { compressionStatus: true, newTokenCount: true, newTokenCountIsEstimated: true },
    backgroundTask: { status: true },
    rawCommand: true,
    state: true,
  },
};

const IGNORED_SUBTYPES: ReadonlySet<unknown> = new Set(
  `agent_bootstrap agent_launch_prompt agent_retry agent_session_ready at_command attribution_snapshot
  background_task_completed branch_checkpoint custom_title goal_state managed_session_commit_v1 managed_session_event_v1
  managed_session_header_v1 omni_recall parent_session session_artifact_event session_artifact_snapshot session_model
  session_source session_sources_snapshot user_text_elements`.split(/\s+/),
);
const OUTCOMES: ReadonlyMap<unknown, Outcome> = new Map([
  ['completed', 'completed'],
  ['cancelled', 'interrupted'],
  ['error', 'failed'],
] as const);
const COMPRESSED = 1;
const MAX_OPEN_CALLS = 64;
const QUIT = /^\/(?:quit|exit)\s*$/;

const partsOf = (record: JsonObject): JsonObject[] => asObjects(asObject(record.message)?.parts);

function readUser(record: JsonObject, row: Row): void {
  const { scope, chat, emit } = row;
  const { subtype } = record;
  if (subtype === 'notification') readNotification(partsOf(record), row);
  if (subtype === 'cron') readTimer(row);
  // A server records a task's notification when it arrives, whether or not a turn follows.
  if (asObject(record.systemPayload)?.backgroundTask !== undefined) return;
  if (subtype === 'mid_turn_user_message' || (subtype === 'notification' && chat.turn === 'open')) {
    emit({ type: 'heartbeat', ...scope });
    return;
  }
  // A session may be resumed headless. In a terminal, the snapshot that follows each prompt sets this again.
  if (subtype === undefined) emit({ type: 'session_info', ...scope, hides_interrupts: false });
  startTurn(row);
}

function startCalls(record: JsonObject, row: Row): string[] {
  return asObjects(partsOf(record).map((part) => part.functionCall)).flatMap(({ id, name, args }) => {
    const call = asName(id);
    if (call === undefined) return [];
    startTool(row.scope, call, name, args, row.emit);
    noteParkCall(call, name, args, row);
    return call;
  });
}

function readAssistant(record: JsonObject, row: Row): void {
  const { scope, chat, emit } = row;
  const window = asCount(record.contextWindowSize);
  if (window) emit({ type: 'context', ...scope, window });
  if (!partsOf(record).some((part) => asObject(part.functionCall))) {
    endTurn(row, 'completed');
    return;
  }
  // After a failure, this is what had arrived of a response that broke off.
  if (chat.turn === 'failed') return;
  // A hook or a retry can carry the work on with no new prompt.
  if (chat.turn === undefined) startTurn(row);
  chat.batch = { open: startCalls(record, row).slice(-MAX_OPEN_CALLS), cancelled: 0, finished: 0 };
}

function readToolResult(record: JsonObject, row: Row): void {
  const { callId, status, resultDisplay } = asObject(record.toolCallResult) ?? {};
  for (const response of asObjects(partsOf(record).map((part) => part.functionResponse))) {
    const call = asName(response.id ?? callId);
    if (call === undefined) continue;
    endTool(row.scope, call, status === 'error', row.emit);
    noteResult(row, call, status === 'cancelled');
    if (status !== 'success') continue;
    readParkResult(call, response, resultDisplay, row);
    // With `--json-schema` this call is the answer, and the model is not called again.
    if (response.name === 'structured_output') endTurn(row, 'completed');
  }
}

function readCompression({ info }: JsonObject, { id, scope, emit }: Row): void {
  const { compressionStatus, newTokenCount, newTokenCountIsEstimated } = asObject(info) ?? {};
  if (compressionStatus !== COMPRESSED) return;
  emit({ type: 'compaction', ...scope, id, used: newTokenCountIsEstimated ? undefined : asCount(newTokenCount) });
}

function readSystem(record: JsonObject, row: Row): boolean {
  const payload = asObject(record.systemPayload) ?? {};
  switch (record.subtype) {
    case 'ui_telemetry':
      return readTelemetry(objectAt(payload, 'uiEvent'), row);
    case 'chat_compression':
      readCompression(payload, row);
      return true;
    case 'file_history_snapshot':
      // Taken only where a person is at the session, and so may press Esc.
      row.emit({ type: 'session_info', ...row.scope, hides_interrupts: true });
      return true;
    case 'slash_command':
      if (QUIT.test(asText(payload.rawCommand) ?? '')) row.emit({ type: 'session_ended', ...row.scope });
      return true;
    case 'turn_result':
      endTurn(row, OUTCOMES.get(payload.state) ?? 'completed');
      return true;
    case 'goal_turn_end':
      endTurn(row, 'completed');
      return true;
    case 'rewind':
      endTurn(row, 'interrupted');
      return true;
    default:
      return IGNORED_SUBTYPES.has(record.subtype);
  }
}

/** The session's own file has a subagent's usage and the ends of its calls. Only their starts are news. */
function readSubagent(record: JsonObject, row: Row): void {
  if (record.type === 'assistant') startCalls(record, row);
}

/** A fork begins with a copy of its parent's rows, of which only the size of the context is its own. */
function readCopy(record: JsonObject, { scope, emit }: Row): void {
  const used = asCount(asObject(record.usageMetadata)?.promptTokenCount);
  if (used) emit({ type: 'context', ...scope, used, window: asCount(record.contextWindowSize) });
}

const READERS: ReadonlyMap<unknown, (record: JsonObject, row: Row) => void> = new Map([
  ['user', readUser],
  ['assistant', readAssistant],
  ['tool_result', readToolResult],
]);

export const chat: Channel<Chat> = {
  name: 'chat',
  // Claude Code's rows have the same envelope, but neither of these.
  recognises: (record) =>
    typeof record.sessionId === 'string' &&
    typeof record.uuid === 'string' &&
    (Array.isArray(asObject(record.message)?.parts) || 'systemPayload' in record),
  start: () => ({}),
  fields: FIELDS,
  decode(record, state, emit) {
    const read = READERS.get(record.type);
    if (!read && record.type !== 'system') return false;
    const session = requireName(record.sessionId, 'sessionId is not a name');
    const scope = { session, subagent: asName(record.agentId), time: parseTime(record.timestamp) };
    const row = { id: requireName(record.uuid, 'uuid is not a name'), scope, chat: state, emit };
    if (!state.isDescribed || record.type === 'user') {
      emit({ type: 'session_info', ...scope, cwd: asName(record.cwd), branch: asName(record.gitBranch) });
    }
    let isKnown = true;
    if (asObject(record.forkedFrom)) readCopy(record, row);
    else if (scope.subagent !== undefined) readSubagent(record, row);
    else if (!read) isKnown = readSystem(record, row);
    // A voice conversation is written afterwards, and is no turn of the agent's.
    else if (record.subtype !== 'realtime_message') read(record, row);
    state.isDescribed = true;
    return isKnown;
  },
};
