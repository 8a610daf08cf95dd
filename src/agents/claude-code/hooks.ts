// Hook and status-line payloads. Tools and parks get the ids that the transcript gives them, so each counts once.
import type { Outcome } from '../../events/event.ts';
import { hash64 } from '../../events/hash.ts';
import { BadRecord, type Emit } from '../kit/agent.ts';
import { pushBounded, requireName } from '../kit/decoding.ts';
import {
  asFallback,
  closeTurn,
  describeOnce,
  type HookedSession,
  hookChannel,
  openTurn,
  sessionIdOf,
} from '../kit/hooks.ts';
import { asName, asObject, asText, type JsonObject } from '../kit/json.ts';
import { type HookParks, readPrompt, reconcileParks, trackingTasks } from './hook-parks.ts';
import { noteParkCall, readParkResult } from './parks.ts';
import { readStatusLine, readWindow, type StatusLineState } from './status-line.ts';
import { detailOf, endTool, QUESTION_TOOL, startTool } from './tools.ts';

const USER_EXIT_REASONS: ReadonlySet<unknown> = new Set(['prompt_input_exit', 'clear', 'logout']);

interface OpenCall {
  call: string;
  tool: string | undefined;
  subagent: string | undefined;
  /** A hash of its input: a permission request does not name its call. */
  input?: number;
  isAsking?: boolean;
  /** A request whose call no hook announced. */
  isUnannounced?: boolean;
}

interface State extends HookedSession, HookParks, StatusLineState {
  calls: OpenCall[];
}
type Reader = (payload: JsonObject, state: State, emit: Emit) => void;

function callOf(payload: JsonObject): string {
  return requireName(payload.tool_use_id, 'a tool hook has no tool_use_id');
}

function inputHash(payload: JsonObject): number {
  return hash64(detailOf(asObject(payload.tool_input)) ?? '')[0];
}

/** Forgets calls, and withdraws the requests that they raised. */
function closeCalls(isOver: (open: OpenCall) => boolean, state: State, emit: Emit): OpenCall[] {
  const over = state.calls.filter(isOver);
  state.calls = state.calls.filter((open) => !over.includes(open));
  for (const { call, subagent, isAsking } of over) {
    if (isAsking) emit({ type: 'input_resolved', session: state.session, time: state.time, subagent, request: call });
  }
  return over;
}

/** A call that was refused or interrupted fires no hook of its own. */
function dropOpenCalls(state: State, emit: Emit): void {
  for (const { call, isUnannounced } of closeCalls((open) => open.subagent === state.subagent, state, emit)) {
    if (!isUnannounced) endTool(call, true, state, asFallback(emit));
  }
}

function finishTurn(outcome: Outcome | undefined, state: State, emit: Emit): void {
  dropOpenCalls(state, emit);
  if (state.subagent === undefined) closeTurn(outcome, state, emit);
}

const onSessionStart: Reader = (payload, state, emit) => {
  if (payload.source === 'compact') return;
  const { session, time } = state;
  state.turn = undefined;
  emit({ type: 'session_started', session, time, cwd: asName(payload.cwd), fallback: true });
  emit({ type: 'activity', session, time, state: 'idle', fallback: true });
};

const onSessionEnd: Reader = (payload, state, emit) => {
  const { session, time } = state;
  dropOpenCalls(state, emit);
  state.turn = undefined;
  state.timers = [];
  state.tasks = [];
  if (USER_EXIT_REASONS.has(payload.reason)) emit({ type: 'session_info', session, time, mode: 'interactive' });
  emit({ type: 'session_ended', session, time, fallback: true });
};

const onPrompt: Reader = (payload, state, emit) => {
  const id = asName(payload.prompt_id);
  // A prompt typed in mid-turn joins that turn and has its id. Any other shows that the turn was interrupted.
  if (state.turn && (id === undefined || id !== state.turn.id)) finishTurn('interrupted', state, emit);
  readPrompt(asText(payload.prompt) ?? '', state.turn === undefined, state, emit);
  openTurn(id, state, emit);
};

