// The output of `gemini --output-format stream-json`. The chat file takes over if it is read.
import type { DecodedEvent, Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Channel, Emit } from '../kit/agent.ts';
import { requireName, type Scope, tryTotals } from '../kit/decoding.ts';
import { asFallback } from '../kit/hooks.ts';
import { asName, asObject, asObjects, type JsonObject, tokensOf } from '../kit/json.ts';
import { scopedId, startTool, type Usage, usageOf } from './shared.ts';

interface Run {
  /** Names this stream, for lines that have no time. */
  stream: string;
  session: string;
}

function totalOf(stats: JsonObject, session: string): Usage {
  const prompt = tokensOf(stats, 'input_tokens');
  const output = tokensOf(stats, 'output_tokens');
  const thoughts = Math.max(0, tokensOf(stats, 'total_tokens') - prompt - output);
  return usageOf('stream', session, { prompt, cached: tokensOf(stats, 'cached'), output, thoughts });
}

/** The largest share comes first: the chat file has counted that one, so what is left over goes to the right model. */
function reportTotals(stats: JsonObject, id: string, scope: Scope, emit: Emit): void {
  const models = Object.entries(asObject(stats.models) ?? {});
  const shares = (models.length > 0 ? models : [['', stats] as const])
    .flatMap(([model, share]) =>
      asObjects([share]).map((each) => ({ model: asName(model), ...totalOf(each, scope.session) })),
    )
    .filter((share) => share.input + share.cache_read + share.output > 0)
    .sort((a, b) => b.input + b.cache_read - a.input - a.cache_read);
  for (const share of shares) {
    emit({ type: 'model_call', ...scope, id: `${id}:${share.model}`, ...share, calls: 0, delayed: true });
  }
  emit({ type: 'session_info', ...scope, model: shares[0]?.model, fallback: true });
}

/**
 * A command that fails is a `success` here, and only the chat file shows otherwise. So a success has an id of its own,
 * which leaves the call for the chat file to close, if that is read.
 */
function toolEnd({ status }: JsonObject, call: string, scope: Scope): DecodedEvent {
  if (status === 'error') return { type: 'tool_ended', ...scope, call, outcome: 'error' };
  return { type: 'tool_ended', ...scope, id: scopedId(scope, `stream:${call}`), call, outcome: 'ok' };
}

function outcomeOf({ status, error }: JsonObject): Outcome {
  if (status === 'success') return 'completed';
  return asObject(error)?.type === 'FatalCancellationError' ? 'interrupted' : 'failed';
}

function decodeResult(record: JsonObject, id: string, scope: Scope, emit: Emit): boolean {
  const outcome = outcomeOf(record);
  const isUnderstood = tryTotals(() => reportTotals(asObject(record.stats) ?? {}, id, scope, emit));
  emit({ type: 'turn_ended', ...scope, id, outcome, fallback: true });
  // The chat file says nothing of such an end.
  if (outcome !== 'completed') emit({ type: 'session_ended', ...scope, id, outcome });
  return isUnderstood;
}

export const stream: Channel<Run> = {
  name: 'stream',
  recognises: (record) =>
    typeof record.timestamp === 'string' &&
    (record.type === 'init'
      ? 'session_id' in record
      : record.type === 'tool_use' && 'tool_id' in record && 'parameters' in record),
  start: ({ session }) => ({ stream: session, session }),
  decode(record, run, emit) {
    if (record.type === 'init') run.session = asName(record.session_id) ?? run.session;
    const scope = { session: run.session, time: parseTime(record.timestamp) };
    const id = scopedId(scope, `stream:${scope.time ?? run.stream}`);
    const fallback = asFallback(emit);
    const call = (): string => requireName(record.tool_id, 'tool_id is not a name');
    switch (record.type) {
      case 'init':
        emit({ type: 'session_info', ...scope, mode: 'headless' });
        return true;
      case 'message':
        fallback(record.role === 'user' ? { type: 'turn_started', ...scope, id } : { type: 'heartbeat', ...scope });
        return true;
      case 'tool_use':
        startTool(scope, call(), record.tool_name, record.parameters, fallback);
        return true;
      case 'tool_result':
        fallback(toolEnd(record, call(), scope));
        return true;
      case 'error':
        // A warning. Only `result` ends the run.
        return true;
      case 'result':
        return decodeResult(record, id, scope, emit);
      default:
        return false;
    }
  },
};
