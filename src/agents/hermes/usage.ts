// Frames carry running totals and readings of the context. No frame is a model call.
import { pushBounded, requireName } from '../kit/decoding.ts';
import { asAmount, asCount, asName, asText, type JsonObject, tokensOf } from '../kit/json.ts';
import { type DecodeContext, describe, isInTurn } from './session.ts';

const RECENT_READINGS = 8;
const MAX_COMPACTIONS_AT_ONCE = 16;
const ZERO = { calls: 0, prompt: 0, input: 0, written: 0, output: 0, cost: 0 };

type Amounts = typeof ZERO;
type UsageSource = 'tick' | 'snapshot' | 'final';

export interface Totals {
  last: Amounts;
  /** Numbers the stretches of usage. One ends when the totals restart or the model changes. */
  stretch: number;
  /** This stretch's sums. It is reported whole under one id, so a second reading adds nothing. */
  sum: Amounts;
  recent: number[];
}

export interface ContextGauge {
  shown?: number;
  window?: number;
  compressions?: number;
  compactions?: number;
  /** The latest size that each kind of frame gave. */
  usage?: number;
  token?: number;
}

interface Reading {
  from: 'usage' | 'token';
  size: number | undefined;
  window: number | undefined;
  compressions: number | undefined;
}

const clamp = (amount: number, most: number): number => Math.max(0, Math.min(amount, most));

function isEstimate({ context_estimated, context_source }: JsonObject): boolean {
  return context_estimated === true || (asText(context_source)?.includes('estimat') ?? false);
}

function updateContext({ state, emit }: DecodeContext, { from, size, window, compressions }: Reading): void {
  const { meter, name: session } = state;
  const compacted = clamp((compressions ?? 0) - (meter.compressions ?? compressions ?? 0), MAX_COMPACTIONS_AT_ONCE);
  // The size from before a compaction lingers in frames until the next response.
  const hasChanged = size !== undefined && size !== meter[from] && size !== meter.shown;
  const used = hasChanged ? size : undefined;
  meter.compressions = compressions ?? meter.compressions ?? 0;
  meter[from] = size ?? meter[from];
  for (let i = 0; i < compacted; i++) {
    meter.compactions = (meter.compactions ?? 0) + 1;
    emit({ type: 'compaction', session, id: `${state.local}\n${meter.compactions}`, used });
  }
  if (hasChanged || compacted > 0) meter.shown = used;
  if (hasChanged || (window !== undefined && window !== meter.window)) emit({ type: 'context', session, used, window });
  meter.window = window ?? meter.window;
}

/** `token.usage` comes from a fork of Hermes. Its token fields are not known to be totals, so they count nothing. */
export function readTokenUsage(payload: JsonObject, ctx: DecodeContext): void {
  updateContext(ctx, {
    from: 'token',
    size: isEstimate(payload) ? undefined : asCount(payload.context_tokens) || undefined,
    window: asCount(payload.context_length) || undefined,
    compressions: asCount(payload.compressions),
  });
}

export function noteModel(value: unknown, ctx: DecodeContext): void {
  const { state, emit } = ctx;
  const model = asName(value);
  if (model === undefined || model === state.model) return;
  if (state.model !== undefined) {
    if (state.totals) beginStretch(state.totals);
    state.meter.window = undefined;
    emit({ type: 'context', session: state.name, window: 0 });
  }
  state.model = model;
  describe(ctx);
}

function beginStretch(totals: Totals): void {
  totals.stretch++;
  totals.sum = { ...ZERO };
}

/** A total that is left out has not changed. */
function amountsOf(usage: JsonObject, last: Amounts): Amounts {
  const of = (field: string, absent: number): number => (usage[field] == null ? absent : tokensOf(usage, field));
  const written = of('cache_write', 0);
  const cached = of('cache_read', 0) + written;
  const prompt = of('prompt', usage.input == null ? last.prompt : of('input', 0) + cached);
  return {
    calls: of('calls', last.calls),
    prompt,
    // `input` shows the whole prompt for as long as it is really zero.
    input: cached > 0 ? Math.max(0, prompt - cached) : of('input', prompt),
    written,
    output: of('output', of('completion', last.output)),
    cost: asAmount(usage.cost_usd) ?? last.cost,
  };
}

