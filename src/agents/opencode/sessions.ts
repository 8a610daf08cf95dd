// What a server says of a session, whether in an event or in answer to a question.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Emit } from '../kit/agent.ts';
import { asName, asObject, asObjects, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import { callOf, decodeTool, outcomeOfError, required } from './parts.ts';
import { type Seen, type Server, scopeOf } from './server.ts';

/** One session, as one event finds it. `id` is that event's. */
export interface Subject {
  server: Server;
  seen: Seen;
  emit: Emit;
  id?: string;
}

/** A shorter back-off is only a retry. */
const PARK_FROM_SECONDS = 30;
const RETRY_PARK = 'retry';
const MAX_REQUESTS = 100;

export const createdAt = (info: JsonObject | undefined): number | undefined => parseTime(asObject(info?.time)?.created);

export function noteSession({ server, seen, emit }: Subject, info: JsonObject): void {
  const wasOnItsOwn = seen.parent === undefined && (seen.isBusy || seen.reply !== undefined);
  seen.parent = asName(info.parentID);
  seen.directory = asName(info.directory) ?? seen.directory;
  seen.created = createdAt(info);
  seen.isKnown = true;
  // A subagent that was met in mid-work has passed for a session until now.
  if (wasOnItsOwn && seen.parent) emit({ type: 'session_withdrawn', session: seen.id, time: server.time });
  emit({ type: 'session_info', ...scopeOf(server, seen), cwd: seen.directory });
}

function startTurn({ server, seen, emit, id }: Subject): void {
  if (seen.isBusy) return;
  seen.isBusy = true;
  seen.isLost = undefined;
  seen.outcome = undefined;
  emit({ type: 'turn_started', ...scopeOf(server, seen), id });
}

export function endTurn(subject: Subject, outcome: Outcome): void {
  const { server, seen, emit, id } = subject;
  for (const request of seen.requests) answer(subject, request);
  if (!seen.isBusy && !seen.isLost) return;
  endRetry(subject, 'park_cancelled');
  seen.isBusy = undefined;
  seen.isLost = undefined;
  seen.outcome = outcome;
  emit({ type: 'turn_ended', ...scopeOf(server, seen), id, outcome });
}

/** The process that worked on the session is gone. */
export function lose({ server, seen, emit }: Subject): void {
  Object.assign(seen, { isBusy: undefined, isLost: true, isParked: undefined, requests: [] });
  emit({ type: 'session_ended', ...scopeOf(server, seen), killed: true });
}

function endRetry({ server, seen, emit }: Subject, type: 'woken' | 'park_cancelled'): void {
  if (seen.isParked) emit({ type, ...scopeOf(server, seen), park: `${RETRY_PARK}:${seen.id}` });
  seen.isParked = undefined;
}

export function noteStatus(subject: Subject, status: JsonObject | undefined): boolean {
  const { server, seen, emit } = subject;
  if (status?.type === 'idle') {
    endTurn(subject, seen.outcome ?? 'completed');
    return true;
  }
  if (status?.type !== 'busy' && status?.type !== 'retry') return false;
  startTurn(subject);
  const next = parseTime(status.next);
  if (next !== undefined && next === seen.retryAt) return true;
  endRetry(subject, 'woken');
  if (status.type === 'busy') return true;

  const scope = scopeOf(server, seen);
  const id = next === undefined ? subject.id : `${seen.id}:${next}`;
  seen.retryAt = next;
  emit({ type: 'model_retry', ...scope, id });
  const wait = next && server.time && asSeconds(next - server.time, 1000);
  if (wait && wait >= PARK_FROM_SECONDS) {
    seen.isParked = true;
    emit({
      type: 'parked',
      ...scope,
      id,
      park: `${RETRY_PARK}:${seen.id}`,
      kind: 'rate_limit',
      deadline_seconds: wait,
    });
  }
  return true;
}

export function noteError(subject: Subject, error: unknown): void {
  const { seen } = subject;
  const outcome = outcomeOfError(error);
  if (seen.isBusy) {
    seen.outcome = outcome;
  } else if (outcome === 'failed' && (seen.outcome ?? 'completed') === 'completed') {
    // The prompt failed before any work began, as with an unknown model.
    startTurn(subject);
    endTurn(subject, outcome);
  }
}

export function noteMessage({ server, seen, emit }: Subject, info: JsonObject): void {
  const id = required(info.id, 'info.id');
  const created = createdAt(info);
  // A fork reports its origin's history again under new ids, but with the old times.
  if (created !== undefined && created < (seen.created ?? 0)) seen.copy = id;
  if (seen.copy === id || info.role !== 'assistant' || seen.reply?.id === id) return;
  if (created !== undefined && created < (seen.reply?.created ?? 0)) return;
  seen.reply = { id, created, model: asName(info.modelID), isSummary: info.summary === true };
  // It has got over any error, as when it compacts after an overflow.
  if (seen.isBusy) seen.outcome = undefined;
  if (!seen.reply.isSummary) emit({ type: 'session_info', ...scopeOf(server, seen), model: seen.reply.model });
}

export function notePart({ server, seen, emit }: Subject, part: JsonObject): void {
  if (seen.copy !== undefined && part.messageID === seen.copy) return;
  const scope = scopeOf(server, seen);
  if (part.type === 'tool') {
    decodeTool(part, scope, emit);
  } else if (part.type === 'step-finish') {
    const reply = seen.reply?.id === part.messageID ? seen.reply : undefined;
    const call = callOf(part, scope);
    seen.summaryCall = reply?.isSummary ? call.id : undefined;
    emit({ ...call, model: reply?.model, role: reply?.isSummary ? 'auxiliary' : undefined });
  } else if (seen.isBusy) {
    emit({ type: 'heartbeat', ...scope });
  }
}

export function noteCompaction({ server, seen, emit, id }: Subject): void {
  emit({ type: 'compaction', ...scopeOf(server, seen), id: seen.summaryCall ?? id });
}

export function ask({ server, seen, emit }: Subject, kind: 'permission' | 'question', asked: JsonObject): void {
  const request = required(asked.id, 'id');
  if (seen.requests.includes(request)) return;
  seen.requests = [...seen.requests, request].slice(-MAX_REQUESTS);
  const detail =
    asText(asObject(asked.metadata)?.command) ??
    asText(asObjects(asked.questions)[0]?.question) ??
    asText(asked.permission);
  const call = asName(asObject(asked.tool)?.callID);
  emit({ type: 'input_requested', ...scopeOf(server, seen), request, kind, call, detail });
}

export function answer({ server, seen, emit }: Subject, request: string): void {
  seen.requests = seen.requests.filter((open) => open !== request);
  emit({ type: 'input_resolved', ...scopeOf(server, seen), request });
}
