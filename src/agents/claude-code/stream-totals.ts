// The totals on the `result` line that ends each turn of a stream.
import type { Usage } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { asCount, asName, asObject, asObjects, type JsonObject } from '../kit/json.ts';
import { latestResponse } from './responses.ts';
import { type CostState, takeTurnCost } from './stream-cost.ts';
import { countsOf, termsOf, type UsageState, withoutWindowSuffix } from './usage.ts';

type State = UsageState & CostState & Scope;

/** The main loop's responses in one turn of a stream. */
export interface TurnUsage {
  calls: number;
  counts?: Usage;
  /** It was interrupted, failed or retried, perhaps in the middle of a response. */
  isCutOff?: boolean;
}

export function addResponse(turn: TurnUsage, usage: JsonObject): void {
  const counts = countsOf(usage);
  for (const type of Object.keys(counts) as (keyof Usage)[]) counts[type] += turn.counts?.[type] ?? 0;
  turn.calls++;
  turn.counts = counts;
}

export function reportTotals(result: JsonObject, turn: TurnUsage | undefined, state: State, emit: Emit): void {
  const { input = 0, cache_read = 0, cache_write = 0 } = turn?.counts ?? {};
  // The running totals lack a response that was cut off, so a turn that has one says nothing of how much they must grow.
  const usd_by_model = takeTurnCost(result, turn?.isCutOff ? 0 : input + cache_read + cache_write, state);
  reportTurnTotal(result, turn, state, (event) => emit({ ...event, ...(usd_by_model && { cost_follows: true }) }));
  if (usd_by_model)
    emit({ type: 'cost', session: state.session, time: state.time, id: asName(result.uuid), usd_by_model });
}

/** `usage` includes the output of attempts that broke off, which the turn's usage of all models leaves out. */
function landedOutput(result: JsonObject, output: number): number {
  const models = asObjects(Object.values(asObject(result.model_usage_since_last_result) ?? {}));
  return Math.min(output, models.reduce((sum, { outputTokens }) => sum + (asCount(outputTokens) ?? 0), 0) || output);
}

/**
 * The stream's responses hold a placeholder for their output, and only a turn's total has the true count.
 * It is a channel of its own, so it adds only what the main loop's responses have not. Its prompt counts are
 * used only if there was no response, since they include attempts that broke off.
 */
function reportTurnTotal(result: JsonObject, turn: TurnUsage | undefined, state: State, emit: Emit): void {
  const usage = asObject(result.usage) ?? {};
  const total = countsOf(usage);
  if (Object.values(total).every((count) => count === 0)) return;
  const last = latestResponse(state);
  const { tier = last?.tier, region = last?.region, web_searches } = termsOf(usage);
  emit({
    type: 'model_call',
    session: state.session,
    time: state.time,
    id: asName(result.uuid),
    model: state.servedModel ?? (state.chosenModel && withoutWindowSuffix(state.chosenModel)),
    calls: turn?.calls ?? 0,
    tier,
    region,
    web_searches,
    channel: 'results',
    fallback: true,
    ...(turn?.counts ?? total),
    output: landedOutput(result, total.output),
  });
}
