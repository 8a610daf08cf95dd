// stream-json, the output of `claude -p`. The same session may be read from its files too, in either order,
// so whatever the files also hold gets the id that they give it, and the rest is marked `fallback`.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { objectAt, pushBounded } from '../kit/decoding.ts';
import { asCount, asName, asObject, type JsonObject } from '../kit/json.ts';
import { endTask } from './background.ts';
import { type Conversation, readResponse, readToolResults, retryId } from './messages.ts';
import { noteInput, responseOf } from './responses.ts';
import { fireTimer } from './schedules.ts';
import { type CostState, leavingCost } from './stream-cost.ts';
import { addResponse, reportTotals, type TurnUsage } from './stream-totals.ts';
import { chooseModel, reportCall, SYNTHETIC_MODEL } from './usage.ts';
import { parkOnLimit, readQuota } from './usage-limit.ts';

const IGNORED_TYPES: ReadonlySet<unknown> = new Set([
  'auth_status',
  'control_cancel_request',
  'control_request',
  'control_response',
  'keep_alive',
  'prompt_suggestion',
  'tool_use_summary',
]);

interface State extends Conversation, CostState {
  turn?: (TurnUsage & { isLimited?: boolean }) | undefined;
  /** The main loop's response that is being streamed: the event with its final usage names neither of these. */
  streaming?: { id: string | undefined; model: string | undefined };
  /** Tasks whose tool call has not returned. A quick one ends before the result that parks on it. */
  youngTasks: { task: string; call: string; status?: string | undefined }[];
}
type Reader = (row: JsonObject, state: State, emit: Emit) => void;

function startStream(session: string): State {
  return { session, timers: [], intents: [], youngTasks: [], cost: { last: [], served: [] } };
}

function openTurn(row: JsonObject, state: State, emit: Emit): NonNullable<State['turn']> {
  if (state.turn) return state.turn;
  emit({ type: 'turn_started', session: state.session, time: state.time, id: asName(row.uuid), fallback: true });
  state.turn = { calls: 0 };
  return state.turn;
}

function heartbeat(_row: JsonObject, { session, time, subagent }: State, emit: Emit): void {
  emit({ type: 'heartbeat', session, time, subagent });
}

/** Printed at the start of every turn. */
function readInit(row: JsonObject, state: State, emit: Emit): void {
  emit({ type: 'session_info', session: state.session, time: state.time, cwd: asName(row.cwd), mode: 'headless' });
  openTurn(row, state, emit);
  noteInput(state);
  chooseModel(asName(row.model), state, emit);
}

function readTaskStart(row: JsonObject, { youngTasks }: State): void {
  const task = asName(row.task_id);
  const call = asName(row.tool_use_id);
  if (task !== undefined && call !== undefined) pushBounded(youngTasks, { task, call });
}

function readTaskEnd(row: JsonObject, state: State, emit: Emit): void {
  const task = asName(row.task_id);
  const early = state.youngTasks.find((each) => each.task === task);
  if (early) early.status = asName(row.status);
  else if (task !== undefined) endTask(task, asName(row.tool_use_id), row.status, state, emit);
}

function readSystem(row: JsonObject, state: State, emit: Emit): void {
  const { session, time, subagent } = state;
  switch (row.subtype) {
    case 'init':
      readInit(row, state, emit);
      break;
    case 'api_retry':
      if (state.turn) state.turn.isCutOff = true;
      emit({ type: 'model_retry', session, time, subagent, id: retryId(row, state), fallback: true });
      break;
    case 'compact_boundary': {
      const used = asCount(asObject(row.compact_metadata)?.post_tokens);
      emit({ type: 'compaction', session, time, subagent, id: asName(row.uuid), used });
      break;
    }
    case 'task_started':
      readTaskStart(row, state);
      break;
    case 'task_notification':
      readTaskEnd(row, state, emit);
      break;
    case 'code_change_published': {
      const url = asName(row.url);
      if (url !== undefined) emit({ type: 'pull_request', session, time, url });
      break;
    }
    case 'status':
    case 'task_progress':
    case 'thinking_tokens':
      heartbeat(row, state, emit);
      break;
  }
}

