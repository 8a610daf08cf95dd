// The transcript of a session, or of one of its subagents.

import { memoize } from '../../events/hash.ts';
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { objectAt, requireName } from '../kit/decoding.ts';
import { asCount, asName, asObject, asObjects, asText, type JsonObject } from '../kit/json.ts';
import { isAwaitedNotice, readNotifications } from './background.ts';
import { IGNORED_TYPES, modeOf, TRANSCRIPT_FIELDS, textsOf, USED_ATTACHMENTS } from './fields.ts';
import { readResponse, readToolUse, retryId } from './messages.ts';
import { noteCallRunning, type ProgressState, readProgress } from './progress.ts';
import { responseOf, turnIdOf } from './responses.ts';
import { fireTimer } from './schedules.ts';
import type { ToolScope } from './tools.ts';
import {
  continueTurn,
  dequeueWake,
  describeSession,
  endTurn,
  endUnmarkedTurn,
  noteTurnMayBeOver,
  noteWork,
  readPermissionMode,
  readStopSummary,
} from './turns.ts';
import { chooseModel, SYNTHETIC_MODEL } from './usage.ts';
import { parkOnLimit, readLimitNotice } from './usage-limit.ts';
import { endSession, readLocalCommand, readUser, type UserRowState } from './user-rows.ts';

const SUBAGENT_PATH = /([^/]+)\/subagents\/(?:[^/]+\/)*agent-([^/]+)\.jsonl$/;
const MAIN_QUERY_SOURCE = /^(?:repl_main_thread|sdk)/;
/** From this version on, a response that is complete has a `stop_reason`. */
const MARKS_STOPS_FROM = [2, 1, 119];
/** Print mode. A program that uses the SDK may put a request to a person. */
const UNATTENDED_ENTRYPOINTS: ReadonlySet<unknown> = new Set(['sdk-cli', 'claude-code-github-action']);

interface State extends UserRowState, ProgressState, ToolScope {
  /** The subagent that the file's name gives, for rows that name none. */
  owner?: string | undefined;
  described?: boolean;
}
type Reader = (row: JsonObject, state: State, emit: Emit) => void;

const predatesStops = memoize((name: string): boolean => {
  const version = name.split('.').map((part) => Number.parseInt(part, 10));
  const lead = MARKS_STOPS_FROM.map((part, index) => (version[index] ?? 0) - part).find(
    (difference) => difference !== 0,
  );
  return lead !== undefined && lead < 0;
});

/** Older versions write a final text just as they write one that a tool call follows. */
function mayBeFinalText(row: JsonObject, message: JsonObject): boolean {
  if (message.stop_reason != null || asObjects(message.content).at(-1)?.type !== 'text') return false;
  return predatesStops(asName(row.version) ?? '0');
}

function readAssistant(row: JsonObject, state: State, emit: Emit): void {
  const message = objectAt(row, 'message');
  const isMain = state.subagent === undefined;
  state.awaitingAnswer = false;
  if (message.model === SYNTHETIC_MODEL || row.isApiErrorMessage === true) {
    if (isMain) readSynthetic(row, state, emit);
    return;
  }
  const response = responseOf(message, asName(row.requestId), state);
  const id = response && turnIdOf(response);
  if (isMain) {
    state.followsCaveat = false;
    state.isUnanswered = false;
    state.asksForPlans = !UNATTENDED_ENTRYPOINTS.has(row.entrypoint);
    // Every block of a final response says `end_turn`, and the first has ended the turn.
    const isLeftOver = row.isAbortedMidStream === true || (response !== undefined && response.name === state.call);
    if (!isLeftOver || state.inTurn) continueTurn(id, state, emit);
    chooseModel(asName(row.requestedModel), state, emit);
  }
  readResponse(message, response, state, emit);
  if (!isMain) return;
  if (message.stop_reason === 'end_turn' || message.stop_reason === 'stop_sequence') {
    endTurn('completed', id, state, emit);
  } else if (mayBeFinalText(row, message)) {
    noteTurnMayBeOver('completed', state, emit);
  }
}