function reportGrowth(now: Amounts, totals: Totals, { state, emit }: DecodeContext): void {
  const { last, sum } = totals;
  const prompt = now.prompt - last.prompt;
  const input = clamp(now.input - last.input, prompt);
  sum.calls += now.calls - last.calls;
  sum.prompt += prompt;
  sum.input += input;
  sum.written += clamp(now.written - last.written, prompt - input);
  sum.output += now.output - last.output;
  sum.cost += Math.max(0, now.cost - last.cost);
  totals.last = { ...now, cost: Math.max(now.cost, last.cost) };
  pushBounded(totals.recent, now.prompt, RECENT_READINGS);
  state.hasWorked = true;
  emit({
    type: 'model_call',
    session: state.name,
    id: `totals\n${state.local}\n${totals.stretch}`,
    model: state.model,
    calls: asCount(sum.calls) ?? 0,
    input: asCount(sum.input),
    cache_read: asCount(sum.prompt - sum.input - sum.written),
    cache_write: asCount(sum.written),
    output: asCount(sum.output),
    cost_usd: asAmount(sum.cost) || undefined,
    ...dedupeFields(state.name, 'frames'),
  });
}

export function readUsage(usage: JsonObject | undefined, source: UsageSource, ctx: DecodeContext): void {
  if (!usage) return;
  const { state } = ctx;
  state.totals ??= { last: ZERO, stretch: 0, sum: { ...ZERO }, recent: [] };
  const { totals } = state;
  const now = amountsOf(usage, totals.last);
  const counts = ['calls', 'prompt', 'output'] as const;
  if (counts.some((key) => now[key] < totals.last[key])) {
    // Only a turn can add to totals that have restarted, so outside one this is an old reading, come late.
    const isOld = totals.recent.includes(now.prompt) || (source !== 'final' && state.turn === 'ended');
    if (now.prompt > 0 && isOld) return;
    beginStretch(totals);
    Object.assign(totals, { last: ZERO, recent: [] });
    now.cost = asAmount(usage.cost_usd) ?? 0;
  }
  noteModel(usage.model, ctx);
  const hasGrown = counts.some((key) => now[key] > totals.last[key]);
  if (hasGrown || now.cost > totals.last.cost) reportGrowth(now, totals, ctx);
  // A snapshot may hold the previous turn's usage.
  if (source === 'snapshot' && !hasGrown && isInTurn(state) && state.meter.shown !== undefined) return;

  const size = asCount(usage.context_used) || undefined;
  // Older builds show the running total when they know no prompt size.
  const isUnreliable = isEstimate(usage) || (size === usage.total && (now.output > 0 || now.calls > 1));
  updateContext(ctx, {
    from: 'usage',
    size: isUnreliable ? undefined : size,
    window: asCount(usage.context_max) || undefined,
    compressions: asCount(usage.compressions),
  });
}

export function readChildTotals(payload: JsonObject, { state, emit }: DecodeContext): void {
  if (payload.api_calls == null && payload.input_tokens == null) return;
  const child = requireName(asName(payload.child_session_id) ?? payload.subagent_id, 'subagent_id is not a name');
  emit({
    type: 'model_call',
    session: state.name,
    subagent: child,
    id: `child\n${state.local}\n${child}`,
    model: asName(payload.model),
    calls: tokensOf(payload, 'api_calls'),
    input: tokensOf(payload, 'input_tokens'),
    output: tokensOf(payload, 'output_tokens'),
    ...dedupeFields(child, 'frames'),
  });
}

/** No id joins the channels' calls, and frames cannot always tell cache writes from reads. */
export function dedupeFields(
  thread: string,
  channel: 'frames' | 'webhooks',
): { thread: string; channel: string; whole_prompt: true } {
  return { thread, channel, whole_prompt: true };
}
