// Tool calls, and the questions and permission requests that block them.
import { hashOfInput, pushBounded, requireName } from '../kit/decoding.ts';
import { asName, asObject, asSeconds, asText } from '../kit/json.ts';
import { noteShell } from './parks.ts';
import type { Row, State } from './state.ts';

/** Their dialogs are never written to the file, but last as long as the call. */
const QUESTIONS: ReadonlySet<unknown> = new Set(['ask_user', 'exit_plan_mode']);
/** A shell tool's result ends in a note on how the command stands. */
const NOTE_LENGTH = 600;
/** Older versions give the exit code only there. */
const EXITED_BADLY = /<exited with exit code [1-9]\d*>\s*$/;

const callOf = ({ data }: Row): string => requireName(data.toolCallId, 'data.toolCallId is not a name');

function ask({ state, scope, emit }: Row, request: State['requests'][number], detail: unknown): void {
  if (scope.subagent !== undefined) pushBounded(state.requests, request);
  emit({ type: 'input_requested', ...scope, ...request, detail: asText(detail) });
}

export function startTool(row: Row): void {
  const { id, data, scope, thread, emit } = row;
  const call = callOf(row);
  if (thread.injection === 'open') return;
  const input = asObject(data.arguments) ?? {};
  const tool = asName(data.toolName);
  emit({
    type: 'tool_started',
    ...scope,
    id,
    call,
    tool: tool && data.mcpServerName !== undefined ? `mcp__${tool}` : tool,
    timeout_seconds: asSeconds(input.initial_wait ?? input.delay ?? input.timeout),
    detail: asText(input.command ?? input.path ?? input.pattern ?? input.description),
    input_hash: hashOfInput(data.arguments),
  });
  if (QUESTIONS.has(tool)) ask(row, { request: call, kind: 'question', call }, input.message ?? input.question);
}

export function endTool(row: Row): void {
  const { id, data, scope, state, thread, emit } = row;
  const call = callOf(row);
  if (thread.injection === 'open') return;
  state.requests = state.requests.filter((open) => open.call !== call);
  const note = asText(asObject(data.result)?.content)?.slice(-NOTE_LENGTH) ?? '';
  // A command that ran is a success, whatever it exited with.
  const hasFailed =
    data.success === false || Boolean(asObject(data.shellExecution)?.exitCode) || EXITED_BADLY.test(note);
  emit({ type: 'tool_ended', ...scope, id, call, outcome: hasFailed ? 'error' : 'ok' });
  noteShell(row, note);
}

export function requestPermission(row: Row): void {
  const { data } = row;
  const request = requireName(data.requestId, 'data.requestId is not a name');
  const { toolCallId, fullCommandText, intention } = asObject(data.permissionRequest) ?? {};
  if (data.resolvedByHook === true) return;
  ask(row, { request, kind: 'permission', call: asName(toolCallId) }, fullCommandText ?? intention);
}

export function answerPermission({ data, state, scope, emit }: Row): void {
  const request = requireName(data.requestId, 'data.requestId is not a name');
  state.requests = state.requests.filter((open) => open.request !== request);
  emit({ type: 'input_resolved', ...scope, request });
}
