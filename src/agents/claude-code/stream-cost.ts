// Claude Code's own figure for a turn, from its `result` line. `total_cost_usd` and `modelUsage` are running totals
// that include subagents and compaction. They carry over a resume or a fork, but in older versions start with the process.
import type { Emit } from '../kit/agent.ts';
import { pushBounded, type Scope } from '../kit/decoding.ts';
import { asAmount, asCount, asName, asObject, type JsonObject } from '../kit/json.ts';
import { type UsageState, withoutWindowSuffix } from './usage.ts';

const MAX_MODELS = 16;
const MAX_USD = 1e6;

interface Share {
  model: string;
  usd: number;
  prompt: number;
}

export interface CostState {
  /** Absent from a state that was saved before the figure was read, whose calls the price table has priced. */
  cost?: {
    /** The running totals at the last result. */
    last: Share[];
    /** The models as responses name them. */
    served: string[];
  };
}
type State = CostState & UsageState & Scope;

const sumOf = (shares: Share[], field: 'usd' | 'prompt'): number => shares.reduce((sum, each) => sum + each[field], 0);

/** For a response's events: its cost is left to the turn's result. */
export function leavingCost({ cost }: State, emit: Emit): Emit {
  return (event) => {
    if (!cost || event.type !== 'model_call') return emit(event);
    if (event.model && !cost.served.includes(event.model)) pushBounded(cost.served, event.model, MAX_MODELS);
    emit({ ...event, cost_follows: true });
  };
}

function sharesOf(usageByModel: unknown): Share[] {
  const entries = Object.entries(asObject(usageByModel) ?? {}).slice(0, MAX_MODELS);
  return entries.flatMap(([model, usage]) => {
    const { costUSD, inputTokens, cacheReadInputTokens, cacheCreationInputTokens } = asObject(usage) ?? {};
    const counts = [inputTokens, cacheReadInputTokens, cacheCreationInputTokens].map((count) => asCount(count) ?? 0);
    return asName(model) ? { model, usd: asAmount(costUSD) ?? 0, prompt: counts.reduce((a, b) => a + b) } : [];
  });
}

/** The totals name a model as it was asked for, which may lack the response's date or have a provider's prefix. */
function servedName(asked: string, { cost, chosenModel, servedModel }: State): string {
  const name = withoutWindowSuffix(asked);
  const served = cost?.served ?? [];
  if (served.includes(name)) return name;
  if (asked === chosenModel && servedModel !== undefined) return servedModel;
  return served.find((each) => each.startsWith(`${name}-20`) || name.includes(`.${each}`)) ?? name;
}

/** Totals that grew by less than the turn's own responses are those of a new process. */
function growthOf(now: Share[], last: Share[], turnPrompt: number): Share[] {
  const prompt = sumOf(now, 'prompt');
  const isRestart =
    sumOf(now, 'usd') < sumOf(last, 'usd') || (prompt > 0 && prompt - sumOf(last, 'prompt') < turnPrompt);
  if (isRestart) return now;
  const before = (model: string): number => last.find((each) => each.model === model)?.usd ?? 0;
  return now.map((share) => ({ ...share, usd: Math.max(0, share.usd - before(share.model)) }));
}

/** What the turn cost by model, or undefined if the result does not say. Call it once for each result. */
export function takeTurnCost(result: JsonObject, turnPrompt: number, state: State): Record<string, number> | undefined {
  const { cost } = state;
  if (!cost) return undefined;
  const split = sharesOf(result.modelUsage);
  const total = asAmount(result.total_cost_usd) ?? sumOf(split, 'usd');
  // Zero is also what a run that fails to start prints, whatever the session has cost.
  if (total === 0 || total > MAX_USD) return undefined;
  const unsplit = { model: state.servedModel ?? state.chosenModel ?? 'unknown', usd: total, prompt: 0 };
  const scale = total / sumOf(split, 'usd');
  const scaled = (shares: Share[]): Share[] => shares.map((share) => ({ ...share, usd: share.usd * scale }));
  const isSplit = Number.isFinite(scale);
  const now = isSplit ? scaled(split) : [unsplit];
  const stated = isSplit ? asObject(result.model_usage_since_last_result) : undefined;
  const turn = stated ? scaled(sharesOf(stated)) : growthOf(now, cost.last, turnPrompt);
  cost.last = now;

  const byModel = new Map<string, number>();
  for (const { model, usd } of turn) {
    const name = servedName(model, state);
    if (usd > 0) byModel.set(name, Math.min(MAX_USD, (byModel.get(name) ?? 0) + usd));
  }
  return byModel.size > 0 ? Object.fromEntries(byModel) : undefined;
}
