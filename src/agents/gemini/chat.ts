// Chat files: a log of upserts, in which a response is written again whenever one of its tool calls changes.
// Older versions keep the same messages in one JSON document, which they rewrite whole.
import type { DecodedEvent } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import { BadRecord, type Channel, type Emit } from '../kit/agent.ts';
import { requireName } from '../kit/decoding.ts';
import { Abridged, type Fields, WholeUnless, whole } from '../kit/fields.ts';
import { asName, asObject, asObjects, asText, type JsonObject, tokensOf } from '../kit/json.ts';
import {
  afterEnd,
  type Chat,
  continueTurn,
  describe,
  endTurn,
  flushAnswer,
  flushPrompt,
  scopeOf,
} from './chat-turns.ts';
import { scopedId, startTool, toolName, usageOf } from './shared.ts';

const CHAT_PATH = /(?:^|\/)([^/]+)\/chats\/(?:([^/]+)\/)?[^/]+$/;
const DOCUMENT = /(?:^|\/)(?:chats\/(?:session-|[0-9a-f-]{36}\/)|session-\d{4}-\d\d-\d\dT\d\d-\d\d-)[^/]+\.json$/;
/** Older versions name the project's folder by a hash. */
const HASH = /^[0-9a-f]{64}$/;
const WORKSPACE = /\*\*Workspace Directories:\*\*\r?\n\s*- ([^\r\n]+)/;
/** What Gemini adds to the history in the user's name, with no response to follow. */
const INJECTED = /^\s*(?:<state_snapshot>|I ran the following shell command:)/;
/** The notices of a turn that a person or a hook has stopped. */
const STOPPED = /^(?:Request cancelled\.$|User cancelled the request\.$|Agent execution stopped: )/;
const SUMMARY_ACCEPTED = 'Got it. Thanks for the additional context!';
/** Follows the command's own output, and only when the code is not zero. */
const FAILED_COMMAND =
  /\nExit Code: -?[1-9]\d*(?:\n(?:Signal|Background PIDs|Process Group PGID):.*)*(?:\n<\/\w+>)?\s*$/;
const TAIL_LENGTH = 300;
const FINAL_STATUSES: ReadonlySet<unknown> = new Set(['success', 'error', 'cancelled']);

interface Message {
  row: JsonObject;
  id: string;
  time: number | undefined;
}

const isHeader = (row: JsonObject): boolean => typeof row.sessionId === 'string' && row.projectHash !== undefined;

function textOf({ content }: JsonObject): string {
  return asText(content) ?? asObjects(content).reduce((text, part) => text + (asText(part.text) ?? ''), '');
}

function decodeHeader(row: JsonObject, chat: Chat, emit: Emit): void {
  const id = requireName(row.sessionId, 'sessionId is not a name');
  const isChild = row.kind === 'subagent';
  chat.session = (isChild && chat.parent) || id;
  chat.subagent = isChild ? id : undefined;
  describe(chat, parseTime(row.startTime), emit);
}

function decodeUser({ row, id, time }: Message, chat: Chat): void {
  if (chat.subagent !== undefined || asObjects(row.content).some((part) => part.functionResponse !== undefined)) return;
  const text = textOf(row);
  if (text.startsWith('<session_context>')) {
    chat.cwd = asName(WORKSPACE.exec(text)?.[1]) ?? chat.cwd;
  } else if (!INJECTED.test(text) && (time === undefined || time >= (chat.response?.time ?? 0))) {
    chat.prompt = { id, time };
  }
}

function callOf({ row, id, time }: Message, chat: Chat): DecodedEvent | undefined {
  const tokens = asObject(row.tokens);
  if (tokens === undefined) return undefined;
  const prompt = tokensOf(tokens, 'input');
  const usage = usageOf('chat', chat.session, {
    prompt,
    cached: tokensOf(tokens, 'cached'),
    output: tokensOf(tokens, 'output'),
    thoughts: tokensOf(tokens, 'thoughts'),
    toolPrompt: tokensOf(tokens, 'tool'),
  });
  chat.lastPromptTokens = prompt;
  return { type: 'model_call', ...scopeOf(chat, time), id, model: asName(row.model), ...usage };
}

function hasFailed(tool: JsonObject): boolean {
  if (tool.status !== 'success' || tool.name !== 'run_shell_command') return tool.status === 'error';
  const response = asObject(asObject(asObjects(tool.result)[0]?.functionResponse)?.response);
  return FAILED_COMMAND.test(asText(response?.output)?.slice(-TAIL_LENGTH) ?? '');
}

function reportTool(tool: JsonObject, call: string, { time }: Message, chat: Chat, emit: Emit): void {
  startTool(scopeOf(chat, afterEnd(chat, time)), call, tool.name, tool.args, emit);
  if (!FINAL_STATUSES.has(tool.status)) return;
  const scope = scopeOf(chat, parseTime(tool.timestamp) ?? time);
  const outcome = hasFailed(tool) ? 'error' : 'ok';
  emit({ type: 'tool_ended', ...scope, id: scopedId(scope, call), call, tool: toolName(tool.name), outcome });
}

