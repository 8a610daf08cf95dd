// The gateway's events, in both dialects.
import type { DecodedEvent, Outcome } from '../../events/event.ts';
import { hashOfInput, pushBounded, requireName, tryTotals } from '../kit/decoding.ts';
import { asName, asObject, asObjects, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import {
  closeTurn,
  type DecodeContext,
  heartbeat,
  isInTurn,
  joinTurn,
  openTurn,
  readFacts,
  resolveInput,
} from './session.ts';
import { noteModel, readChildTotals, readTokenUsage, readUsage } from './usage.ts';

type Reader = (payload: JsonObject, ctx: DecodeContext) => void;

const MAX_OPEN_TOOLS = 16;
const MAX_WAITS = 16;
const APPROVAL = 'approval';
const PROCESS_TOOL = /^(?:terminal|process(?:_manage)?)$/;
/** What a person is asked by an event. Newer builds send requests instead. */
const PROMPTS = [APPROVAL, 'clarify', 'sudo', 'secret', 'mcp.setup', 'vault.code', 'vault.save_login', 'vault.unlock'];
const OUTCOMES = new Map<unknown, Outcome>([
  ['complete', 'completed'],
  ['error', 'failed'],
  ['interrupted', 'interrupted'],
]);

export function isInputRequest(method: unknown): method is string {
  return typeof method === 'string' && /^(?:approval|clarify|sudo|secret|vault\..+)$/.test(method);
}

/** `clarify` asks one question, or a batch of them. */
export function questionIn(input: JsonObject | undefined): string | undefined {
  return asText(input?.question) || asText(asObjects(input?.questions)[0]?.question);
}

export function readInputRequest(method: string, id: unknown, payload: JsonObject, ctx: DecodeContext): void {
  const { state, emit } = ctx;
  const request = asName(id) ?? method;
  const kind = method === APPROVAL ? 'permission' : 'question';
  const detail = method === APPROVAL ? asText(payload.command) : questionIn(payload);
  state.hasWorked = true;
  if (!state.waits.includes(request)) pushBounded(state.waits, request, MAX_WAITS);
  emit({ type: 'input_requested', session: state.name, request, kind, detail });
}

function readTitle({ title }: JsonObject, { state, emit }: DecodeContext): void {
  if (typeof title === 'string' && title !== '') emit({ type: 'session_info', session: state.name, title });
}

function readInfo(info: JsonObject, ctx: DecodeContext): void {
  const { state, emit } = ctx;
  readFacts(info, ctx);
  readTitle(info, ctx);
  readUsage(asObject(info.usage), 'snapshot', ctx);
  noteModel(info.model, ctx);
  if (info.running === true) joinTurn(ctx);
  if (info.running !== false || !isInTurn(state)) return;
  // The turn's end was lost.
  state.turn = undefined;
  emit({ type: 'activity', session: state.name, state: 'idle' });
}

/** With no id, the tool's name joins its start to its end. */
function toolOf(payload: JsonObject): string {
  return requireName(payload.tool_id ?? payload.name, 'tool_id is not a name');
}

/** Webhooks give a call the same id, so it counts once. */
export function toolStarted(session: string, call: string, name: unknown, input: unknown): DecodedEvent {
  const { command, path, timeout } = asObject(input) ?? {};
  return {
    type: 'tool_started',
    session,
    id: `${session}\n${call}`,
    call,
    tool: asName(name)?.replace(/^mcp_(?!_)/, 'mcp__'),
    timeout_seconds: asSeconds(timeout),
    detail: asText(command) ?? asText(path),
    input_hash: hashOfInput(input),
  };
}

function readToolStart(payload: JsonObject, ctx: DecodeContext): void {
  const { state, emit } = ctx;
  const call = toolOf(payload);
  joinTurn(ctx);
  state.hasWorked = true;
  if (!state.tools.includes(call)) pushBounded(state.tools, call, MAX_OPEN_TOOLS);
  if (PROCESS_TOOL.test(asText(payload.name) ?? '')) state.processCall = call;
  const started = toolStarted(state.name, call, payload.name, payload.args);
  emit(payload.tool_id == null ? { ...started, id: ctx.id } : started);
}

function readToolEnd(payload: JsonObject, ctx: DecodeContext): void {
  const { state, emit, id } = ctx;
  const call = toolOf(payload);
  state.tools = state.tools.filter((open) => open !== call);
  emit({ type: 'tool_ended', session: state.name, id, call });
  // The client's answer is not in this stream, and a request does not name its tool, so it lasts until no tool is open.
  if (state.tools.length === 0 || payload.name === 'clarify') resolveInput(ctx);
}

/** A background process has printed. Its text is never read. Unless a tool waits for a process, it is only a heartbeat. */
function readTerminalOutput(_payload: JsonObject, ctx: DecodeContext): void {
  const { name: session, tools, processCall: call } = ctx.state;
  heartbeat(ctx);
  if (call !== undefined && tools.includes(call)) ctx.emit({ type: 'tool_output', session, call });
}

/** The model writes only once its tools have returned. */
function readText(_payload: JsonObject, ctx: DecodeContext): void {
  ctx.state.tools = [];
  joinTurn(ctx);
  resolveInput(ctx);
  heartbeat(ctx);
}

/** A window that mirrors a subagent ends with no status and no usage. With no outcome stated, none is expected. */
function readTurnEnd(payload: JsonObject, ctx: DecodeContext): void {
  // If these totals are unusable, the next ones make up for them.
  tryTotals(() => readUsage(asObject(payload.usage), 'final', ctx));
  closeTurn(ctx, OUTCOMES.get(payload.status));
}

/** No other end follows a turn that crashed. If work goes on after all, it is joined again. */
function readError(_payload: JsonObject, ctx: DecodeContext): void {
  if (!isInTurn(ctx.state)) return;
  closeTurn(ctx, 'failed');
  ctx.state.turn = undefined;
}

function readChildWork(payload: JsonObject, { state, emit }: DecodeContext): void {
  emit({ type: 'activity', session: state.name, subagent: asName(payload.subagent_id) ?? 'child', state: 'busy' });
}

function readReclaimed(_payload: JsonObject, { state, emit, id }: DecodeContext): void {
  Object.assign(state, { turn: 'ended', tools: [], waits: [] });
  emit({ type: 'session_ended', session: state.name, id, outcome: 'interrupted' });
}

const SIGNS_OF_LIFE = [
  ...['message.interim', 'thinking.delta', 'reasoning.available', 'tool.generating', 'tool.progress', 'status.update'],
  ...['subagent.thinking', 'subagent.progress', 'subagent.text', 'subagent.spawn_requested'],
  ...['todo.updated', 'tool.output_risk', 'terminal.close', 'browser.progress'],
  ...['moa.reference', 'moa.aggregating', 'moa.progress', 'moa.phase'],
];

/** Events for the app's own display, and news of other things than a turn. Many name no session, or name it by another id. */
export const NOT_NEEDED =
  /^(?:\w+\.changed|notice|reaction|message\.reaction|session\.(?:title|resume_progress|control\.update)|(?:background|btw)\.complete|(?:setup|review|notification|tip|billing|bot_relay|preview|layout|pane|browser\.controller|voice|wake|pet|tour|terminal\.read|window\.read)\..+)$/;

export const READERS = new Map<unknown, Reader>([
  ...SIGNS_OF_LIFE.map((type): [string, Reader] => [type, (_payload, ctx) => heartbeat(ctx)]),
  ...PROMPTS.flatMap((method): [string, Reader][] => [
    [`${method}.request`, (payload, ctx) => readInputRequest(method, payload.request_id, payload, ctx)],
    [`${method}.expire`, (payload, ctx) => resolveInput(ctx, asName(payload.request_id) ?? method)],
  ]),
  ['connection.request', (payload, ctx) => readInputRequest('connection', payload.op_id, payload, ctx)],
  ['connection.update', ({ settled, op_id }, ctx) => (settled === true ? resolveInput(ctx, asName(op_id)) : undefined)],
  ['agent.terminal.output', readTerminalOutput],
  ['request.cancel', (payload, ctx) => resolveInput(ctx, asName(payload.id))],
  ['approval.cancelled', (_payload, ctx) => resolveInput(ctx)],
  ['session.info', readInfo],
  ['session.title', readTitle],
  ['session.usage', (payload, ctx) => readUsage(asObject(payload.usage), 'tick', ctx)],
  ['token.usage', readTokenUsage],
  ['session.reclaimed', readReclaimed],
  ['message.start', (_payload, ctx) => openTurn(ctx)],
  ['message.delta', readText],
  ['reasoning.delta', readText],
  ['message.complete', readTurnEnd],
  ['error', readError],
  ['tool.start', readToolStart],
  ['tool.complete', readToolEnd],
  ['subagent.start', readChildWork],
  ['subagent.tool', readChildWork],
  ['subagent.complete', readChildTotals],
]);
