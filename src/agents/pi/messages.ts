// The messages that a session file and the output stream both carry, and the turns that they make.
import type { Outcome } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import { scopeOf } from '../kit/decoding.ts';
import { asText, type JsonObject } from '../kit/json.ts';
import { idOf, type Log } from './state.ts';
import { endTool, mayEndTurn, noteContinuation, reportSubagentTools, startTools, toolCallsOf } from './tools.ts';
import { brokeOff, modelOf, reportResponse, reportToolUsage } from './usage.ts';

/** The default of pi's `retry.maxRetries`. */
const MAX_RETRIES = 3;
const TRANSIENT =
  /\b(?:429|50[0234]|52[0-9])\b|overloaded|rate.?limit|unavailable|(?:server|internal|provider returned).?error|network|connection|socket|upstream|fetch failed|terminated|time(?:d )?out/i;
const OUT_OF_CREDIT = /usage.?limit|quota|billing|balance|budget/i;
/** pi compacts and tries once more. */
const OVERFLOW = /too long|context.?(?:length|window)/i;
const USAGE_LIMIT = /usage limit.{0,40}Try again in ~(\d{1,6}) min/;
const LIMIT_PARK = 'usage-limit';
/** A prompt that was typed during a turn is written straight after the results that it waited for. */
const STEERING_MS = 1000;

/** The fold matches the stream's turns with the file's by counting them, so the two must not share an id. */
const turnId = ({ isStream }: Log, id: string | undefined): string | undefined =>
  isStream && id ? `stream:${id}` : id;

function startTurn(log: Log, id: string, time: number | undefined, emit: Emit): void {
  log.isInTurn = true;
  // The person has moved to another model or account, or the limit has reset.
  if (log.isAtLimit) emit({ type: 'woken', session: log.session, time, id, park: LIMIT_PARK });
  log.isAtLimit = undefined;
  emit({ type: 'turn_started', session: log.session, time, id: turnId(log, id) });
}

export function endTurn(log: Log, end: { id?: string; time?: number; outcome: Outcome }, emit: Emit): void {
  const { id, time, outcome } = end;
  if (log.isInTurn) emit({ type: 'turn_ended', session: log.session, id: turnId(log, id), time, outcome });
  log.isInTurn = false;
}

/** pi calls the model again after its last response. */
export function retry(log: Log, emit: Emit): void {
  const { setback } = log;
  if (!setback) return;
  log.setback = undefined;
  if (!log.isInTurn) startTurn(log, setback.id, setback.time, emit);
  emit({ type: 'model_retry', session: log.session, time: setback.time, id: setback.id });
}

function readPrompt(message: JsonObject, log: Log, emit: Emit): void {
  const { time, lastAt = 0, setback } = log;
  if (setback) endTurn(log, setback, emit);
  log.setback = undefined;
  log.failures = 0;
  log.mayEndOn = undefined;
  const isSteering = log.isInTurn && (time === undefined || time - lastAt < STEERING_MS);
  if (isSteering) emit({ type: 'heartbeat', ...scopeOf(log) });
  else startTurn(log, idOf(log, message.timestamp), time, emit);
}

function readFailure(response: JsonObject, id: string, log: Log, emit: Emit): void {
  const error = asText(response.errorMessage)?.slice(0, 2000) ?? '';
  const failures = (log.failures ?? 0) + 1;
  const isTransient = TRANSIENT.test(error) && !OUT_OF_CREDIT.test(error);
  const expectsRetry = isTransient ? failures <= MAX_RETRIES : failures === 1 && OVERFLOW.test(error);
  log.failures = failures;
  log.setback = { id, time: log.time, outcome: 'failed', expectsRetry };
  // Older versions do not mark a retry, so the turn stays open for the next response.
  if (expectsRetry) emit({ type: 'turn_may_be_over', ...scopeOf(log), outcome: 'failed' });
  const minutes = USAGE_LIMIT.exec(error)?.[1];
  if (minutes === undefined) return;
  log.isAtLimit = true;
  const wait = { park: LIMIT_PARK, kind: 'quota', deadline_seconds: Number(minutes) * 60 } as const;
  emit({ type: 'parked', ...scopeOf(log), id, ...wait, needs_resume: true });
}

function readResponse(response: JsonObject, log: Log, emit: Emit): void {
  const scope = scopeOf(log);
  const id = idOf(log, response.timestamp, 'response');
  // First, because bad counts throw, and the state must then be as it was.
  reportResponse(response, scope, emit);
  log.model = modelOf(response) ?? log.model;
  noteContinuation(log);
  if (log.setback?.outcome === 'failed') retry(log, emit);
  else if (log.setback) endTurn(log, log.setback, emit);
  log.setback = undefined;
  // An extension can start a turn with no prompt.
  if (!log.isInTurn) startTurn(log, id, log.time, emit);

  if (response.stopReason === 'error') {
    readFailure(response, id, log, emit);
    return;
  }
  log.failures = 0;
  const end = { id, time: log.time };
  if (brokeOff(response)) endTurn(log, { ...end, outcome: 'interrupted' }, emit);
  else if (toolCallsOf(response).length > 0) startTools(response, scope, emit);
  else if (response.stopReason === 'length') log.setback = { ...end, outcome: 'completed', expectsRetry: false };
  else endTurn(log, { ...end, outcome: 'completed' }, emit);
}

function readResult(result: JsonObject, log: Log, emit: Emit): void {
  const scope = scopeOf(log);
  reportToolUsage(result, scope, emit);
  reportSubagentTools(result, scope, emit);
  endTool(result, scope, emit);
  // The stream marks every end.
  if (!log.isStream && mayEndTurn(result, log)) emit({ type: 'turn_may_be_over', ...scope });
}

/** Other roles start no work: the system prompt, a person's `!` command, and whatever an extension adds. */
export function readMessage(message: JsonObject, log: Log, emit: Emit): void {
  if (message.role === 'user') readPrompt(message, log, emit);
  else if (message.role === 'assistant') readResponse(message, log, emit);
  else if (message.role === 'toolResult') readResult(message, log, emit);
  else return;
  log.lastAt = log.time ?? log.lastAt;
}
