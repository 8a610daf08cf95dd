// Tool calls in a rollout. Calls are counted as the model issued them:
// one `exec` is one call, whatever its script runs.
import { crc32 } from 'node:zlib';
import { pushBounded, requireName } from '../kit/decoding.ts';
import {
  asName,
  asObject,
  asObjects,
  asSeconds,
  asText,
  hashOfJson,
  type JsonObject,
  parseObject,
} from '../kit/json.ts';
import { chanceOfPrompt, closeApproval } from './approvals.ts';
import { noteAnswer } from './calls.ts';
import { idOf, type Row } from './state.ts';
import { millisecondsAllowedIn, waitInCall, waitInScript } from './waits.ts';

/** Tools that return the result of commands which have ids of their own. */
const WRAPPERS: ReadonlySet<unknown> = new Set(['exec', 'wait', 'write_stdin']);
/** Tools whose output opens with a header that Codex wrote, and not with a program's own text. */
const WITH_HEADER: ReadonlySet<unknown> = new Set([
  ...WRAPPERS,
  'exec_command',
  'shell_command',
  'shell',
  'local_shell',
  'apply_patch',
]);
/** Only this much of either end of an output is read. */
export const HEADER_LENGTH = 200;
export const PATCH_START = '*** Begin Patch';
const FAILED = /^(?:Process exited with code|Exit code:) (?!0$)-?\d+$|^Script failed$/m;
/** What Codex answers in place of a result, when a call could not be run. */
const NOT_RUN =
  /^(?:failed to parse function arguments|unsupported (?:custom tool )?call|apply_patch verification failed|(?:exec_command|write_stdin) failed|(?:exec command|patch) rejected|failed in sandbox|execution error)\b/;
