// Hook payloads. They name the commands inside a call, where a rollout names the call, so they count no tools.
import type { Outcome } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import { pushBounded, requireName, type Scope } from '../kit/decoding.ts';
import { closeTurn, describeOnce, type HookedSession, hookChannel, openTurn, sessionIdOf } from '../kit/hooks.ts';
import { asName, asObject, asText, type JsonObject } from '../kit/json.ts';
import { approvalOf } from './approvals.ts';
import { firstQuestion } from './tools.ts';

/** Calls that are issued together start within this time of each other. A later one follows the answer. */
const SAME_BATCH_MS = 5000;

interface OpenCall {
  thread: string;
  call: string | undefined;
  isAsking?: boolean;
  at: number | undefined;
}

interface State extends HookedSession {
  calls: OpenCall[];
}

interface Hook {
  payload: JsonObject;
  state: State;
  thread: string;
  scope: Scope;
  emit: Emit;
}

/** Forgets some of this thread's calls, and withdraws its request if none that is left waits. */
function closeCalls({ state, thread, scope, emit }: Hook, isOver: (open: OpenCall) => boolean = () => true): void {
  const isAsking = (): boolean => state.calls.some((open) => open.thread === thread && open.isAsking);
  const wasAsking = isAsking();
  state.calls = state.calls.filter((open) => open.thread !== thread || !isOver(open));
  if (wasAsking && !isAsking()) emit({ type: 'input_resolved', ...scope, request: approvalOf(thread) });
}

function finishTurn(hook: Hook, outcome: Outcome | undefined): void {
  closeCalls(hook);
  if (hook.scope.subagent === undefined) closeTurn(outcome, hook.state, hook.emit);
}

function onSessionStart({ payload, state, scope, emit }: Hook): void {
  if (payload.source === 'compact' || scope.subagent !== undefined) return;
  state.turn = undefined;
  emit({ type: 'session_started', ...scope, cwd: asName(payload.cwd), model: asName(payload.model), fallback: true });
}

function onSessionEnd(hook: Hook): void {
  finishTurn(hook, undefined);
  hook.emit({ type: 'session_ended', ...hook.scope, fallback: true });
}

function onPrompt(hook: Hook): void {
  const { payload, state, scope, emit } = hook;
  if (scope.subagent !== undefined) return;
  const id = asName(payload.turn_id);
  // A turn that failed fires no hook.
  if (state.turn && id !== state.turn.id) finishTurn(hook, undefined);
  openTurn(id, state, emit);
}

function onToolStart(hook: Hook): void {
  const { payload, state, thread, scope, emit } = hook;
  const call = asName(payload.tool_use_id);
  closeCalls(hook, ({ at }) => at !== undefined && (scope.time ?? at) - at > SAME_BATCH_MS);
  pushBounded(state.calls, { thread, call, at: scope.time });
  if (scope.subagent === undefined) openTurn(asName(payload.turn_id), state, emit);
  if (payload.tool_name === 'request_user_input') {
    const detail = firstQuestion(asObject(payload.tool_input));
    emit({ type: 'input_requested', ...scope, request: call, call, kind: 'question', detail, fallback: true });
  } else {
    emit({ type: 'heartbeat', ...scope, fallback: true });
  }
}

function onPermissionRequest({ payload, state, thread, scope, emit }: Hook): void {
  const open = state.calls.findLast((each) => each.thread === thread && !each.isAsking);
  if (open) open.isAsking = true;
  else pushBounded(state.calls, { thread, call: undefined, isAsking: true, at: scope.time });
  const detail = asText(asObject(payload.tool_input)?.command);
  emit({ type: 'input_requested', ...scope, request: approvalOf(thread), kind: 'permission', detail });
}

function onToolEnd(hook: Hook): void {
  const { payload, scope, emit } = hook;
  const call = asName(payload.tool_use_id);
  closeCalls(hook, (open) => open.call === undefined || open.call === call);
  if (call !== undefined) emit({ type: 'input_resolved', ...scope, request: call, fallback: true });
}

const READERS: ReadonlyMap<string, (hook: Hook) => void> = new Map<string, (hook: Hook) => void>([
  ['SessionStart', onSessionStart],
  ['SessionEnd', onSessionEnd],
  ['UserPromptSubmit', onPrompt],
  ['PreToolUse', onToolStart],
  ['PermissionRequest', onPermissionRequest],
  ['PostToolUse', onToolEnd],
  ['SubagentStop', (hook) => hook.scope.subagent && closeCalls(hook)],
  ['Stop', (hook) => finishTurn(hook, 'completed')],
  ['Interrupt', (hook) => finishTurn(hook, 'interrupted')],
]);

export const HOOK_EVENTS: readonly string[] = [...READERS.keys()];

export const hooks = hookChannel<State>({
  agent: 'codex',
  recognises: (payload) =>
    typeof payload.hook_event_name === 'string' &&
    ('turn_id' in payload || /(?:^|[/\\])rollout-[^/\\]+$/.test(asName(payload.transcript_path) ?? '')),
  sessionOf: sessionIdOf,
  start: (session) => ({ session, calls: [] }),
  decode(payload, state, emit) {
    const event = requireName(payload.hook_event_name, 'hook_event_name is not a name');
    const { session, time } = state;
    const subagent = asName(payload.agent_id);
    describeOnce(asName(payload.cwd), state, emit);
    READERS.get(event)?.({ payload, state, thread: subagent ?? session, scope: { session, time, subagent }, emit });
  },
});
