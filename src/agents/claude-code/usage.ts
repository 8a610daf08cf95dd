// Responses as model calls, and the window that the chosen model implies.
import type { EventOf, Usage } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { asCount, asName, asObject, asObjects, type JsonObject, tokensOf } from '../kit/json.ts';
import { latestResponse, type ResponseState } from './responses.ts';

/** The model of rows that the CLI makes up. They are not calls. */
export const SYNTHETIC_MODEL = '<synthetic>';
/** As in `claude-sonnet-4-5[1m]`. */
export const LONG_CONTEXT = { suffix: '[1m]', window: 1_000_000 };

export interface Call {
  id: string | undefined;
  alias: string | undefined;
  unjoined?: boolean | undefined;
  model: string | undefined;
  role: 'main' | 'subagent' | 'auxiliary';
}

export interface UsageState extends ResponseState {
  /** The latest call, and the sum of its counts when it was last reported. */
  call?: string | undefined;
  callTokens?: number;
  /** The main loop's model as it was asked for, which alone carries `[1m]`, and as the server named it. */
  chosenModel?: string;
  servedModel?: string;
}
type State = UsageState & Scope;

const hasWindowSuffix = (model: string): boolean => model.toLowerCase().endsWith(LONG_CONTEXT.suffix);

export function withoutWindowSuffix(model: string): string {
  return hasWindowSuffix(model) ? model.slice(0, -LONG_CONTEXT.suffix.length) : model;
}

export function countsOf(usage: JsonObject): Usage {
  return {
    input: tokensOf(usage, 'input_tokens'),
    cache_read: tokensOf(usage, 'cache_read_input_tokens'),
    cache_write: tokensOf(usage, 'cache_creation_input_tokens'),
    cache_write_1h: tokensOf(asObject(usage.cache_creation), 'ephemeral_1h_input_tokens'),
    output: tokensOf(usage, 'output_tokens'),
  };
}

function sumOf(counts: Usage): number {
  return counts.input + counts.cache_read + counts.cache_write + counts.cache_write_1h + counts.output;
}

type Terms = Pick<EventOf<'model_call'>, 'tier' | 'region' | 'web_searches'>;

/** What sets the price besides tokens. What is standard is left out. */
export function termsOf(usage: JsonObject): Terms {
  const tier = usage.speed === 'fast' ? 'fast' : asName(usage.service_tier);
  const region = asName(usage.inference_geo);
  return {
    tier: tier === 'standard' ? undefined : tier,
    region: region === 'global' || region === 'not_available' ? undefined : region,
    web_searches: asCount(asObject(usage.server_tool_use)?.web_search_requests) || undefined,
  };
}

const NO_PASSES = { own: [], others: [] };

/**
 * A response that ran a server tool lists its passes in `iterations`. Its own are those that `usage` adds up.
 * The others are billed apart: an advisor's, a compaction's, and those of a model that declined before another took over.
 */
function passesOf(usage: JsonObject): { own: JsonObject[]; others: JsonObject[] } {
  if (usage.iterations === undefined) return NO_PASSES;
  const passes = asObjects(usage.iterations);
  const ownType = passes.some(({ type }) => type === 'fallback_message') ? 'fallback_message' : 'message';
  const isBilledApart = ({ type, output_tokens }: JsonObject): boolean =>
    type === 'advisor_message' || type === 'compaction' || (type === 'message' && type !== ownType && !!output_tokens);
  return { own: passes.filter(({ type }) => type === ownType), others: passes.filter(isBilledApart) };
}

/** Some responses give only their first pass's prompt at the top, or leave out how long the cache is kept. */
function countsOverPasses(top: Usage, passes: Usage[]): Usage {
  const counts = { ...top };
  for (const type of Object.keys(top) as (keyof Usage)[]) {
    const sum = passes.reduce((total, pass) => total + pass[type], 0);
    counts[type] = Math.max(top[type], asCount(sum) ?? 0);
  }
  return counts;
}

/** Usage repeats on every row of a response, so a row is reported only if it is new or has more to say. */
export function reportCall(call: Call, usage: JsonObject, state: State, emit: Emit): void {
  const { session, time, subagent } = state;
  const latest = latestResponse(state);
  const response = latest?.messageId === call.id ? latest : undefined;
  const id = response?.name ?? call.id;
  const { own, others } = passesOf(usage);
  const ownCounts = own.map(countsOf);
  const counts = own.length > 0 ? countsOverPasses(countsOf(usage), ownCounts) : countsOf(usage);
  const { tier = response?.tier, region = response?.region, web_searches } = termsOf(usage);
  const tokens = sumOf(counts);
  const isPlain = own.length < 2 && others.length === 0 && !(tier ?? region ?? web_searches);
  if (isPlain && id !== undefined && id === state.call && tokens === state.callTokens) return;
  state.call = id;
  state.callTokens = tokens;
  if (response && !isPlain) Object.assign(response, { tier, region });

  const last = own.length > 1 ? ownCounts.at(-1) : undefined;
  const instance = response?.since?.toString();
  emit({
    type: 'model_call',
    session,
    time,
    subagent,
    id,
    alias: call.alias ?? response?.request,
    instance,
    unjoined: call.unjoined,
    model: call.model,
    role: call.role,
    channel: call.role === 'main' ? 'responses' : undefined,
    // One by one, since a spread is slow.
    input: counts.input,
    cache_read: counts.cache_read,
    cache_write: counts.cache_write,
    cache_write_1h: counts.cache_write_1h,
    output: counts.output,
    last_prompt: last && asCount(last.input + last.cache_read + last.cache_write),
    tier,
    region,
    web_searches,
  });
  for (const [index, pass] of others.entries()) {
    emit({
      type: 'model_call',
      session,
      time,
      subagent,
      id: id && `${id}#pass${index}`,
      instance: instance ?? response?.request,
      model: asName(pass.model) ?? (pass.type === 'compaction' ? call.model : undefined),
      role: 'auxiliary',
      ...countsOf(pass),
      // Fast mode is not passed on to another model.
      tier: pass.type === 'compaction' || tier !== 'fast' ? tier : termsOf(pass).tier,
      region,
    });
  }
}

/** Reports the window that a `[1m]` suffix asks for, and forgets the last model's on a switch. */
export function chooseModel(model: string | undefined, state: State, emit: Emit): void {
  if (model === undefined || model === state.chosenModel) return;
  const window = hasWindowSuffix(model) ? LONG_CONTEXT.window : 0;
  if (window > 0 || state.chosenModel !== undefined || state.servedModel !== undefined) {
    emit({ type: 'context', session: state.session, time: state.time, window });
  }
  state.chosenModel = model;
}

/** Where rows do not say what was asked for, a change in what answered is the only sign of a switch. */
export function noteServedModel(model: string | undefined, state: State, emit: Emit): void {
  if (model === undefined || model === state.servedModel) return;
  const announced = state.chosenModel !== undefined && model.startsWith(withoutWindowSuffix(state.chosenModel));
  if (state.servedModel !== undefined && !announced) chooseModel(model, state, emit);
  state.servedModel = model;
}
