// Which response a row belongs to. Rows of one response share a message id, but some relays give every response the same.
import { pushBounded, type Scope } from '../kit/decoding.ts';
import { asCount, asName, asObject, type JsonObject } from '../kit/json.ts';

/** A stream interleaves the rows of the main loop and of its subagents. */
const MAX_LOOPS = 16;

export interface Response {
  subagent?: string | undefined;
  messageId: string;
  request?: string | undefined;
  /** The message id, with a suffix if the response before had the same. */
  name: string;
  /** The time of its first row, which a copy keeps. Only needed where there is no request id. */
  since?: number | undefined;
  /** As of its latest row. */
  prompt: number;
  stopReason?: string | undefined;
  /** When the model was last given more input, if that was after this response's latest row. */
  inputAt?: number | undefined;
  /** The event that ends a streamed response leaves these out. */
  tier?: string | undefined;
  region?: string | undefined;
}

export interface ResponseState {
  /** The latest response of the main loop, and of each recent subagent. */
  responses?: Response[];
}
type State = ResponseState & Scope;

export function latestResponse({ responses, subagent }: State): Response | undefined {
  return responses?.find((each) => each.subagent === subagent);
}

/** A prompt or a tool's result has come, so the next row may begin a response. */
export function noteInput(state: State): void {
  const latest = latestResponse(state);
  if (latest) latest.inputAt = state.time ?? 0;
}

/** Input alone is no proof, since a tool's result can be written between two blocks of the response that called it. */
function isNext(last: Response, row: Pick<Response, 'request' | 'prompt' | 'stopReason'>, time = Infinity): boolean {
  if (last.inputAt === undefined || time < last.inputAt) return false;
  const hasRequests = row.request !== undefined && last.request !== undefined;
  if (hasRequests && row.request !== last.request) return true;
  if (!hasRequests && last.stopReason !== undefined && last.stopReason !== 'tool_use') return true;
  // A proxy may only estimate the prompt until the row that has the stop reason.
  const mayBeCorrection = last.prompt === 0 || (last.stopReason === undefined && row.stopReason !== undefined);
  return row.prompt !== last.prompt && !mayBeCorrection;
}

function promptOf(usage: JsonObject = {}): number {
  const cached = (asCount(usage.cache_read_input_tokens) ?? 0) + (asCount(usage.cache_creation_input_tokens) ?? 0);
  return (asCount(usage.input_tokens) ?? 0) + cached;
}

/** Undefined for a row with no id at all. */
export function responseOf(message: JsonObject, request: string | undefined, state: State): Response | undefined {
  const messageId = asName(message.id) ?? request;
  if (messageId === undefined) return undefined;
  const { subagent, time } = state;
  const prompt = promptOf(asObject(message.usage));
  const stopReason = asName(message.stop_reason);
  const last = latestResponse(state);
  const isReused = last?.messageId === messageId;
  if (isReused && !isNext(last, { request, prompt, stopReason }, time)) {
    last.request = request;
    last.prompt = prompt;
    last.stopReason = stopReason;
    last.inputAt = undefined;
    return last;
  }
  const name = isReused ? `${messageId}@${request !== last.request ? (request ?? time) : (time ?? prompt)}` : messageId;
  const since = request === undefined && !isReused ? time : undefined;
  const response = { subagent, messageId, request, name, since, prompt, stopReason, inputAt: undefined };
  state.responses ??= [];
  if (last) state.responses[state.responses.indexOf(last)] = response;
  else pushBounded(state.responses, response, MAX_LOOPS);
  return response;
}

/** For the turn that a response ends. An id with no serial number in it, such as `relay`, recurs in other sessions. */
export function turnIdOf({ name, since }: Response): string {
  return since === undefined || /[1-9]/.test(name) ? name : `${name}@${since}`;
}
