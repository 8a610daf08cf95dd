// The `assistant` and `user` messages that the transcript and the stream both carry.
import { BadRecord, type Emit } from '../kit/agent.ts';
import { requireName, type Scope } from '../kit/decoding.ts';
import { asName, asObject, asObjects, type JsonObject } from '../kit/json.ts';
import { noteParkCall, type ParkState, readParkResult, takeIntent } from './parks.ts';
import { noteInput, type Response } from './responses.ts';
import { endTool, startTool } from './tools.ts';
import { noteServedModel, reportCall, type UsageState } from './usage.ts';
import { type LimitState, liftLimit } from './usage-limit.ts';

export interface Conversation extends Scope, UsageState, ParkState, LimitState {
  /** The main loop's latest response, and the retries since. */
  answered?: string | undefined;
  retries?: number;
}

/** Reports a real response, or one block of it: the call, and the tools that it starts. */
export function readResponse(
  message: JsonObject,
  response: Response | undefined,
  state: Conversation,
  emit: Emit,
): void {
  const { messageId: id, name, request } = response ?? {};
  const model = asName(message.model);
  const isMain = state.subagent === undefined;
  if (isMain) {
    liftLimit(state, emit);
    noteServedModel(model, state, emit);
    if (name !== state.answered) state.retries = 0;
    state.answered = name;
  }
  const usage = asObject(message.usage);
  if (usage !== undefined) {
    // The OTLP logs know a call only by its request, which older streams and some gateways leave out.
    const unjoined = request === undefined || undefined;
    reportCall({ id, alias: request, unjoined, model, role: isMain ? 'main' : 'subagent' }, usage, state, emit);
  } else if (message.usage != null) {
    throw new BadRecord('usage is not an object');
  }
  for (const block of asObjects(message.content)) {
    if (block.type === 'tool_use') readToolUse(block.id, block, state, emit);
  }
}

/** The stream and the transcript give a retry different uuids, so it is named by its place after the last response. */
export function retryId(row: JsonObject, state: Conversation): string | undefined {
  if (state.subagent !== undefined) return asName(row.uuid);
  state.retries = (state.retries ?? 0) + 1;
  return `${state.answered ?? state.session}#${state.retries}`;
}

export function readToolUse(id: unknown, use: JsonObject, state: Conversation, emit: Emit): void {
  const call = requireName(id, 'a tool call has no id');
  const tool = asName(use.name);
  const input = asObject(use.input);
  startTool(call, tool, input, state, emit);
  noteParkCall(call, tool, input, state);
}

/** Reports the tool results in a user message, and returns their calls. */
export function readToolResults(message: JsonObject, result: unknown, state: Conversation, emit: Emit): string[] {
  noteInput(state);
  const calls: string[] = [];
  for (const block of asObjects(message.content)) {
    if (block.type !== 'tool_result') continue;
    const call = requireName(block.tool_use_id, 'a tool result has no tool_use_id');
    const failed = block.is_error === true;
    endTool(call, failed, state, emit);
    if (failed) takeIntent(call, state);
    // A row has one structured result, however many blocks it holds.
    else readParkResult(call, calls.length > 0 ? undefined : asObject(result), state, emit);
    calls.push(call);
  }
  return calls;
}
