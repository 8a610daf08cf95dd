// Hook payloads. They show what the chat file does not: an approval's dialog, and the rest that follows an interrupt.
import type { Scope } from '../kit/decoding.ts';
import {
  byEventName,
  closeTurn,
  type HookCall,
  type HookedSession,
  hookChannel,
  openTurn,
  sessionIdOf,
} from '../kit/hooks.ts';
import { asName, asText } from '../kit/json.ts';

const CHAT_FILE = /(?:^|[/\\])projects[/\\][^/\\]+[/\\]chats[/\\][^/\\]+\.jsonl$/;

interface State extends HookedSession {
  /** The last turn ended in an error. */
  hasFailed?: boolean;
}

type Hook = HookCall<State>;

/** A dialog names no call, and each agent has one at a time. */
const requestOf = ({ subagent }: Scope): string => `dialog:${subagent ?? ''}`;

function resolveDialog({ scope, emit }: Hook): void {
  emit({ type: 'input_resolved', ...scope, request: requestOf(scope) });
}

/** Fires after each round of tools too, with an empty prompt. */
function onPrompt(hook: Hook): void {
  resolveDialog(hook);
  hook.state.hasFailed = false;
  if (hook.payload.prompt && hook.scope.subagent === undefined) openTurn(undefined, hook.state, hook.emit);
}

/** No fallback: the chat file's turn stays open after Esc in a model call, and while its last row is unwritten. */
function reportIdle({ state, scope, emit }: Hook): void {
  // It would hide a failure that the chat file shows only by the silence after an error.
  if (!state.hasFailed) emit({ type: 'activity', ...scope, state: 'idle' });
}

function onStop(hook: Hook, outcome: 'completed' | 'failed'): void {
  resolveDialog(hook);
  if (hook.scope.subagent !== undefined) return;
  hook.state.hasFailed = outcome === 'failed';
  closeTurn(outcome, hook.state, hook.emit);
  reportIdle(hook);
}

/** `PermissionRequest` fires even where a rule or another hook then answers. This fires only with a dialog. */
function onNotification(hook: Hook): void {
  const { payload, state, scope, emit } = hook;
  if (payload.notification_type === 'permission_prompt') {
    const detail = asText(payload.message);
    const kind = detail?.endsWith(' ask_user_question') ? 'question' : 'permission';
    emit({ type: 'input_requested', ...scope, request: requestOf(scope), kind, detail });
  } else if (payload.notification_type === 'idle_prompt') {
    closeTurn(undefined, state, emit);
    reportIdle(hook);
  }
}

function onSessionEnd({ state, scope, emit }: Hook): void {
  closeTurn(undefined, state, emit);
  emit({ type: 'session_ended', ...scope, fallback: true });
}

const READERS: ReadonlyMap<string, (hook: Hook) => void> = new Map<string, (hook: Hook) => void>([
  ['SessionStart', ({ scope, emit }) => emit({ type: 'session_started', ...scope, fallback: true })],
  ['SessionEnd', onSessionEnd],
  ['UserPromptSubmit', onPrompt],
  ['Notification', onNotification],
  // It comes after the approval.
  ['PreToolUse', resolveDialog],
  ['SubagentStop', resolveDialog],
  ['Stop', (hook) => onStop(hook, 'completed')],
  ['StopFailure', (hook) => onStop(hook, 'failed')],
]);

export const HOOK_EVENTS: readonly string[] = [...READERS.keys()];

export const hooks = hookChannel<State>({
  agent: 'qwen',
  recognises: (payload) =>
    typeof payload.hook_event_name === 'string' && CHAT_FILE.test(asName(payload.transcript_path) ?? ''),
  sessionOf: sessionIdOf,
  start: (session) => ({ session }),
  decode: byEventName(READERS, (payload) => asName(payload.agent_id)),
});
