// Tool calls in a rollout, and their approvals. Calls are counted as the model issued them:
// one `exec` is one call, whatever its script runs.
import { pushBounded, requireName } from '../kit/decoding.ts';
import { asName, asObjects, asSeconds, asText, type JsonObject, parseObject } from '../kit/json.ts';
import { noteAnswer } from './calls.ts';
import { isChild, type Row } from './state.ts';
import { millisecondsAllowedIn, waitInCall, waitInScript } from './waits.ts';

/** Tools that return the result of commands which have ids of their own. */
const WRAPPERS: ReadonlySet<unknown> = new Set(['exec', 'wait', 'write_stdin']);
/** Tools whose output opens with a header that Codex wrote, and not with a program's own text. */
const WITH_HEADER: ReadonlySet<unknown> = new Set([
  ...WRAPPERS,
  'exec_command',
  'shell_command',
  'shell',
  'apply_patch',
]);
const HEADER_LENGTH = 200;
const FAILED = /^(?:Process exited with code|Exit code:) (?!0$)-?\d+$|^Script failed$/m;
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

export function decodeToolCall(row: Row): void {
  const { payload, thread, scope, emit } = row;
  const call = requireName(payload.call_id, 'a tool call has no call_id');
  noteAnswer(row);
  const tool = toolName(payload);
  const input = parseObject(payload.arguments);
  const script = tool === 'exec' ? asText(payload.input) : undefined;
  const wait = script === undefined ? waitInCall(tool, input) : waitInScript(script);
  // Some providers number their calls afresh in each conversation.
  const id = `${thread.turn ?? thread.id}:${call}`;
  pushBounded(thread.tools, { call, tool, parked: wait !== undefined });

  const allowed = script === undefined ? (input?.timeout_ms ?? input?.yield_time_ms) : millisecondsAllowedIn(script);
  const detail = script ?? asText(input?.cmd) ?? asText(input?.command);
  emit({ type: 'tool_started', ...scope, id, call, tool, timeout_seconds: asSeconds(allowed, 1000), detail });
  if (wait) emit({ type: 'parked', ...scope, id, park: call, ...wait });
  if (tool === 'request_user_input') {
    emit({ type: 'input_requested', ...scope, request: call, call, kind: 'question', detail: firstQuestion(input) });
  }
}

/** A tool that the provider ran. Its one row is written when it is over. */
export function decodeHostedTool(row: Row): void {
  const { payload, scope, id, emit } = row;
  noteAnswer(row);
  const tool = toolName(payload);
  const call = asName(payload.id) ?? 'hosted';
  emit({ type: 'tool_started', ...scope, id, call, tool });
  emit({ type: 'tool_ended', ...scope, id, call, tool, outcome: payload.status === 'failed' ? 'error' : 'ok' });
}

function headerOf(output: unknown): string {
  const text = asText(output) ?? asText(asObjects(output)[0]?.text) ?? '';
  return text.slice(0, HEADER_LENGTH).split('\nOutput:', 1)[0] ?? '';
}

export function decodeToolOutput(row: Row): void {
  const { payload, thread, scope, emit } = row;
  const call = requireName(payload.call_id, "a tool's output has no call_id");
  const open = thread.tools.find((each) => each.call === call);
  thread.tools = thread.tools.filter((each) => each !== open);
  const header = WITH_HEADER.has(open?.tool) || open?.parked ? headerOf(payload.output) : '';
  let failed = open?.failed || FAILED.test(header);
  if (WRAPPERS.has(open?.tool) && thread.innerFailure) {
    failed = true;
    thread.innerFailure = false;
  }

  const id = `${thread.turn ?? thread.id}:${call}`;
  if (open?.parked) emit({ type: ABORTED.test(header) ? 'park_cancelled' : 'woken', ...scope, id, park: call });
  emit({ type: 'tool_ended', ...scope, id, call, tool: open?.tool, outcome: failed ? 'error' : 'ok' });
  closeApproval(row);
}

/** An item's row comes just before the output of the call that ran it. Only a direct call shares its id. */
export function noteFailedItem({ thread }: Row, item: JsonObject): void {
  const direct = thread.tools.find((each) => each.call === item.id);
  if (direct) direct.failed = true;
  else if (thread.tools.some((each) => WRAPPERS.has(each.tool))) thread.innerFailure = true;
}

/** A child's turn is not the session's, so its end would otherwise leave these open to excuse the parent's silence. */
export function abandonTools({ thread, scope, emit }: Row): void {
  for (const { call, tool, parked } of thread.tools) {
    if (parked) emit({ type: 'park_cancelled', ...scope, park: call });
    emit({ type: 'tool_ended', ...scope, call, tool });
  }
}

/**
 * Only a hook shows that Codex asks for approval, and only the rollout shows that it has moved on. A rollout does not
 * repeat the hook's id for a call, so a thread has one request however many calls wait.
 */
export function approvalOf(thread: string): string {
  return `approval:${thread}`;
}

/** Once all of a thread's calls have returned, none of them waits for a person. */
function closeApproval({ thread, scope, emit }: Row): void {
  if (!thread.mayAsk || thread.turn === undefined || thread.tools.length > 0) return;
  // `activity` goes by time, so a row that is read late cannot close a newer request. But it answers every request.
  const isAlone = !isChild(thread) && thread.children.length === 0 && thread.questions.length === 0;
  if (isAlone) emit({ type: 'activity', ...scope, state: 'busy' });
  else emit({ type: 'input_resolved', ...scope, request: approvalOf(thread.id) });
}

/** The hook also fires when the automatic reviewer decides, and then nobody is asked. */
export function noteReview({ thread, scope, emit }: Row): void {
  if (thread.role === 'auxiliary') emit({ type: 'input_resolved', ...scope, kind: 'permission' });
}
