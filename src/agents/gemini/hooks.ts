// Hook payloads. They give a tool call no id and do not tell a subagent's from its parent's, so they count no tools.
import {
  byEventName,
  closeTurn,
  type HookCall,
  type HookedSession,
  hookChannel,
  openTurn,
  sessionIdOf,
} from '../kit/hooks.ts';
import { asName, asObject, asObjects, asText, tokensOf } from '../kit/json.ts';
import { scopedId, usageOf } from './shared.ts';

const APPROVAL = 'approval';
const OWN_EVENTS = /^(?:(?:Before|After)(?:Agent|Tool|Model)|PreCompress)$/;
const CHAT_FILE = /[/\\]chats[/\\]session-[^/\\]+$/;

interface State extends HookedSession {
  /** The latest tool to start, until it ends. */
  tool?: string | undefined;
  /** The tool that waits for a person. */
  asking?: { tool: string | undefined } | undefined;
}

type Hook = HookCall<State>;

function resolveApproval({ state, scope, emit }: Hook): void {
  if (state.asking) emit({ type: 'input_resolved', ...scope, request: APPROVAL });
  state.asking = undefined;
}

function finishTurn(hook: Hook, outcome?: 'completed'): void {
  resolveApproval(hook);
  hook.state.tool = undefined;
  closeTurn(outcome, hook.state, hook.emit);
}

function onSessionStart({ payload, state, scope, emit }: Hook): void {
  state.turn = undefined;
  emit({ type: 'session_started', ...scope, cwd: asName(payload.cwd), fallback: true });
}

/** Leaving during a tool call is a person's doing. Leaving during a model call is also how a failed run ends. */
function onSessionEnd(hook: Hook): void {
  const fallback = hook.state.tool === undefined;
  finishTurn(hook);
  hook.emit({ type: 'session_ended', ...hook.scope, fallback });
}

function onPrompt(hook: Hook): void {
  // A turn that was interrupted or failed fires no hook.
  if (hook.state.turn) finishTurn(hook);
  openTurn(undefined, hook.state, hook.emit);
}

function onAnswer(hook: Hook): void {
  finishTurn(hook, 'completed');
  // No fallback: in the chat file, a last response with no text looks like one whose tools are still running.
  hook.emit({ type: 'activity', ...hook.scope, state: 'idle' });
}

function onToolStart({ payload, state, scope, emit }: Hook): void {
  state.tool = asName(payload.tool_name);
  openTurn(undefined, state, emit);
  emit({ type: 'heartbeat', ...scope, fallback: true });
}

function onNotification({ payload, state, scope, emit }: Hook): void {
  if (payload.notification_type !== 'ToolPermission') return;
  const details = asObject(payload.details);
  const kind = details?.type === 'ask_user' ? 'question' : 'permission';
  state.asking = { tool: state.tool };
  const detail = asText(details?.command) ?? asText(details?.title);
  emit({ type: 'input_requested', ...scope, request: APPROVAL, kind, detail });
}

function onToolEnd(hook: Hook): void {
  const { payload, state } = hook;
  const tool = asName(payload.tool_name);
  if ((state.asking?.tool ?? tool) === tool) resolveApproval(hook);
  if (state.tool === tool) state.tool = undefined;
  // The only trace of Esc that a hook shows.
  const shown = asText(asObject(payload.tool_response)?.returnDisplay);
  if (shown === 'Command cancelled by user.') finishTurn(hook);
}

/** Fires for every chunk of a response. Only the last has the whole usage. */
function onChunk({ payload, scope, emit }: Hook): void {
  const response = asObject(payload.llm_response);
  const counts = asObject(response?.usageMetadata);
  if (!counts || !asObjects(response?.candidates).some((candidate) => candidate.finishReason)) return;
  const usage = usageOf('hooks', scope.session, {
    prompt: tokensOf(counts, 'promptTokenCount'),
    cached: tokensOf(counts, 'cachedContentTokenCount'),
    output: tokensOf(counts, 'candidatesTokenCount'),
    thoughts: tokensOf(counts, 'thoughtsTokenCount'),
    toolPrompt: tokensOf(counts, 'toolUsePromptTokenCount'),
  });
  const id = scope.time === undefined ? undefined : scopedId(scope, `hook:${scope.time}`);
  const model = asName(asObject(payload.llm_request)?.model);
  emit({ type: 'model_call', ...scope, id, model, ...usage, fallback: true });
}

const READERS: ReadonlyMap<string, (hook: Hook) => void> = new Map<string, (hook: Hook) => void>([
  ['SessionStart', onSessionStart],
  ['SessionEnd', onSessionEnd],
  ['BeforeAgent', onPrompt],
  ['AfterAgent', onAnswer],
  ['BeforeTool', onToolStart],
  ['Notification', onNotification],
  ['AfterTool', onToolEnd],
  ['AfterModel', onChunk],
]);

/** A process for every chunk would slow the agent. */
export const HOOK_EVENTS: readonly string[] = [...READERS.keys()].filter((event) => event !== 'AfterModel');

export const hooks = hookChannel<State>({
  agent: 'gemini',
  recognises: ({ hook_event_name: event, transcript_path: path }) =>
    typeof event === 'string' && (OWN_EVENTS.test(event) || CHAT_FILE.test(asName(path) ?? '')),
  sessionOf: sessionIdOf,
  start: (session) => ({ session }),
  decode: byEventName(READERS),
});
