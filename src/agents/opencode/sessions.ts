// What a server says of a session, whether in an event or in answer to a request.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Emit } from '../kit/agent.ts';
import { asName, asObject, asObjects, asSeconds, asText, type JsonObject } from '../kit/json.ts';
import { callOf, decodeTool, outcomeOfError, required } from './parts.ts';
import { type Server, scopeOf, type TrackedSession } from './server.ts';

/** The session that an event is about. `id` is the event's. */
export interface DecodeContext {
  server: Server;
  tracked: TrackedSession;
  emit: Emit;
  id?: string;
  /** The server was asked, so what it says began some time ago. */
  isFound?: boolean;
}

/** A shorter back-off is only a retry. */
const PARK_FROM_SECONDS = 30;
const MAX_REQUESTS = 100;
const SHELL_PROMPT = 'The following tool was executed by the user';

const retryPark = ({ id }: TrackedSession): string => `retry:${id}`;
export const createdAt = (info: JsonObject | undefined): number | undefined => parseTime(asObject(info?.time)?.created);

/** Until a session has been named, its title is only the time of its start. */
export function titleIn({ title }: JsonObject = {}): string | undefined {
  return typeof title === 'string' && !/^New session - \d{4}-/.test(title) ? title : undefined;
}

export function noteSession({ server, tracked, emit }: DecodeContext, info: JsonObject): void {
  const wasListedAsSession = tracked.parent === undefined && (tracked.isBusy || tracked.reply !== undefined);
  tracked.parent = asName(info.parentID);
  tracked.directory = asName(info.directory) ?? tracked.directory;
  tracked.created = createdAt(info);
  tracked.isKnown = true;
  // A subagent that was first seen in mid-turn has been listed as a session of its own until now.
  if (wasListedAsSession && tracked.parent) emit({ type: 'session_withdrawn', session: tracked.id, time: server.time });
  emit({ type: 'session_info', ...scopeOf(server, tracked), cwd: tracked.directory, title: titleIn(info) });
}

function startTurn({ server, tracked, emit, id, isFound }: DecodeContext): void {
  if (tracked.isBusy) return;
  // In mid-turn, the latest prompt may be a queued one or a compaction's, and not the one that names the turn.
  const isFirstSeen = tracked.outcome === undefined && !tracked.isLost;
  const isUnderWay = isFound || (isFirstSeen && (tracked.prompt === undefined || tracked.reply !== undefined));
  tracked.isBusy = true;
  tracked.isLost = undefined;
  tracked.outcome = undefined;
  tracked.turn = tracked.prompt;
  tracked.prompt = undefined;
  emit({
    type: 'turn_started',
    ...scopeOf(server, tracked),
    id: tracked.turn ?? id,
    under_way: isUnderWay || undefined,
  });
}

export function endTurn(ctx: DecodeContext, outcome: Outcome): void {
  const { server, tracked, emit, id } = ctx;
  for (const request of tracked.requests) resolveInput(ctx, request);
  if (!tracked.isBusy && !tracked.isLost) return;
  endRetry(ctx, 'park_cancelled');
  tracked.isBusy = undefined;
  tracked.isLost = undefined;
  tracked.outcome = outcome;
  tracked.prompt = undefined;
  emit({ type: 'turn_ended', ...scopeOf(server, tracked), id: tracked.turn ?? id, outcome, local: tracked.isShell });
  tracked.isShell = undefined;
}

/** The process that worked on the session is gone. */
export function markKilled({ server, tracked, emit }: DecodeContext): void {
  Object.assign(tracked, { isBusy: undefined, isLost: true, isParked: undefined, requests: [] });
  emit({ type: 'session_ended', ...scopeOf(server, tracked), killed: true });
}

function endRetry({ server, tracked, emit }: DecodeContext, type: 'woken' | 'park_cancelled'): void {
  if (tracked.isParked) emit({ type, ...scopeOf(server, tracked), park: retryPark(tracked) });
  tracked.isParked = undefined;
}

