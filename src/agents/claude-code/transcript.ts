// The transcript of a session, or of one of its subagents.

import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { objectAt } from '../kit/decoding.ts';
import { asCount, asName, asObject, type JsonObject } from '../kit/json.ts';
import { readNotifications } from './background.ts';
import { IGNORED_TYPES, TRANSCRIPT_FIELDS, textsOf, USED_ATTACHMENTS } from './fields.ts';
import { type Conversation, readResponse, readToolResults, readToolUse, retryId } from './messages.ts';
import { fireTimer } from './schedules.ts';
import {
  continueTurn,
  describeSession,
  endTurn,
  isInterruptMarker,
  isPrompt,
  startTurn,
  type TurnState,
} from './turns.ts';
import { chooseModel, SYNTHETIC_MODEL } from './usage.ts';
import { parkOnLimit } from './usage-limit.ts';

const SUBAGENT_PATH = /([^/]+)\/subagents\/(?:[^/]+\/)*agent-([^/]+)\.jsonl$/;
const MAIN_QUERY_SOURCE = /^(?:repl_main_thread|sdk)/;

interface State extends Conversation, TurnState {
  /** The subagent that the file's name gives, for rows that name none. */
  owner?: string | undefined;
  described?: boolean;
  /** A request has been sent, and neither an answer nor an error has followed. */
  awaitingAnswer?: boolean;
}
type Reader = (row: JsonObject, state: State, emit: Emit) => void;

function readAssistant(row: JsonObject, state: State, emit: Emit): void {
  const message = objectAt(row, 'message');
  const isMain = state.subagent === undefined;
  state.awaitingAnswer = false;
  if (message.model === SYNTHETIC_MODEL || row.isApiErrorMessage === true) {
    if (isMain) readSynthetic(row, state, emit);
    return;
  }
  const id = asName(message.id);
  if (isMain) {
    // Every block of a final response says `end_turn`, and the first has ended the turn.
    const isLeftOver = row.isAbortedMidStream === true || (id !== undefined && id === state.call);
    if (!isLeftOver) continueTurn(id, state, emit);
    chooseModel(asName(row.requestedModel), state, emit);
  }
  readResponse(message, asName(row.requestId), state, emit);
  if (isMain && (message.stop_reason === 'end_turn' || message.stop_reason === 'stop_sequence')) {
    endTurn('completed', id, state, emit);
  }
}

/** An API error, or the filler that closes a killed turn when its session is resumed. */
function readSynthetic(row: JsonObject, state: State, emit: Emit): void {
  const id = asName(row.uuid);
  const isError = row.isApiErrorMessage === true;
  if (isError) continueTurn(id, state, emit);
  endTurn(isError && !parkOnLimit(row, state, emit) ? 'failed' : 'interrupted', id, state, emit);
}

function readUser(row: JsonObject, state: State, emit: Emit): void {
  const message = objectAt(row, 'message');
  if (readToolResults(message, row.toolUseResult, state, emit).length > 0) return;
  const texts = textsOf(message.content);
  const first = texts[0] ?? '';
  if (row.turnOrigin !== 'human') for (const text of texts) readNotifications(text, state, emit);
  if (state.subagent !== undefined) {
    state.awaitingAnswer = false;
    emit({ type: 'heartbeat', session: state.session, time: state.time, subagent: state.subagent });
  } else if (isInterruptMarker(row, first)) {
    state.awaitingAnswer = false;
    endTurn('interrupted', asName(row.uuid), state, emit);
  } else if (isPrompt(row, first, state)) {
    state.awaitingAnswer = false;
    if (row.turnOrigin === 'scheduled' && !state.timerFired) {
      fireTimer({ job: asName(row.scheduledTaskId), isWakeup: row.wakeupSource === 'loop_wakeup' }, state, emit);
    }
    startTurn(row, state, emit);
  }
}

/** Interactive sessions write no error rows: there a retry shows only as one request after another. */
function readRequest(row: JsonObject, state: State, emit: Emit): void {
  const { session, time, subagent } = state;
  const id = asName(row.id);
  if (subagent === undefined) {
    if (!MAIN_QUERY_SOURCE.test(asName(row.querySource) ?? 'sdk')) return;
    continueTurn(id, state, emit);
  }
  if (state.awaitingAnswer) emit({ type: 'model_retry', session, time, subagent, id });
  else emit({ type: 'heartbeat', session, time, subagent });
  state.awaitingAnswer = true;
}