function decodeResponse(message: Message, chat: Chat, emit: Emit): void {
  const { row, id, time } = message;
  const isNew = id !== chat.response?.id && (time === undefined || time >= (chat.response?.time ?? 0));
  if (isNew) chat.response = { id, time, settled: [] };
  const settled = chat.response?.id === id ? chat.response.settled : undefined;
  const tools = asObjects(row.toolCalls);
  const changed = tools.filter((tool) => !settled?.includes(asName(tool.id) ?? ''));
  const movesTurn = settled !== undefined && (isNew || changed.length > 0);
  const isCancelled = tools.length > 0 && tools.every((tool) => tool.status === 'cancelled');
  if (movesTurn && !isCancelled) continueTurn(chat, time, emit);

  for (const tool of changed) {
    const call = asName(tool.id);
    if (call === undefined) continue;
    reportTool(tool, call, message, chat, emit);
    if (FINAL_STATUSES.has(tool.status)) settled?.push(call);
  }
  if (!movesTurn || chat.subagent !== undefined) return;
  if (tools.length === 0) {
    chat.answer = { id, time, isEmpty: textOf(row).trim() === '' };
  } else if (tools.every((tool) => FINAL_STATUSES.has(tool.status))) {
    const overAt = tools.reduce((latest, tool) => Math.max(latest, parseTime(tool.timestamp) ?? 0), 0) || time;
    // No hook marks a refusal.
    emit({ type: 'input_resolved', ...scopeOf(chat, overAt), kind: 'permission' });
    if (isCancelled) endTurn(chat, { id, time: overAt }, 'interrupted', emit);
  }
}

/** The calls that a compression removes from the history were still paid for, so its patch is never applied. */
function decodeCompression({ id, time }: Message, chat: Chat, emit: Emit): void {
  chat.prompt = undefined;
  const scope = scopeOf(chat, time);
  // The telemetry knows a compression only by the size that it began with.
  emit({ type: 'compaction', ...scope, id: scopedId(scope, chat.lastPromptTokens ?? id) });
  chat.lastPromptTokens = undefined;
}

function decodeMessage(message: Message, chat: Chat, emit: Emit): void {
  const { row } = message;
  // Gemini writes a list of parts only for what it puts into the history itself.
  const isSynthetic = row.type === 'gemini' && !asObject(row.tokens) && Array.isArray(row.content);
  if (isSynthetic && textOf(row) === SUMMARY_ACCEPTED) decodeCompression(message, chat, emit);
  if (isSynthetic) return;
  // First, because bad counts throw, and the events of a refused row are dropped: the held prompt would be lost.
  const call = callOf(message, chat);
  flushPrompt(chat, emit);
  if (call) emit(call);

  if (row.type === 'user') decodeUser(message, chat);
  else if (row.type === 'gemini') decodeResponse(message, chat, emit);
  else if (chat.answer && !chat.answer.isEmpty) flushAnswer(chat, emit);
  else if (row.type === 'error') endTurn(chat, message, 'failed', emit);
  else if (STOPPED.test(textOf(row))) endTurn(chat, message, 'interrupted', emit);
}

const MESSAGE_TYPES: ReadonlySet<unknown> = new Set(['user', 'gemini', 'info', 'warning', 'error']);

const MESSAGE: Fields = {
  ...whole('id model tokens'),
  type: new WholeUnless(MESSAGE_TYPES),
  timestamp: 'time',
  content: { text: true, functionResponse: {} },
  toolCalls: {
    ...whole('id name status args'),
    timestamp: 'time',
    result: { functionResponse: { response: { output: new Abridged(TAIL_LENGTH) } } },
  },
  $set: {},
  $patch: {},
  $rewindTo: {},
};

function decodeRow(row: JsonObject, chat: Chat, emit: Emit): boolean {
  if (!MESSAGE_TYPES.has(row.type)) return [row.$set, row.$patch, row.$rewindTo].some((each) => each !== undefined);
  const id = requireName(row.id, 'a message has no id');
  decodeMessage({ row, id, time: parseTime(row.timestamp) }, chat, emit);
  return true;
}

/** Of the messages that were read before, only the last can have changed, and only if it is a response. */
function unreadOf(messages: JsonObject[], { lastRead }: Chat): JsonObject[] {
  if (lastRead === undefined) return messages;
  const last = messages.findLastIndex(({ id }) => id === lastRead.id);
  if (last >= 0) return messages.slice(messages[last]?.type === 'gemini' ? last : last + 1);
  // The chat was rewound to before that message.
  return messages.filter(({ timestamp }) => (parseTime(timestamp) ?? Number.POSITIVE_INFINITY) > (lastRead.time ?? 0));
}

/** A message that cannot be used is passed over. The document is one record, so refusing it would lose all the others. */
function decodeUnread(messages: JsonObject[], chat: Chat, emit: Emit): boolean {
  const unread = unreadOf(messages, chat);
  let isUnderstood = unread.length === 0;
  for (const row of unread) {
    try {
      if (decodeRow(row, chat, emit)) isUnderstood = true;
    } catch (error) {
      if (!(error instanceof BadRecord)) throw error;
    }
    const id = asName(row.id);
    if (id !== undefined) chat.lastRead = { id, time: parseTime(row.timestamp) };
  }
  return isUnderstood;
}

export const chat: Channel<Chat> = {
  name: 'chat',
  document: DOCUMENT,
  recognises: (row) => isHeader(row) || (row.type === 'gemini' && row.id !== undefined),
  fields: { ...MESSAGE, ...whole('sessionId projectHash kind startTime'), messages: MESSAGE },
  start({ path = '', session }) {
    const [, folder, parent] = CHAT_PATH.exec(path) ?? [];
    return { session, parent, project: folder === undefined || HASH.test(folder) ? undefined : folder };
  },
  decode(row, state, emit) {
    if (!isHeader(row)) return decodeRow(row, state, emit);
    decodeHeader(row, state, emit);
    return decodeUnread(asObjects(row.messages), state, emit);
  },
  flush(state, emit) {
    flushPrompt(state, emit);
    flushAnswer(state, emit);
  },
};
