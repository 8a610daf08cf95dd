// The parts of a message, which the server's stream and `run` both report under the same ids.
import type { DecodedEvent, Outcome } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import { hashOfInput, requireName, type Scope } from '../kit/decoding.ts';
import { asAmount, asName, asObject, asSeconds, asText, type JsonObject, tokensOf } from '../kit/json.ts';

export type Call = Extract<DecodedEvent, { type: 'model_call' }>;

export function required(value: unknown, field: string): string {
  return requireName(value, `${field} is missing or not a name`);
}

export function outcomeOfError(error: unknown): Outcome {
  return asObject(error)?.name === 'MessageAbortedError' ? 'interrupted' : 'failed';
}

/** From a `step-finish` part. Its message and its session repeat the figures, and are never counted. */
export function callOf(part: JsonObject, scope: Scope): Call {
  const tokens = asObject(part.tokens);
  const cache = asObject(tokens?.cache);
  const usage = tokens && {
    input: tokensOf(tokens, 'input'),
    cache_read: tokensOf(cache, 'read'),
    cache_write: tokensOf(cache, 'write'),
    output: tokensOf({ output: tokensOf(tokens, 'output') + tokensOf(tokens, 'reasoning') }, 'output'),
  };
  // OpenCode writes 0 for a model whose prices it does not know.
  const cost = asAmount(part.cost) || undefined;
  return { type: 'model_call', ...scope, id: required(part.id, 'part.id'), ...usage, cost_usd: cost };
}

export function decodeTool(part: JsonObject, scope: Scope, emit: Emit): void {
  const state = asObject(part.state);
  // Pruning rewrites the results of tools that ended long ago.
  if (asObject(state?.time)?.compacted !== undefined) return;
  if (state === undefined || state.status === 'pending') {
    emit({ type: 'heartbeat', ...scope });
    return;
  }
  // Some providers number their calls afresh in each response, so only the part's id is unique.
  const id = required(part.id, 'part.id');
  const named = { ...scope, call: asName(part.callID) ?? id, tool: asName(part.tool) };
  const input = asObject(state.input);
  const metadata = asObject(state.metadata);
  const timeout = part.tool === 'bash' ? asSeconds(input?.timeout, 1000) : undefined;
  const detail = asText(input?.command) ?? asText(input?.description) ?? asText(input?.filePath);
  emit({ type: 'tool_started', ...named, id, timeout_seconds: timeout, detail, input_hash: hashOfInput(input) });
  if (state.status === 'running') {
    const output = asText(metadata?.output);
    if (output) emit({ type: 'tool_output', ...named, detail: output });
    return;
  }
  const hasBadExit = typeof metadata?.exit === 'number' && metadata.exit !== 0;
  const hasFailed = hasBadExit || (state.status === 'error' && metadata?.interrupted !== true);
  emit({ type: 'tool_ended', ...named, id, outcome: hasFailed ? 'error' : 'ok' });
}
