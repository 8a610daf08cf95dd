// The `ui_telemetry` rows of a chat file. They alone have every recorded call once, a subagent's included.
import type { Fields } from '../kit/fields.ts';
import { asCount, asName, asSeconds, asText, type JsonObject, tokensOf } from '../kit/json.ts';
import { endTurn, noteAttempt, type Row } from './chat-turns.ts';
import { endTool, INPUT, startTool, usageOf } from './shared.ts';

export const UI_EVENT: Fields = {
  'event.name': true,
  prompt_id: true,
  subagent_id: true,
  model: true,
  duration_ms: true,
  input_token_count: true,
  cached_content_token_count: true,
  output_token_count: true,
  thoughts_token_count: true,
  auth_type: true,
  response_text: true,
  status_code: true,
  error_message: true,
  call_id: true,
  function_name: true,
  function_args: INPUT,
  status: true,
};

/** The main loop's is `<session>########<n>`. */
const SUBAGENT_PROMPT = /^[^#]+#([^#]+)#/;
/** Memory and skill upkeep runs as a subagent, after the answer. */
const UPKEEP = /^managed-/;
/** An automatic compaction's call has the prompt id of the turn, and only its answer gives it away. */
const SUMMARY = /^\s*<(?:analysis|state_snapshot)>/;
const SIDE_PROMPT = /^(?:compress-|side-query:|(?:prompt_suggestion|forked_query|speculation)$)/;
/** Google's APIs leave reasoning out of the output. */
const GOOGLE = /^(?:gemini|vertex)/;
const REFUSALS: ReadonlySet<unknown> = new Set([400, 401, 402, 403, 404, 422]);
/** Refusals that it recovers from, by compacting or with a fresh sign-in token. */
const RECOVERABLE = /context|too (?:long|large)|input length|token/i;

function subagentOf(event: JsonObject): string | undefined {
  return asName(event.subagent_id) ?? SUBAGENT_PROMPT.exec(asName(event.prompt_id) ?? '')?.[1];
}

function roleOf(event: JsonObject): 'main' | 'subagent' | 'auxiliary' {
  const subagent = subagentOf(event);
  if (subagent !== undefined) return UPKEEP.test(subagent) ? 'auxiliary' : 'subagent';
  const isSide = SIDE_PROMPT.test(asName(event.prompt_id) ?? '') || SUMMARY.test(asText(event.response_text) ?? '');
  return isSide ? 'auxiliary' : 'main';
}

function readResponse(event: JsonObject, row: Row): void {
  const { id, scope, emit } = row;
  const role = roleOf(event);
  const thoughts = GOOGLE.test(asName(event.auth_type) ?? '') ? tokensOf(event, 'thoughts_token_count') : 0;
  const usage = usageOf('chat', scope.session, {
    prompt: tokensOf(event, 'input_token_count'),
    cached: tokensOf(event, 'cached_content_token_count'),
    output: tokensOf(event, 'output_token_count') + thoughts,
  });
  if (role === 'main') noteAttempt(row);
  emit({
    type: 'model_call',
    ...scope,
    subagent: subagentOf(event),
    id,
    role,
    model: asName(event.model),
    duration_seconds: asSeconds(event.duration_ms, 1000),
    ...usage,
  });
}

/** Nothing marks an error as final. After any but a plain refusal, only silence shows that no retry follows. */
function readError(event: JsonObject, row: Row): void {
  const { id, scope, chat, emit } = row;
  if (roleOf(event) !== 'main' || chat.turn !== 'open') return;
  noteAttempt(row);
  if (REFUSALS.has(asCount(event.status_code)) && !RECOVERABLE.test(asText(event.error_message) ?? '')) {
    endTurn(row, 'failed');
    return;
  }
  chat.error = id;
  emit({ type: 'turn_may_be_over', ...scope, outcome: 'failed' });
}

/** Comes when the call is over, which is before its result if others of the same response are slower. */
function readToolCall(event: JsonObject, { scope: main, emit }: Row): void {
  const call = asName(event.call_id);
  if (call === undefined || roleOf(event) === 'auxiliary') return;
  const scope = { ...main, subagent: subagentOf(event) };
  if (scope.subagent !== undefined) startTool(scope, call, event.function_name, event.function_args, emit);
  endTool(scope, call, event.status === 'error', emit);
}

const READERS: ReadonlyMap<unknown, (event: JsonObject, row: Row) => void> = new Map([
  ['qwen-code.api_response', readResponse],
  ['qwen-code.api_error', readError],
  ['qwen-code.tool_call', readToolCall],
]);

export function readTelemetry(event: JsonObject, row: Row): boolean {
  const read = READERS.get(event['event.name']);
  read?.(event, row);
  return read !== undefined || event['event.name'] === 'qwen-code.user_feedback';
}