export function noteStatus(ctx: DecodeContext, status: JsonObject | undefined): boolean {
  const { server, tracked, emit } = ctx;
  if (status?.type === 'idle') {
    endTurn(ctx, tracked.outcome ?? 'completed');
    return true;
  }
  if (status?.type !== 'busy' && status?.type !== 'retry') return false;
  startTurn(ctx);
  const next = parseTime(status.next);
  if (next !== undefined && next === tracked.retryAt) return true;
  endRetry(ctx, 'woken');
  if (status.type === 'busy') return true;

  const scope = scopeOf(server, tracked);
  const id = next === undefined ? ctx.id : `${tracked.id}:${next}`;
  tracked.retryAt = next;
  emit({ type: 'model_retry', ...scope, id });
  const wait = next && server.time && asSeconds(next - server.time, 1000);
  if (wait && wait >= PARK_FROM_SECONDS) {
    tracked.isParked = true;
    emit({ type: 'parked', ...scope, id, park: retryPark(tracked), kind: 'rate_limit', deadline_seconds: wait });
  }
  return true;
}

export function noteError(ctx: DecodeContext, error: unknown): void {
  const { tracked } = ctx;
  const outcome = outcomeOfError(error);
  if (tracked.isBusy) {
    tracked.outcome = outcome;
  } else if (outcome === 'failed' && (tracked.outcome ?? 'completed') === 'completed') {
    // The prompt failed before any work began, as with an unknown model.
    startTurn(ctx);
    endTurn(ctx, outcome);
  }
}

export function noteMessage({ server, tracked, emit }: DecodeContext, info: JsonObject): void {
  const id = required(info.id, 'info.id');
  const created = createdAt(info);
  // A fork reports its origin's history again under new ids, but with the old times.
  if (created !== undefined && created < (tracked.created ?? 0)) tracked.copy = id;
  // Old user messages are sent again when their summaries change.
  const isNewest = (created ?? 0) > Math.max(tracked.promptedAt ?? 0, tracked.reply?.created ?? 0);
  if (info.role === 'user' && isNewest && tracked.copy !== id)
    Object.assign(tracked, { prompt: id, promptedAt: created });
  if (tracked.copy === id || info.role !== 'assistant' || tracked.reply?.id === id) return;
  if (created !== undefined && created < (tracked.reply?.created ?? 0)) return;
  tracked.reply = { id, created, model: asName(info.modelID), isSummary: info.summary === true };
  // It has got over any error, as when it compacts after an overflow.
  if (tracked.isBusy) tracked.outcome = undefined;
  if (!tracked.reply.isSummary) emit({ type: 'session_info', ...scopeOf(server, tracked), model: tracked.reply.model });
}

export function notePart({ server, tracked, emit }: DecodeContext, part: JsonObject): void {
  if (tracked.copy !== undefined && part.messageID === tracked.copy) return;
  const scope = scopeOf(server, tracked);
  if (part.synthetic === true && part.text === SHELL_PROMPT) tracked.isShell = true;
  if (part.type === 'tool') {
    decodeTool(part, scope, emit);
  } else if (part.type === 'step-finish') {
    const reply = tracked.reply?.id === part.messageID ? tracked.reply : undefined;
    const call = callOf(part, scope);
    tracked.summaryCall = reply?.isSummary ? call.id : undefined;
    emit({ ...call, model: reply?.model, role: reply?.isSummary ? 'auxiliary' : undefined });
  } else if (tracked.isBusy) {
    emit({ type: 'heartbeat', ...scope });
  }
}

export function noteCompaction({ server, tracked, emit, id }: DecodeContext): void {
  emit({ type: 'compaction', ...scopeOf(server, tracked), id: tracked.summaryCall ?? id });
}

export function requestInput(
  { server, tracked, emit }: DecodeContext,
  kind: 'permission' | 'question',
  asked: JsonObject,
): void {
  const request = required(asked.id, 'id');
  if (tracked.requests.includes(request)) return;
  tracked.requests = [...tracked.requests, request].slice(-MAX_REQUESTS);
  const detail =
    asText(asObject(asked.metadata)?.command) ??
    asText(asObjects(asked.questions)[0]?.question) ??
    asText(asked.permission);
  const call = asName(asObject(asked.tool)?.callID);
  emit({ type: 'input_requested', ...scopeOf(server, tracked), request, kind, call, detail });
}

export function resolveInput({ server, tracked, emit }: DecodeContext, request: string): void {
  tracked.requests = tracked.requests.filter((open) => open !== request);
  emit({ type: 'input_resolved', ...scopeOf(server, tracked), request });
}