/** Older versions answer with JSON that ends in the exit code. */
const FAILED_IN_JSON = /"metadata":\{"exit_code":(?!0)[^{}]*\}\}$/;
/** A command's result, as a script passes it on. */
const FAILED_IN_SCRIPT = /^\{"chunk_id":"\w*","wall_time_seconds":[^,]*,"exit_code":-?[1-9]/;
const ABORTED = /^(?:Wall time[^\n]*\n)?aborted by user/;

function toolName(payload: JsonObject): string | undefined {
  const name = asName(payload.name) ?? asName(payload.type)?.replace(/_call$/, '');
  const namespace = asName(payload.namespace);
  return namespace?.startsWith('mcp__') ? `${namespace.replace(/__$/, '')}__${name}` : name;
}

export function firstQuestion(input: JsonObject | undefined): string | undefined {
  const [question] = asObjects(input?.questions);
  return asText(question?.question) ?? asText(question?.title);
}

/** The scanner gives a patch as its hash. */
function isPatch(input: unknown): boolean {
  return typeof input === 'number' || (asText(input)?.startsWith(PATCH_START) ?? false);
}

function hashOfInput(payload: JsonObject): string | undefined {
  const input = payload.arguments ?? payload.input ?? payload.action;
  if (isPatch(input)) return String(typeof input === 'number' ? input : hashOfJson(JSON.stringify(input)));
  // As a signed integer it is far quicker to print.
  return input === undefined ? undefined : String(crc32(asText(input) ?? JSON.stringify(input)) | 0);
}

export function decodeToolCall(row: Row): void {
  const { payload, thread, scope, emit } = row;
  const call = requireName(payload.call_id, 'a tool call has no call_id');
  noteAnswer(row);
  const tool = toolName(payload);
  const input = parseObject(payload.arguments) ?? asObject(payload.action);
  const script = tool === 'exec' && !isPatch(payload.input) ? asText(payload.input) : undefined;
  const wait = script === undefined ? waitInCall(tool, input) : waitInScript(script);
  // Some providers number their calls afresh in each conversation.
  const id = `${thread.turn ?? thread.id}:${call}`;
  pushBounded(thread.tools, { call, tool, parked: wait !== undefined });

  const { session, subagent, time } = scope;
  const allowed = script === undefined ? (input?.timeout_ms ?? input?.yield_time_ms) : millisecondsAllowedIn(script);
  const detail = script ?? asText(input?.cmd) ?? asText(input?.command);
  const prompt = wait ? undefined : chanceOfPrompt(thread, tool, input, script);
  emit({
    type: 'tool_started',
    session,
    subagent,
    time,
    id,
    call,
    tool,
    timeout_seconds: asSeconds(allowed, 1000),
    detail,
    input_hash: hashOfInput(payload),
    may_ask: prompt && true,
    expects_prompt: prompt === 'likely' || undefined,
  });
  if (wait) emit({ type: 'parked', ...scope, id, park: call, ...wait });
  if (tool === 'request_user_input') {
    emit({ type: 'input_requested', ...scope, request: call, call, kind: 'question', detail: firstQuestion(input) });
  }
}

/** A tool that the provider ran. Its one row is written when it is over. */
function decodeHostedTool(row: Row): void {
  const { payload, scope, emit } = row;
  const id = idOf(row);
  noteAnswer(row);
  const tool = toolName(payload);
  const call = asName(payload.id) ?? 'hosted';
  emit({ type: 'tool_started', ...scope, id, call, tool, input_hash: hashOfInput(payload) });
  emit({ type: 'tool_ended', ...scope, id, call, tool, outcome: payload.status === 'failed' ? 'error' : 'ok' });
}

/** Searches are charged for. Opening a page, or looking in one, is not. */
export function decodeWebSearch(row: Row): void {
  const { payload, thread } = row;
  decodeHostedTool(row);
  const isSearch = (asObject(payload.action)?.type ?? 'search') === 'search';
  if (isSearch && payload.status !== 'failed') thread.webSearches = (thread.webSearches ?? 0) + 1;
}

/** A search for tools has a `call_id` only when Codex runs it, and not the provider. */
export function decodeToolSearch(row: Row): void {
  (asName(row.payload.call_id) ? decodeToolCall : decodeHostedTool)(row);
}

export function decodeToolSearchOutput(row: Row): void {
  if (asName(row.payload.call_id)) decodeToolOutput(row);
}

function reportsFailure(tool: string | undefined, output: unknown, header: string): boolean {
  if (NOT_RUN.test(header)) return true;
  if (!WITH_HEADER.has(tool)) return false;
  if (header.startsWith('{"output":')) return FAILED_IN_JSON.test(asText(output)?.slice(-HEADER_LENGTH) ?? '');
  return FAILED.test(header) || asObjects(output).some((part) => FAILED_IN_SCRIPT.test(headerOf(part.text)));
}

function headerOf(output: unknown): string {
  const text = asText(output) ?? asText(asObjects(output)[0]?.text) ?? '';
  const start = text.slice(0, HEADER_LENGTH);
  const end = start.indexOf('\nOutput:');
  return end < 0 ? start : start.slice(0, end);
}

export function decodeToolOutput(row: Row): void {
  const { payload, thread, scope, emit } = row;
  const call = requireName(payload.call_id, "a tool's output has no call_id");
  const open = thread.tools.find((each) => each.call === call);
  thread.tools = thread.tools.filter((each) => each !== open);
  const header = headerOf(payload.output);
  let failed = open?.failed || reportsFailure(open?.tool, payload.output, header);
  if (WRAPPERS.has(open?.tool) && thread.innerFailure) {
    failed = true;
    thread.innerFailure = false;
  }

  const id = `${thread.turn ?? thread.id}:${call}`;
  if (open?.parked) emit({ type: ABORTED.test(header) ? 'park_cancelled' : 'woken', ...scope, id, park: call });
  const { session, subagent, time } = scope;
  emit({ type: 'tool_ended', session, subagent, time, id, call, tool: open?.tool, outcome: failed ? 'error' : 'ok' });
  closeApproval(row);
}

/** An item's row comes just before the output of the call that ran it. Only a direct call shares its id. */
export function noteFailedItem({ thread }: Row, item: JsonObject): void {
  const direct = thread.tools.find((each) => each.call === item.id);
  if (direct) direct.failed = true;
  else if (thread.tools.some((each) => WRAPPERS.has(each.tool))) thread.innerFailure = true;
}

/** In the legacy layout, only these rows say that a patch or an MCP call failed. */
export function decodeToolEnd(row: Row): void {
  const { success, result, call_id: id } = row.payload;
  const { Ok, Err } = asObject(result) ?? {};
  if (success === false || Err !== undefined || asObject(Ok)?.isError === true) noteFailedItem(row, { id });
}

/** A child's turn is not the session's, so its end would otherwise leave these open to excuse the parent's silence. */
export function abandonTools({ thread, scope, emit }: Row): void {
  for (const { call, tool, parked } of thread.tools) {
    if (parked) emit({ type: 'park_cancelled', ...scope, park: call });
    emit({ type: 'tool_ended', ...scope, call, tool });
  }
}