function readSystem(row: JsonObject, state: State, emit: Emit): void {
  const { session, time, subagent } = state;
  const id = asName(row.uuid);
  switch (row.subtype) {
    case 'api_error':
      state.awaitingAnswer = false;
      emit({ type: 'model_retry', session, time, subagent, id: retryId(row, state) });
      break;
    case 'compact_boundary': {
      // The request that overflowed is replaced, not retried.
      state.awaitingAnswer = false;
      const used = asCount(asObject(row.compactMetadata)?.postTokens);
      emit({ type: 'compaction', session, time, subagent, id, used });
      break;
    }
    case 'scheduled_task_fire':
      state.timerFired = true;
      fireTimer({ job: asName(row.taskId), isWakeup: row.taskKind === 'loop' }, state, emit);
      break;
    case 'turn_duration':
      // For turns with no `end_turn`: a hook or a tool stopped the loop, or the version leaves `stop_reason` null.
      if (subagent === undefined) endTurn('completed', id, state, emit);
      break;
  }
}

function readAttachment(row: JsonObject, state: State, emit: Emit): void {
  const attachment = asObject(row.attachment);
  if (attachment?.type === 'model') {
    if (state.subagent === undefined) chooseModel(asName(asObject(attachment.identity)?.modelId), state, emit);
  } else if (attachment?.commandMode === 'task-notification') {
    // A task that ends in mid-turn joins that turn, and gets no prompt of its own.
    for (const text of textsOf(attachment.prompt)) readNotifications(text, state, emit);
  }
}

/** The tool begins to run, which may be long after the response that asked for it if a person had to approve. */
function readCallStarted(row: JsonObject, state: State, emit: Emit): void {
  readToolUse(row.toolUseId, row, state, emit);
  emit({ type: 'heartbeat', session: state.session, time: state.time, subagent: state.subagent });
}

function readPullRequest(row: JsonObject, { session, time }: State, emit: Emit): void {
  const url = asName(row.prUrl);
  // No `state`: the row is appended again long after, when the pull request may have been merged.
  if (url !== undefined) emit({ type: 'pull_request', session, time, url });
}

/** Written at exit and at `/clear`. Its totals repeat calls that have been counted. */
function readCostState(_row: JsonObject, state: State, emit: Emit): void {
  if (state.subagent !== undefined || state.time === undefined) return;
  state.inTurn = false;
  state.awaitingAnswer = false;
  emit({ type: 'session_ended', session: state.session, time: state.time });
}

const READERS = new Map<unknown, Reader>([
  ['assistant', readAssistant],
  ['user', readUser],
  ['api-request', readRequest],
  ['system', readSystem],
  ['attachment', readAttachment],
  ['call-started', readCallStarted],
  ['pr-link', readPullRequest],
  ['cost-state', readCostState],
]);

function updateScope(row: JsonObject, state: State, emit: Emit): void {
  const session = asName(row.sessionId) ?? state.session;
  if (session !== state.session) {
    state.session = session;
    state.described = false;
  }
  state.time = parseTime(row.timestamp) ?? state.time;
  // Early versions keep subagents' rows in the parent's file, with no id.
  state.subagent = asName(row.agentId) ?? state.owner ?? (row.isSidechain === true ? 'sidechain' : undefined);
  if (state.described || row.cwd === undefined) return;
  state.described = true;
  describeSession(row, state, emit);
}

export const transcript: Channel<State> = {
  name: 'transcript',
  recognises(row) {
    if (row.type === 'file-history-snapshot') return typeof row.messageId === 'string';
    if (typeof row.sessionId === 'string') return READERS.has(row.type) || IGNORED_TYPES.has(row.type);
    return row.type === 'assistant' && row.session_id === undefined && asObject(row.message)?.usage !== undefined;
  },
  start(origin) {
    const [, parent, owner] = SUBAGENT_PATH.exec(origin.path ?? '') ?? [];
    return { session: parent ?? origin.session, timers: [], intents: [], owner };
  },
  fields: TRANSCRIPT_FIELDS,
  decode(row, state, emit) {
    // Checked first, to agree with the scanner: an attachment's row has its own `type` only after the bulk.
    const attachment = asObject(row.attachment);
    if (attachment !== undefined && !USED_ATTACHMENTS.has(attachment.type)) return true;
    const read = READERS.get(row.type);
    if (read === undefined) return IGNORED_TYPES.has(row.type);
    updateScope(row, state, emit);
    read(row, state, emit);
    return true;
  },
};