function readAssistant(row: JsonObject, state: State, emit: Emit): void {
  const message = objectAt(row, 'message');
  const turn = state.subagent === undefined ? openTurn(row, state, emit) : undefined;
  if (message.model === SYNTHETIC_MODEL || row.is_api_error_message === true) {
    if (turn && row.error !== undefined) turn.isLimited = parkOnLimit(row, state, emit);
    return;
  }
  const usage = asObject(message.usage);
  const response = responseOf(message, asName(row.request_id), state);
  if (turn && usage && response?.name !== state.answered) addResponse(turn, usage);
  // Older versions give a response no time, so it cannot be placed among those that the files have shown.
  const fallback = state.time === undefined;
  readResponse(message, response, state, (event) => {
    leavingCost(state, emit)(fallback && event.type === 'model_call' ? { ...event, fallback } : event);
  });
}

function readUser(row: JsonObject, state: State, emit: Emit): void {
  const calls = readToolResults(objectAt(row, 'message'), row.tool_use_result, state, emit);
  for (const { task, call, status } of state.youngTasks) {
    if (calls.includes(call)) endTask(task, call, status, state, emit);
  }
  state.youngTasks = state.youngTasks.filter(({ call }) => !calls.includes(call));
}

/** A raw API event, printed with `--include-partial-messages`. */
function readApiEvent(row: JsonObject, state: State, emit: Emit): void {
  heartbeat(row, state, emit);
  if (state.subagent !== undefined) return;
  const event = asObject(row.event);
  const usage = asObject(event?.usage);
  if (event?.type === 'message_start') {
    const message = asObject(event.message);
    state.streaming = { id: asName(message?.id), model: asName(message?.model) };
  } else if (event?.type === 'message_delta' && usage !== undefined && state.streaming?.id !== undefined) {
    reportCall({ ...state.streaming, alias: undefined, role: 'main' }, usage, state, leavingCost(state, emit));
  }
}

function outcomeOf(result: JsonObject, isLimited = false): Outcome {
  if (isLimited) return 'failed';
  if (asName(result.terminal_reason)?.startsWith('aborted')) return 'interrupted';
  // An API error is a `success` with `is_error`, and older versions leave `is_error` false on an `error_*`.
  return result.is_error === true || asName(result.subtype)?.startsWith('error') ? 'failed' : 'completed';
}

function readResult(row: JsonObject, state: State, emit: Emit): void {
  const { session, time, turn } = state;
  const id = asName(row.uuid);
  const models = asObject(row.modelUsage);
  const main = asObject(models?.[state.chosenModel ?? ''] ?? models?.[state.servedModel ?? '']);
  const window = asCount(main?.contextWindow);
  if (window) emit({ type: 'context', session, time, window });
  const outcome = outcomeOf(row, turn?.isLimited);
  if (turn && outcome !== 'completed') turn.isCutOff = true;
  reportTotals(row, turn, state, emit);
  state.turn = undefined;
  emit({ type: 'turn_ended', session, time, id, outcome, fallback: true });
}

function readLifecycle(row: JsonObject, state: State, emit: Emit): void {
  if (row.state !== 'started' || row.wakeup_source === undefined) return;
  fireTimer({ isWakeup: row.wakeup_source === 'loop_wakeup' }, state, emit);
}

const READERS = new Map<unknown, Reader>([
  ['system', readSystem],
  ['assistant', readAssistant],
  ['user', readUser],
  ['stream_event', readApiEvent],
  ['result', readResult],
  ['command_lifecycle', readLifecycle],
  ['tool_progress', heartbeat],
  ['rate_limit_event', (row, state, emit) => readQuota(asObject(row.rate_limit_info), state, emit)],
]);

export const stream: Channel<State> = {
  name: 'stream',
  recognises: (row) =>
    typeof row.session_id === 'string' &&
    READERS.has(row.type) &&
    (typeof row.uuid === 'string' || 'parent_tool_use_id' in row || 'num_turns' in row || row.subtype === 'init'),
  start: (origin) => startStream(origin.session),
  resemblesTurnEdge: (row) => 'num_turns' in row && 'is_error' in row,
  decode(row, state, emit) {
    const read = READERS.get(row.type);
    if (read === undefined) return IGNORED_TYPES.has(row.type);
    const session = asName(row.session_id) ?? state.session;
    if (session !== state.session) {
      // Several runs can be appended to one log, and none inherits what another left open.
      for (const key of Object.keys(state)) Reflect.deleteProperty(state, key);
      Object.assign(state, startStream(session));
    }
    state.time = parseTime(row.timestamp ?? row.written_at);
    // On a progress line the parent is the running tool, not a subagent.
    const parent = row.type === 'tool_progress' ? undefined : row.parent_tool_use_id;
    state.subagent = asName(row.agent_id ?? parent);
    read(row, state, emit);
    return true;
  },
};
