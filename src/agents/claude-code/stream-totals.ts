// The totals on the `result` line that ends each turn of a stream.
import type { Usage } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import type { JsonObject } from '../kit/json.ts';
import { latestResponse } from './responses.ts';
import { countsOf, termsOf, type UsageState, withoutWindowSuffix } from './usage.ts';

type State = UsageState & Scope;

/** The main loop's responses in one turn of a stream. */
export interface TurnUsage {
  calls: number;
  counts?: Usage;
}

export function addResponse(turn: TurnUsage, usage: JsonObject): void {
  const counts = countsOf(usage);
  for (const type of Object.keys(counts) as (keyof Usage)[]) counts[type] += turn.counts?.[type] ?? 0;
  turn.calls++;
  turn.counts = counts;
}

/**
 * The stream's responses hold a placeholder for their output, and only a turn's total has the true count.
 * It is a channel of its own, so it adds only what the main loop's responses have not. Its prompt counts are
 * used only if there was no response, since they include attempts that broke off.
 */
export function reportTurnTotal(
  id: string | undefined,
  turn: TurnUsage | undefined,
  usage: JsonObject,
  state: State,
  emit: Emit,
): void {
  const total = countsOf(usage);
  if (Object.values(total).every((count) => count === 0)) return;
  const last = latestResponse(state);
  const { tier = last?.tier, region = last?.region, web_searches } = termsOf(usage);
  emit({
    type: 'model_call',
    session: state.session,
    time: state.time,
    id,
    model: state.servedModel ?? (state.chosenModel && withoutWindowSuffix(state.chosenModel)),
    calls: turn?.calls ?? 0,
    tier,
    region,
    web_searches,
    channel: 'results',
    fallback: true,
    ...(turn?.counts ?? total),
    output: total.output,
  });
}
