// Responses as model calls, and the window that the chosen model implies.
import type { Usage } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import { asObject, type JsonObject, tokensOf } from '../kit/json.ts';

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

export interface UsageState {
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

/** Usage repeats on every row of a response, so a row is reported only if it is new or its counts have moved. */
export function reportCall(call: Call, usage: JsonObject, state: State, emit: Emit): void {
  const counts = countsOf(usage);
  const tokens = sumOf(counts);
  if (call.id !== undefined && call.id === state.call && tokens === state.callTokens) return;
  state.call = call.id;
  state.callTokens = tokens;
  emit({
    type: 'model_call',
    session: state.session,
    time: state.time,
    subagent: state.subagent,
    id: call.id,
    alias: call.alias,
    unjoined: call.unjoined,
    model: call.model,
    role: call.role,
    channel: call.role === 'main' ? 'responses' : undefined,
    ...counts,
  });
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
