// Tokens, cost and the size of the context.
import type { EventOf } from '../events/event.ts';
import { NO_AMOUNTS, promptOf, TOKEN_TYPES } from './dedupe/amounts.ts';
import type { MatchedCall } from './dedupe/calls.ts';
import { type ContextReading, newerReading } from './dedupe/handover.ts';
import { UNKNOWN } from './labels.ts';
import { setModel } from './lifecycle.ts';
import type { Owner } from './owner.ts';
import { keyCache, later, type Session } from './session.ts';
import type { FleetState, Step } from './state.ts';

const MAX_REMEMBERED_WINDOWS = 1000;

type Call = EventOf<'model_call'>;

const windowKey = keyCache();

function roleOf(call: Call): NonNullable<Call['role']> {
  return call.role ?? (call.subagent === undefined ? 'main' : 'subagent');
}

function modelOf(session: Session, call: Call): string | undefined {
  return call.model ?? (roleOf(call) === 'main' ? session.model : undefined);
}

export function costOf(state: FleetState, session: Session, call: Call): number | undefined {
  const { input = 0, cache_read = 0, cache_write = 0, cache_write_1h = 0, output = 0 } = call;
  const prompt = input + cache_read + cache_write;
  const hasTokens = prompt + output > 0;
  // Agents write a cost of zero for models that they have no price for.
  if (call.cost_usd || (call.cost_usd === 0 && !hasTokens)) return call.cost_usd;
  const model = modelOf(session, call);
  if (model === undefined || !hasTokens) return undefined;
  const usage = { input, cache_read, cache_write, cache_write_1h: Math.min(cache_write_1h, cache_write), output };
  const promptOfOneCall = call.last_prompt ?? (call.calls === 0 ? 0 : prompt / (call.calls ?? 1));
  return state.settings.models.cost(model, usage, promptOfOneCall, call);
}

/** Most sessions have no owner, and a spread is slow even so. */
const withOwner = (labels: string[], owner: Owner): string[] => (owner.length === 0 ? labels : [...labels, ...owner]);

export function countCall({ state, session, tally }: Step, match: MatchedCall): void {
  const { whole: call, added, isPriced, awaitsCost, callsToPrice } = match;
  const { agent, project = UNKNOWN } = session;
  const model = modelOf(session, call) ?? UNKNOWN;
  const role = roleOf(call);
  const owner = state.settings.owners.of(session);
  tally.add('model_calls_total', withOwner([agent, project, model, role], owner), added.calls);
  // A source that reports no tokens at all leaves them unknown, not zero.
  if ((call.input ?? call.cache_read ?? call.cache_write ?? call.output) !== undefined) {
    for (const type of TOKEN_TYPES)
      tally.add('model_tokens_total', withOwner([agent, project, model, role, type], owner), added[type]);
  }
  const unpricedCalls = isPriced || awaitsCost ? 0 : callsToPrice;
  state.onUsage?.({ time: call.time, session, model, added, unpricedCalls });
  if (isPriced) {
    tally.add('model_cost_usd_total', withOwner([agent, project, model], owner), added.cost);
    session.costUsd = (session.costUsd ?? 0) + added.cost;
  } else if (unpricedCalls > 0) {
    tally.add('model_unpriced_calls_total', [agent, project, model, ...owner], callsToPrice);
    session.unpricedCalls = (session.unpricedCalls ?? 0) + callsToPrice;
  }
  if (added.calls > 0 && call.calls === undefined && call.duration_seconds !== undefined) {
    tally.observe('model_call_duration_seconds', [agent], call.duration_seconds);
  }
}

function costLabels({ state, session }: Step, model: string): string[] {
  return [session.agent, session.project ?? UNKNOWN, model, ...state.settings.owners.of(session)];
}

export function countStatedCost(step: Step, time: number, model: string, usd: number): void {
  step.state.onUsage?.({ time, session: step.session, model, added: { ...NO_AMOUNTS, cost: usd }, unpricedCalls: 0 });
  step.tally.add('model_cost_usd_total', costLabels(step, model), usd);
  step.session.costUsd = (step.session.costUsd ?? 0) + usd;
}

/** For calls that were counted ahead of a cost which never came. */
export function countUnpriced(step: Step, call: Call, calls: number): void {
  const model = modelOf(step.session, call) ?? UNKNOWN;
  step.state.onUsage?.({ time: call.time, session: step.session, model, added: NO_AMOUNTS, unpricedCalls: calls });
  step.tally.add('model_unpriced_calls_total', costLabels(step, model), calls);
  step.session.unpricedCalls = (step.session.unpricedCalls ?? 0) + calls;
}

/** A call is progress, and the latest call of the main thread gives the session's model and context. */
export function noteCall(step: Step, { whole: call, repeatsPrompt }: MatchedCall): void {
  const { session } = step;
  session.progressAt = later(call.time, session.progressAt);
  if (roleOf(call) !== 'main' || call.subagent !== undefined) return;
  const prompt = call.last_prompt ?? promptOf(call);
  const reading = newerReading(session, call, prompt);
  if (!reading) return;
  if (prompt > 0 || !session.model) setModel(session, call.model);
  if (prompt > 0 && !repeatsPrompt && call.calls === undefined) setContext(step, reading);
}

export function noteContext(step: Step, event: EventOf<'context' | 'compaction'>): void {
  const { session, tally } = step;
  if (event.type === 'compaction') tally.add('agent_compactions_total', [session.agent]);
  if (event.subagent !== undefined) return;
  if (event.window !== undefined) session.window = event.window || undefined;
  const reading = newerReading(session, event, event.used || undefined);
  if (reading && (event.used || event.type === 'compaction')) setContext(step, reading);
}

function setContext({ state, session }: Step, reading: ContextReading): void {
  session.context = reading;
  if (reading.used === undefined) return;
  session.peakPrompt = Math.max(reading.used, session.peakPrompt ?? 0);
  if (session.window === undefined || session.model === undefined) return;
  const key = windowKey(session.agent)(session.model);
  if (state.windows.get(key) !== session.window) state.windows.setNewest(key, session.window, MAX_REMEMBERED_WINDOWS);
}

/** From the config, else the agent, else the table, else another session on the model, unless a prompt disproves it. */
export function contextWindow(state: FleetState, session: Session): number | undefined {
  const { models } = state.settings;
  const { model } = session;
  if (model === undefined) return session.window;
  const stated = models.configuredWindow(model) ?? session.window;
  if (stated !== undefined) return stated;
  const assumed = models.knownWindow(model) ?? state.windows.get(windowKey(session.agent)(model));
  return assumed !== undefined && (session.peakPrompt ?? 0) <= assumed ? assumed : undefined;
}
