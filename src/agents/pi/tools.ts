// Tool calls. pi asks for no approval and has no questions or subagents of its own: extensions add those.
import type { Emit } from '../kit/agent.ts';
import { pushBounded, requireName, type Scope } from '../kit/decoding.ts';
import { type Fields, INPUT_HASH, inputHashOf } from '../kit/fields.ts';
import { asName, asObject, asObjects, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import { idOf, type Log } from './state.ts';
import { subagentRuns } from './usage.ts';

export const COMMAND_TOOLS = ['bash', 'powershell'];
const QUESTION = /^(?:question|questionnaire|ask_user|ask_user_question)$/;
/** These take no time, so one that stays open is held by an extension's dialog. */
const INSTANT = /^(?:read|write|edit|ls)$/;
/** The model is always called again after these. */
const CONTINUES = /^(?:bash|powershell|write|edit|ls|codemode|subagent|todo|mcp|mcp__.*)$/;
/** And after a look-up, whose result is of use only to the model. */
const LOOK_UP = /(?:^|[_-])(?:read|grep|find|get|list|query|(?:web)?(?:search|fetch))(?:$|[_-])/;
/** A subagent writes nothing until it ends, and a whole task often takes longer than a tool's usual grace. */
const SUBAGENT_SECONDS = 3600;

export const TOOL_CALL_FIELDS: Fields = {
  type: true,
  id: true,
  name: true,
  arguments: { command: true, timeout: true, question: true, [INPUT_HASH]: 'hash' },
};

export function toolCallsOf(response: JsonObject): JsonObject[] {
  return asObjects(response.content).filter(({ type, id }) => type === 'toolCall' && asName(id) !== undefined);
}

function timeoutOf(tool: string | undefined, input: JsonObject | undefined): number | undefined {
  if (tool === 'subagent') return SUBAGENT_SECONDS;
  return COMMAND_TOOLS.includes(tool ?? '') ? asSeconds(input?.timeout) : undefined;
}

export function startTools(response: JsonObject, scope: Scope, emit: Emit): void {
  const calls = toolCallsOf(response);
  // The results of one response are written together, so a slow call keeps the others open.
  const areInstant = calls.every(({ name }) => INSTANT.test(asName(name) ?? ''));
  for (const block of calls) {
    const call = String(block.id);
    const id = idOf(scope, response.timestamp, call);
    const tool = asName(block.name);
    const input = asObject(block.arguments);
    emit({
      type: 'tool_started',
      ...scope,
      id,
      call,
      tool,
      detail: asText(input?.command),
      timeout_seconds: timeoutOf(tool, input),
      input_hash: input && inputHashOf(input),
      may_ask: areInstant,
    });
    if (scope.subagent !== undefined || !QUESTION.test(tool ?? '')) continue;
    const detail = asText(input?.question);
    emit({ type: 'input_requested', ...scope, id, request: call, call, kind: 'question', detail });
  }
}

export function endTool(result: JsonObject, scope: Scope, emit: Emit): void {
  const call = requireName(result.toolCallId, 'toolCallId is not a name');
  const id = idOf(scope, result.timestamp, call);
  const outcome = result.isError === true ? 'error' : 'ok';
  emit({ type: 'tool_ended', ...scope, id, call, tool: asName(result.toolName), outcome });
}

/** A subagent's tools show only once it is over. Those that it left open have ended with it. */
export function reportSubagentTools(result: JsonObject, parent: Scope, emit: Emit): void {
  const scope = { ...parent, subagent: asName(result.toolCallId) ?? 'subagent' };
  for (const message of subagentRuns(result).flat()) {
    if (message.role !== 'toolResult' || asName(message.toolCallId) === undefined) continue;
    const call = { type: 'toolCall', id: message.toolCallId, name: message.toolName };
    startTools({ content: [call], timestamp: message.timestamp }, scope, emit);
    endTool(message, scope, emit);
  }
}

/**
 * An extension's tool may end the turn with its result, and nothing in the file says that it did. pi stops only if all
 * the results of a response ask for that.
 */
export function mayEndTurn({ toolName, isError }: JsonObject, log: Log): boolean {
  const tool = asName(toolName) ?? '';
  const isKnown = [CONTINUES, LOOK_UP, QUESTION].some((names) => names.test(tool)) || log.continuing?.includes(tool);
  if (isError === true || isKnown) log.mayEndOn = false;
  if (log.mayEndOn === false) return false;
  log.mayEndOn ??= [];
  pushBounded(log.mayEndOn, tool);
  return true;
}

/** A response in the same turn shows that the tool before it does not end turns. */
export function noteContinuation(log: Log): void {
  const [tool, ...others] = log.mayEndOn || [];
  log.mayEndOn = undefined;
  if (tool === undefined || others.some((other) => other !== tool)) return;
  log.continuing ??= [];
  pushBounded(log.continuing, tool);
}