const onToolStart: Reader = (payload, state, emit) => {
  const { subagent } = state;
  const call = callOf(payload);
  const tool = asName(payload.tool_name);
  if (subagent === undefined) openTurn(asName(payload.prompt_id), state, emit);
  if (state.calls.some((open) => open.call === call)) return;
  pushBounded(state.calls, { call, tool, subagent, input: inputHash(payload) });
  startTool(call, tool, asObject(payload.tool_input), state, asFallback(emit));
};

const onPermissionRequest: Reader = (payload, state, emit) => {
  const { session, time, subagent } = state;
  const tool = asName(payload.tool_name);
  const input = inputHash(payload);
  const candidates = state.calls.filter((open) => open.tool === tool && open.subagent === subagent);
  const announced = candidates.findLast((each) => each.input === input) ?? candidates.at(-1);
  const open: OpenCall = announced ?? { call: `permission:${subagent ?? ''}`, tool, subagent, isUnannounced: true };
  if (!announced) pushBounded(state.calls, open);
  open.isAsking = true;
  const kind = tool === QUESTION_TOOL ? 'question' : 'permission';
  const detail = detailOf(asObject(payload.tool_input));
  emit({ type: 'input_requested', session, time, subagent, request: open.call, call: open.call, kind, detail });
};

const onToolEnd: Reader = (payload, state, emit) => {
  const call = callOf(payload);
  const tool = asName(payload.tool_name);
  const failed = payload.hook_event_name === 'PostToolUseFailure';
  const isSame = (open: OpenCall): boolean => open.tool === tool && open.subagent === state.subagent;
  closeCalls((open) => (open.isUnannounced ? isSame(open) : open.call === call), state, emit);
  endTool(call, failed, state, asFallback(emit));
  if (failed) return;
  noteParkCall(call, tool, asObject(payload.tool_input), state);
  readParkResult(call, asObject(payload.tool_response), state, trackingTasks(state, emit));
};

const onStop: Reader = (payload, state, emit) => {
  finishTurn('completed', state, emit);
  reconcileParks(payload, state, emit);
};

const onNotification: Reader = (payload, state, emit) => {
  if (payload.notification_type === 'idle_prompt' && state.turn) finishTurn('interrupted', state, emit);
};

const READERS: ReadonlyMap<string, Reader> = new Map<string, Reader>([
  ['SessionStart', onSessionStart],
  ['SessionEnd', onSessionEnd],
  ['UserPromptSubmit', onPrompt],
  ['PreToolUse', onToolStart],
  ['PermissionRequest', onPermissionRequest],
  ['PostToolUse', onToolEnd],
  ['PostToolUseFailure', onToolEnd],
  ['PostToolBatch', (_payload, state, emit) => dropOpenCalls(state, emit)],
  ['Notification', onNotification],
  // A compaction fires this too, and may name no subagent.
  ['SubagentStop', (_payload, state, emit) => state.subagent && dropOpenCalls(state, emit)],
  ['Stop', onStop],
  // A usage limit is a wait and not a failure, and only the transcript tells it from other rate limits.
  ['StopFailure', ({ error }, state, emit) => finishTurn(error === 'rate_limit' ? undefined : 'failed', state, emit)],
]);

export const HOOK_EVENTS: readonly string[] = [...READERS.keys()];

const isStatusLine = (payload: JsonObject): boolean => asObject(payload.model) !== undefined;

export const hooks = hookChannel<State>({
  agent: 'claude-code',
  // Other agents have copied the field names, but not the name of the transcript.
  recognises: (payload) =>
    (typeof payload.hook_event_name === 'string' || isStatusLine(payload)) &&
    /(?:^|[/\\])projects[/\\][^/\\]+[/\\][^/\\]+\.jsonl$/.test(asName(payload.transcript_path) ?? ''),
  sessionOf: sessionIdOf,
  start: (session) => ({ session, calls: [], tasks: [], timers: [], intents: [] }),
  decode(payload, state, emit) {
    const event = asName(payload.hook_event_name);
    if (event === undefined && !isStatusLine(payload)) throw new BadRecord('hook_event_name is not a name');
    state.subagent = asName(payload.agent_id);
    describeOnce(asName(payload.cwd), state, emit);
    if (state.subagent === undefined) readWindow(payload, state, emit);
    if (isStatusLine(payload)) readStatusLine(payload, state, emit);
    else READERS.get(event ?? '')?.(payload, state, emit);
  },
});
