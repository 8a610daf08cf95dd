// Model calls, retries and compactions in a rollout.
import { BadRecord, type Emit } from '../kit/agent.ts';
import { asCount, asName, asObject } from '../kit/json.ts';
import { reportQuota } from './quota.ts';
import { type Call, heartbeat, idOf, isChild, type Role, type Row, scopeOf, type Thread } from './state.ts';
import { readTokens } from './tokens.ts';
import { advanceTotal } from './totals.ts';

function emitCall({ id, time, model, tier, webSearches, tokens }: Call, role: Role, thread: Thread, emit: Emit): void {
  const { session, subagent } = scopeOf(thread, time);
  const { input, cache_read, cache_write, output } = tokens;
  emit({
    type: 'model_call',
    session,
    subagent,
    time,
    id,
    model,
    role,
    tier,
    web_searches: webSearches,
    input,
    cache_read,
    cache_write,
    output,
    channel: 'rollout',
    thread: thread.id,
  });
}

/** Reports the call that is held back, if any. */
export function flushHeldCall(thread: Thread, role: Role, emit: Emit): void {
  if (thread.heldCall === undefined) return;
  emitCall(thread.heldCall, role, thread, emit);
  thread.heldCall = undefined;
}

/** The model produced text or a tool call. A compaction's call shows neither in the rollout. */
export function noteAnswer({ thread, emit }: Row): void {
  flushHeldCall(thread, thread.role, emit);
  thread.answered = true;
  thread.hasHistory = true;
}

/** Only a later `compacted` row marks a compaction's call, so a call that showed no output waits for that row. */
function reportCall(call: Call, { thread, emit }: Row): void {
  flushHeldCall(thread, thread.role, emit);
  call.tier ??= thread.tier;
  call.webSearches = thread.webSearches;
  thread.webSearches = undefined;
  if (thread.answered || !thread.hasHistory) emitCall(call, thread.role, thread, emit);
  else thread.heldCall = call;
  thread.answered = false;
  thread.brokenStream = undefined;
  thread.awaitsEstimate = false;
}

function confirmRetry({ thread, emit }: Row): void {
  if (thread.brokenStream === undefined) return;
  emit({ type: 'model_retry', ...scopeOf(thread, thread.brokenStream.time), id: thread.brokenStream.id });
}

/** The settings are written whole, so one that names no tier has gone back to the standard one. */
export function noteSettings({ payload, thread }: Row): void {
  thread.tier = asName(asObject(payload.thread_settings)?.service_tier);
}

export function decodeUsageRecord(row: Row): void {
  const { payload, thread, scope } = row;
  const usage = asObject(payload.usage);
  if (usage === undefined) throw new BadRecord('token_usage_record has no usage');
  const model = asName(payload.model) ?? thread.facts.model;
  const tier = asName(payload.service_tier);
  const call = {
    id: asName(payload.response_id) ?? idOf(row),
    time: scope.time,
    model,
    tier,
    tokens: readTokens(usage),
  };
  thread.recordsCalls = true;
  if (thread.answered) confirmRetry(row);
  reportCall(call, row);
}

/** The reviewer's usage, mirrored into its parent's file. The shared id makes the two count once. */
export function decodeMirroredUsage({ payload, thread, scope, emit }: Row): void {
  const reviewer = asObject(payload.guardian);
  const usage = asObject(payload.token_usage);
  const id = asName(payload.response_id);
  if (!reviewer || !usage || id === undefined) return;
  emit({
    type: 'model_call',
    ...scope,
    id,
    model: asName(reviewer.model),
    role: 'auxiliary',
    ...readTokens(usage),
    channel: 'rollout',
    thread: `${thread.id}:review`,
  });
}

export function decodeCompaction(row: Row): void {
  const { payload, thread, scope, emit } = row;
  const response = asName(payload.compaction_response_id);
  flushHeldCall(thread, response === undefined || response === thread.heldCall?.id ? 'auxiliary' : thread.role, emit);
  thread.brokenStream = undefined;
  thread.awaitsEstimate = true;
  emit({ type: 'compaction', ...scope, id: asName(payload.window_id) ?? idOf(row) });
}

export function reportWindow({ thread, scope, emit }: Row, reported: unknown): void {
  const window = asCount(reported);
  if (!window || window === thread.window || isChild(thread)) return;
  thread.window = window;
  emit({ type: 'context', ...scope, window });
}

/**
 * A `token_count` that adds nothing marks a stream that broke, but also an interrupt, a compaction, a subagent's message
 * and, in the legacy layout, every stream's opening. It was a retry if another follows it, or an ordinary usage record.
 */
function noteRepeat(row: Row): void {
  const limit = asObject(row.payload.rate_limits)?.limit_id ?? 'codex';
  if (limit !== 'codex') return;
  confirmRetry(row);
  row.thread.brokenStream = { id: idOf(row), time: row.scope.time };
  heartbeat(row);
}

export function decodeTokenCount(row: Row): void {
  const { payload, thread, scope, emit } = row;
  const info = asObject(payload.info);
  const counted = advanceTotal(thread, info);
  reportWindow(row, info?.model_context_window);
  reportQuota(row);

  if (counted !== undefined) {
    if (thread.recordsCalls) return;
    // A copy of this row has the same turn and total. A sibling fork can reach the same total, but in another turn.
    const id = `${thread.turn ?? `${thread.id}:${scope.time}`}:${counted.key}`;
    reportCall({ id, time: scope.time, model: thread.facts.model, tokens: counted.tokens }, row);
  } else if (thread.awaitsEstimate) {
    thread.awaitsEstimate = false;
    const estimate = asObject(info?.last_token_usage);
    const used = estimate?.input_tokens === 0 ? asCount(estimate.total_tokens) : undefined;
    if (used && !isChild(thread)) emit({ type: 'context', ...scope, used });
  } else {
    noteRepeat(row);
  }
}
