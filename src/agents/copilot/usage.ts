// Calls, tokens, cost, context and quota.
import { parseTime } from '../../events/time.ts';
import { objectAt } from '../kit/decoding.ts';
import { asAmount, asCount, asName, asObject, asSeconds, type JsonObject, tokensOf } from '../kit/json.ts';
import type { Row, Tokens, Total } from './state.ts';

const NO_TOKENS: Tokens = { input: 0, cache_read: 0, cache_write: 0, output: 0 };
const TOKEN_TYPES = Object.keys(NO_TOKENS) as (keyof Tokens)[];
const MAX_MODELS = 64;
/** An AI credit is a cent. A record's `cost` is no money: it is the model's multiplier for premium requests. */
const NANO_CREDITS_PER_USD = 1e11;
const CONVERSATION: ReadonlySet<unknown> = new Set([
  undefined,
  'conversation-user',
  'conversation-agent',
  'conversation-subagent',
]);

/** `inputTokens` includes both cache figures, and `outputTokens` includes reasoning. */
function tokensIn(usage: JsonObject | undefined): Tokens {
  const cache_read = tokensOf(usage, 'cacheReadTokens');
  const cache_write = tokensOf(usage, 'cacheWriteTokens');
  const input = Math.max(0, tokensOf(usage, 'inputTokens') - cache_read - cache_write);
  return { input, cache_read, cache_write, output: tokensOf(usage, 'outputTokens') };
}

function callIn(usage: JsonObject): Tokens & { model?: string; cost_usd?: number; duration_seconds?: number } {
  const credits = asObject(usage.copilotUsage)?.totalNanoAiu;
  return {
    ...tokensIn(usage),
    model: asName(usage.model),
    cost_usd: typeof credits === 'number' ? asAmount(credits / NANO_CREDITS_PER_USD) : undefined,
    duration_seconds: asSeconds(usage.duration, 1000),
  };
}

function reportQuota({ scope, emit }: Row, snapshots: unknown): void {
  for (const [name, snapshot] of Object.entries(asObject(snapshots) ?? {})) {
    const { isUnlimitedEntitlement, entitlementRequests, remainingPercentage, resetDate } = asObject(snapshot) ?? {};
    const window = asName(name);
    const left = asAmount(remainingPercentage);
    // A plan that includes none of something has 0% of it left.
    if (!window || left === undefined || isUnlimitedEntitlement === true || entitlementRequests === 0) continue;
    emit({ type: 'quota', ...scope, window, used_ratio: Math.max(0, 1 - left / 100), resets_at: parseTime(resetDate) });
  }
}

export function noteUsage(row: Row): void {
  const { state, scope, thread, emit } = row;
  const usage = objectAt(row.data, 'usage');
  const call = callIn(usage);
  const isAuxiliary = !CONVERSATION.has(usage.interactionType);
  const step = isAuxiliary || thread.step?.hasUsage ? undefined : thread.step;
  if (step) step.hasUsage = true;
  emit({ type: 'model_call', ...scope, id: step?.id ?? row.id, ...call, role: isAuxiliary ? 'auxiliary' : undefined });
  state.process.hasUsage = true;

  const window = asCount(usage.maxPromptTokens);
  if (window && window !== state.window && !isAuxiliary && scope.subagent === undefined) {
    state.window = window;
    emit({ type: 'context', ...scope, window });
  }
  reportQuota(row, usage.quotaSnapshots);
}

export function noteResponse({ id, data, state, scope, thread, emit }: Row): void {
  if (thread.injection && (data.model ?? data.apiCallId ?? data.outputTokens) === undefined) {
    thread.injection = 'open';
    return;
  }
  thread.injection = undefined;
  const { step } = thread;
  const hasTools = Array.isArray(data.toolRequests) && data.toolRequests.length > 0;
  // One response may be written as several messages.
  if (step) step.response = hasTools || step.response === 'tools' ? 'tools' : 'answer';
  if (step?.hasUsage) return;
  // The output has no usage records, nor have older versions' files. The tokens follow from the file, or at shutdown.
  state.process.calls++;
  emit({ type: 'model_call', ...scope, id: step?.id ?? id, model: asName(data.model), ...NO_TOKENS });
}

/** A compaction's call has no usage record. */
export function noteCompaction({ id, data, scope, emit }: Row): void {
  const usage = asObject(data.compactionTokensUsed);
  if (usage) emit({ type: 'model_call', ...scope, id, ...callIn(usage), role: 'auxiliary' });
  if (data.success !== false) emit({ type: 'compaction', ...scope, id, used: asCount(data.postCompactionTokens) });
}

function totalOf([model, metrics]: [string, unknown]): Total {
  const { usage, requests } = asObject(metrics) ?? {};
  return { model: asName(model), calls: tokensOf(asObject(requests), 'count'), ...tokensIn(asObject(usage)) };
}

const callsIn = (totals: Total[]): number => totals.reduce((sum, { calls }) => sum + calls, 0);

/**
 * Gives the tokens of a process that wrote no usage records. Some versions' totals start again at a resume and others'
 * run on, which only their number of calls shows.
 */
export function noteTotals({ id, data, state, scope, emit }: Row): void {
  const { process, totals: before } = state;
  const totals = Object.entries(asObject(data.modelMetrics) ?? {}).map(totalOf);
  state.totals = totals.slice(0, MAX_MODELS);
  if (process.hasUsage || process.calls === 0) return;
  const runsOn = callsIn(totals) >= callsIn(before) + process.calls;
  for (const total of totals) {
    const { model } = total;
    const earlier = (runsOn && before.find((each) => each.model === model)) || NO_TOKENS;
    const added = { ...NO_TOKENS };
    for (const type of TOKEN_TYPES) added[type] = Math.max(0, total[type] - earlier[type]);
    emit({ type: 'model_call', ...scope, id: id && `${id}:${model}`, model, ...added, calls: 0 });
  }
}
