// The gateway's events, in both dialects.

import type { DecodedEvent, Outcome } from '../../events/event.ts';
import { pushBounded, requireName, tryTotals } from '../kit/decoding.ts';
import { asName, asObject, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import { ask, beat, closeTurn, isInTurn, joinTurn, openTurn, readFacts, release, type Scene } from './session.ts';
import { noteModel, readChildTotals, readTokenUsage, readUsage } from './usage.ts';

type Reader = (payload: JsonObject, scene: Scene) => void;

const MAX_OPEN_TOOLS = 16;
const APPROVAL = 'approval';
const OUTCOMES = new Map<unknown, Outcome>([
  ['error', 'failed'],
  ['interrupted', 'interrupted'],
]);

export function isForPerson(method: unknown): method is string {
  return typeof method === 'string' && /^(?:approval|clarify|sudo|secret|vault\..+)$/.test(method);
}

export function askPerson(method: string, request: string | undefined, payload: JsonObject, scene: Scene): void {
  const kind = method === APPROVAL ? 'permission' : 'question';
  ask(scene, request ?? method, kind, asText(method === APPROVAL ? payload.command : payload.question));
}

function readInfo(info: JsonObject, scene: Scene): void {
  const { state, emit } = scene;
  readFacts(info, scene);
  readUsage(asObject(info.usage), 'snapshot', scene);
  noteModel(info.model, scene);
  if (info.running === true) joinTurn(scene);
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
  };
}

function readToolStart(payload: JsonObject, scene: Scene): void {
  const { state, emit } = scene;
  const call = toolOf(payload);
  joinTurn(scene);
  state.hasWorked = true;
  if (!state.tools.includes(call)) pushBounded(state.tools, call, MAX_OPEN_TOOLS);
  const started = toolStarted(state.name, call, payload.name, payload.args);
  emit(payload.tool_id == null ? { ...started, id: scene.id } : started);
}

function readToolEnd(payload: JsonObject, scene: Scene): void {
  const { state, emit, id } = scene;
  const call = toolOf(payload);
  state.tools = state.tools.filter((open) => open !== call);
  emit({ type: 'tool_ended', session: state.name, id, call });
  // Answers travel the other way, and a request does not name its tool: any that is still open may be the one.
  if (state.tools.length === 0 || payload.name === 'clarify') release(scene);
}

/** The model writes only once its tools have returned. */
function readText(_payload: JsonObject, scene: Scene): void {
  scene.state.tools = [];
  joinTurn(scene);
  release(scene);
  beat(scene);
}

function readEnd(payload: JsonObject, scene: Scene): void {
  // If these totals are unusable, the next ones make up for them.
  tryTotals(() => readUsage(asObject(payload.usage), 'final', scene));
  closeTurn(scene, OUTCOMES.get(payload.status) ?? 'completed');
}

/** No other end follows a turn that crashed. If work goes on after all, it is joined again. */
function readError(_payload: JsonObject, scene: Scene): void {
  if (!isInTurn(scene.state)) return;
  closeTurn(scene, 'failed');
  scene.state.turn = undefined;
}

function readChildWork(payload: JsonObject, { state, emit }: Scene): void {
  emit({ type: 'activity', session: state.name, subagent: asName(payload.subagent_id) ?? 'child', state: 'busy' });
}

function readReclaimed(_payload: JsonObject, { state, emit, id }: Scene): void {
  Object.assign(state, { turn: 'ended', tools: [], waits: [] });
  emit({ type: 'session_ended', session: state.name, id, outcome: 'interrupted' });
}

const SIGNS_OF_LIFE = [
  ...['message.interim', 'thinking.delta', 'reasoning.available', 'tool.generating', 'tool.progress', 'status.update'],
  ...['subagent.thinking', 'subagent.progress', 'subagent.text', 'subagent.spawn_requested'],
];

export const READERS = new Map<unknown, Reader>([
  ...SIGNS_OF_LIFE.map((type): [string, Reader] => [type, (_payload, scene) => beat(scene)]),
  ...[APPROVAL, 'clarify', 'sudo', 'secret'].map((method): [string, Reader] => [
    `${method}.request`,
    (payload, scene) => askPerson(method, asName(payload.request_id), payload, scene),
  ]),
  ['request.cancel', (payload, scene) => release(scene, asName(payload.id))],
  ['approval.cancelled', (_payload, scene) => release(scene)],
  ['session.info', readInfo],
  ['session.usage', (payload, scene) => readUsage(asObject(payload.usage), 'tick', scene)],
  ['token.usage', readTokenUsage],
  ['session.reclaimed', readReclaimed],
  ['message.start', (_payload, scene) => openTurn(scene)],
  ['message.delta', readText],
  ['reasoning.delta', readText],
  ['message.complete', readEnd],
  ['error', readError],
  ['tool.start', readToolStart],
  ['tool.complete', readToolEnd],
  ['subagent.start', readChildWork],
  ['subagent.tool', readChildWork],
  ['subagent.complete', readChildTotals],
]);
