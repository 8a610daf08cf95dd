// Outbound webhooks. Every event carries its delivery's id, so a delivery that is made again changes nothing.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { pushBounded } from '../kit/decoding.ts';
import { asFallback } from '../kit/hooks.ts';
import { asCount, asName, asObject, asSeconds, asText, type JsonObject, tokensOf } from '../kit/json.ts';
import { questionIn, toolStarted } from './events.ts';
import { dedupeFields } from './usage.ts';

const MAX_LINKS = 128;

type Links = [key: string, session: string][];

interface State {
  /** The session that each child works for. */
  parents: Links;
  /** The id that each turn began under, which compression may replace half-way. */
  turns: Links;
}

interface Delivery {
  body: JsonObject;
  extra: JsonObject;
  session: string;
  /** The session, or the child, whose calls these are. */
  thread: string;
  state: State;
  emit: Emit;
  /** For events that the gateway's frames report better. */
  emitFallback: Emit;
}

const linked = (links: Links, key: unknown): string | undefined => links.findLast(([each]) => each === key)?.[1];

function link(links: Links, key: string | undefined, session: string): void {
  if (key !== undefined && linked(links, key) !== session) pushBounded(links, [key, session], MAX_LINKS);
}

function describe({ body, extra, session, emitFallback }: Delivery): void {
  emitFallback({ type: 'session_info', session, cwd: asName(body.cwd), model: asName(extra.model) });
}

function readTurnStart(delivery: Delivery): void {
  const { extra, session, thread, state, emitFallback } = delivery;
  link(state.turns, asName(extra.turn_id), thread);
  describe(delivery);
  // Deliveries are dropped when Hermes' queue is full, so silence may only mean that the turn's end was lost.
  emitFallback({ type: 'turn_started', session, silent: true });
}

function outcomeOf({ completed, interrupted }: JsonObject): Outcome {
  if (interrupted === true) return 'interrupted';
  return completed === false ? 'failed' : 'completed';
}

function tokensIn(usage: JsonObject): Record<'input' | 'cache_read' | 'cache_write' | 'output', number> {
  const cache_read = tokensOf(usage, 'cache_read_tokens');
  const cache_write = tokensOf(usage, 'cache_write_tokens');
  const input =
    usage.input_tokens == null
      ? Math.max(0, tokensOf(usage, 'prompt_tokens') - cache_read - cache_write)
      : tokensOf(usage, 'input_tokens');
  return { input, cache_read, cache_write, output: tokensOf(usage, 'output_tokens') };
}

function readCall({ extra, session, thread, emit, emitFallback }: Delivery): void {
  const usage = asObject(extra.usage);
  const window = asCount(extra.context_length);
  if (window) emit({ type: 'context', session, window });
  emit({
    type: 'model_call',
    session,
    model: asName(extra.model) ?? asName(extra.response_model),
    ...(usage && tokensIn(usage)),
    duration_seconds: asSeconds(extra.api_duration),
    ...dedupeFields(thread, 'webhooks'),
  });
  // In case the answer's own delivery was lost.
  if (thread === session) emitFallback({ type: 'input_resolved', session });
}

function readFailedAttempt({ extra, session, emit }: Delivery): void {
  const isLast = (asCount(extra.retry_count) ?? 0) >= (asCount(extra.max_retries) ?? Number.POSITIVE_INFINITY);
  emit({ type: extra.retryable === false || isLast ? 'heartbeat' : 'model_retry', session });
}

function readToolStart({ body, extra, session, emit, emitFallback }: Delivery): void {
  const call = asName(extra.tool_call_id);
  if (call === undefined) {
    emitFallback({ type: 'tally', session, tool_calls: 1 });
    return;
  }
  emit(toolStarted(session, call, body.tool_name, body.tool_input));
  if (body.tool_name !== 'clarify') return;
  const detail = questionIn(asObject(body.tool_input));
  emitFallback({ type: 'input_requested', session, request: call, call, kind: 'question', detail });
}

function readToolEnd({ body, extra, session, emit }: Delivery): void {
  const call = asName(extra.tool_call_id);
  const outcome = extra.status === 'error' || extra.status === 'blocked' ? 'error' : 'ok';
  if (call !== undefined) emit({ type: 'tool_ended', session, call, tool: asName(body.tool_name), outcome });
}

function readApproval({ extra, session, emitFallback }: Delivery): void {
  const detail = asText(extra.command);
  emitFallback({ type: 'input_requested', session, request: 'approval', kind: 'permission', detail });
}

function readReset({ extra, emitFallback }: Delivery): void {
  const session = asName(extra.old_session_id);
  if (session !== undefined) emitFallback({ type: 'session_ended', session, outcome: 'interrupted' });
}

const heartbeat = ({ session, emit }: Delivery): void => emit({ type: 'heartbeat', session });

const READERS = new Map<unknown, (delivery: Delivery) => void>([
  ['on_session_start', describe],
  ['pre_llm_call', readTurnStart],
  ['pre_api_request', heartbeat],
  ['post_api_request', readCall],
  ['api_request_error', readFailedAttempt],
  ['pre_tool_call', readToolStart],
  ['post_tool_call', readToolEnd],
  ['pre_approval_request', readApproval],
  ['post_approval_response', ({ session, emit }) => emit({ type: 'input_resolved', session, kind: 'permission' })],
  ['post_llm_call', heartbeat],
  // Despite its name, this is the end of a turn.
  [
    'on_session_end',
    ({ extra, session, emitFallback }) => emitFallback({ type: 'turn_ended', session, outcome: outcomeOf(extra) }),
  ],
  ['on_session_finalize', ({ session, emitFallback }) => emitFallback({ type: 'session_ended', session })],
  ['on_session_reset', readReset],
  ['subagent_start', ({ extra, session, state }) => link(state.parents, asName(extra.child_session_id), session)],
  ['subagent_stop', heartbeat],
]);

export const webhooks: Channel<State> = {
  name: 'webhooks',
  recognises: (body) => typeof body.hook_event_name === 'string' && ('delivery_id' in body || 'extra' in body),
  start: () => ({ parents: [], turns: [] }),
  decode(body, state, emitEvent) {
    const reader = READERS.get(body.hook_event_name);
    if (!reader) return false;
    const extra = asObject(body.extra) ?? {};
    const named = asName(body.session_id) ?? asName(extra.session_key) ?? asName(extra.old_session_id);
    // Hermes sends some hooks from outside any session.
    if (named === undefined) return true;
    const parent = linked(state.parents, named);
    const keepsName = parent !== undefined || reader === readTurnStart;
    const thread = keepsName ? named : (linked(state.turns, extra.turn_id) ?? named);
    const session = parent ?? linked(state.parents, thread) ?? thread;
    const common = {
      id: asName(body.delivery_id),
      time: parseTime(body.timestamp),
      subagent: session === thread ? undefined : thread,
    };
    const emit: Emit = (event) => emitEvent({ ...common, ...event });
    reader({ body, extra, session, thread, state, emit, emitFallback: asFallback(emit) });
    return true;
  },
};