/** An API error, or the filler that closes a killed turn when its session is resumed. */
function readSynthetic(row: JsonObject, state: State, emit: Emit): void {
  const id = asName(row.uuid);
  const isError = row.isApiErrorMessage === true;
  if (isError) continueTurn(id, state, emit);
  // A usage limit only interrupts a session that a person can resume.
  const hasFailed = isError && (!parkOnLimit(row, state, emit) || modeOf(row) === 'headless');
  endTurn(hasFailed ? 'failed' : 'interrupted', id, state, emit);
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
  const isMain = subagent === undefined;
  switch (row.subtype) {
    case 'api_error':
      state.awaitingAnswer = false;
      if (isMain) noteWork(state, emit);
      emit({ type: 'model_retry', session, time, subagent, id: retryId(row, state) });
      break;
    case 'compact_boundary': {
      // The request that overflowed is replaced, not retried.
      state.awaitingAnswer = false;
      const metadata = asObject(row.compactMetadata);
      if (isMain && metadata?.trigger === 'manual') endUnmarkedTurn(id, state, emit);
      else if (isMain) noteWork(state, emit);
      emit({ type: 'compaction', session, time, subagent, id, used: asCount(metadata?.postTokens) });
      break;
    }
    case 'scheduled_task_fire':
      state.timerFired = true;
      fireTimer({ job: asName(row.taskId), isWakeup: row.taskKind === 'loop' }, state, emit);
      break;
    case 'turn_duration':
      // For turns with no `end_turn`: a hook or a tool stopped the loop, or the version leaves `stop_reason` null.
      if (isMain) endTurn(state.possibleEnd?.outcome ?? 'completed', id, state, emit);
      break;
    case 'stop_hook_summary':
      if (isMain) readStopSummary(row, state, emit);
      break;
    case 'away_summary':
      if (isMain) endUnmarkedTurn(id, state, emit);
      break;
    case 'local_command':
      state.followsCaveat = false;
      if (isMain) readLocalCommand(asText(row.content) ?? '', id, state, emit);
      break;
    case 'informational':
      readLimitNotice(asText(row.content) ?? '', id, state, emit);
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
  const call = requireName(row.toolUseId, 'a tool call has no id');
  readToolUse(call, row, state, emit);
  noteCallRunning(call, state, emit);
}

function readQueueOperation(row: JsonObject, state: State, emit: Emit): void {
  if (state.subagent !== undefined) return;
  // A running turn takes a notice up when it can, and a usage limit holds it back.
  const isHeld = (state.inTurn && !state.possibleEnd) || state.limitedBy !== undefined;
  if (row.operation !== 'enqueue') {
    dequeueWake(state, emit);
  } else if (!isHeld && isAwaitedNotice(asText(row.content) ?? '', state)) {
    state.isWakeQueued = true;
    emit({ type: 'wake_queued', session: state.session, time: state.time });
  }
}

function readPullRequest(row: JsonObject, { session, time }: State, emit: Emit): void {
  const url = asName(row.prUrl);
  // No `state`: the row is appended again long after, when the pull request may have been merged.
  if (url !== undefined) emit({ type: 'pull_request', session, time, url });
}

/** Written at exit and at `/clear`. Its totals repeat calls that have been counted. */
function readCostState(_row: JsonObject, state: State, emit: Emit): void {
  if (state.subagent === undefined && state.time !== undefined) endSession(undefined, state, emit);
}

const READERS = new Map<unknown, Reader>([
  ['assistant', readAssistant],
  ['user', readUser],
  ['api-request', readRequest],
  ['system', readSystem],
  ['attachment', readAttachment],
  ['call-started', readCallStarted],
  ['progress', readProgress],
  ['queue-operation', readQueueOperation],
  ['permission-mode', readPermissionMode],
  ['pr-link', readPullRequest],
  ['cost-state', readCostState],
]);

/** Rows that can open a file and name no session, each with a field that tells it from another agent's. */
const SESSIONLESS_ROWS = new Map<unknown, string>([
  ['file-history-snapshot', 'messageId'],
  ['file-history-delta', 'messageId'],
  ['summary', 'leafUuid'],
  ['fork-context-ref', 'parentSessionId'],
  ['started', 'agentId'],
  ['result', 'agentId'],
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

/** Every key is here from the start, so that all files' states have one shape, which V8 reads faster. */
function newState(session: string, owner?: string): State {
  return {
    session,
    timers: [],
    intents: [],
    owner,
    time: undefined,
    subagent: undefined,
    described: undefined,
    awaitingAnswer: undefined,
    followsCaveat: undefined,
    asksForPlans: undefined,
    inTurn: undefined,
    prompt: undefined,
    endedBy: undefined,
    endedAt: undefined,
    timerFired: undefined,
    workedAt: undefined,
    possibleEnd: undefined,
    isUnanswered: undefined,
    isRefused: undefined,
    isStopBlocked: undefined,
    hasFailed: undefined,
    isWakeQueued: undefined,
    mayAsk: undefined,
    answered: undefined,
    retries: undefined,
    responses: undefined,
    call: undefined,
    callTokens: undefined,
    chosenModel: undefined,
    servedModel: undefined,
    limitedBy: undefined,
    limitedUntil: undefined,
    limitResets: undefined,
    running: undefined,
    awaitedTasks: undefined,
  };
}

export const transcript: Channel<State> = {
  name: 'transcript',
  recognises(row) {
    const mark = SESSIONLESS_ROWS.get(row.type);
    if (mark !== undefined && typeof row[mark] === 'string') return true;
    if (typeof row.sessionId === 'string') return READERS.has(row.type) || IGNORED_TYPES.has(row.type);
    return row.type === 'assistant' && row.session_id === undefined && asObject(row.message)?.usage !== undefined;
  },
  start(origin) {
    const [, parent, owner] = SUBAGENT_PATH.exec(origin.path ?? '') ?? [];
    return newState(parent ?? origin.session, owner);
  },
  resume: (saved) => Object.assign(newState(saved.session), saved),
  fields: TRANSCRIPT_FIELDS,
  decode(row, state, emit) {
    // Checked first, to agree with the scanner: an attachment's row has its own `type` only after the bulk.
    const attachment = asObject(row.attachment);
    if (attachment !== undefined && !USED_ATTACHMENTS.has(attachment.type)) return true;
    if ((asObject(row.data)?.hookEvent ?? 'Stop') !== 'Stop') return true;
    const read = READERS.get(row.type);
    if (read === undefined) return IGNORED_TYPES.has(row.type);
    updateScope(row, state, emit);
    read(row, state, emit);
    return true;
  },
};
