// Model calls. Their ids name no session, so that a fork's copy and the output stream's report count once.
import type { Usage } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import { type Scope, scopeOf } from '../kit/decoding.ts';
import { asAmount, asCount, asName, asObject, asObjects, asSeconds, type JsonObject, tokensOf } from '../kit/json.ts';
import type { Log } from './state.ts';

interface PricedUsage extends Usage {
  cost_usd: number | undefined;
}

function usageIn(record: JsonObject): PricedUsage {
  const usage = asObject(record.usage);
  return {
    input: tokensOf(usage, 'input'),
    cache_read: tokensOf(usage, 'cacheRead'),
    cache_write: tokensOf(usage, 'cacheWrite'),
    cache_write_1h: tokensOf(usage, 'cacheWrite1h'),
    output: tokensOf(usage, 'output'),
    cost_usd: asAmount(asObject(usage?.cost)?.total),
  };
}

const sizeOf = (usage: PricedUsage): number => usage.input + usage.cache_read + usage.cache_write + usage.output;

export const modelOf = (response: JsonObject): string | undefined =>
  asName(response.responseModel) ?? asName(response.model);

export const brokeOff = ({ stopReason }: JsonObject): boolean => stopReason === 'error' || stopReason === 'aborted';

/** A response that broke off is a call only if the provider had already counted tokens for it. */
export function reportResponse(response: JsonObject, scope: Scope, emit: Emit): void {
  const usage = usageIn(response);
  if (brokeOff(response) && sizeOf(usage) === 0) return;
  emit({
    type: 'model_call',
    ...scope,
    // Some providers give no id, and local servers reuse a few short ones.
    id: `${Number(response.timestamp)}:${asName(response.responseId)}:${sizeOf(usage)}`,
    model: modelOf(response),
    ...usage,
    duration_seconds: asSeconds(response.durationMs, 1000),
  });
}

/** The messages of each run of the subagent extension, which keeps no session file of its own. */
export function subagentRuns(result: JsonObject): JsonObject[][] {
  return asObjects(asObject(result.details)?.results).map(({ messages }) => asObjects(messages));
}

/** The calls that a tool made: one by one for a subagent, and else as a total that names no model. */
export function reportToolUsage(result: JsonObject, scope: Scope, emit: Emit): void {
  const subagent = asName(result.toolCallId) ?? 'subagent';
  const responses = subagentRuns(result).flatMap((run) => run.filter(({ role }) => role === 'assistant'));
  for (const response of responses) reportResponse(response, { ...scope, subagent }, emit);
  const usage = usageIn(result);
  if (responses.length > 0 || sizeOf(usage) === 0) return;
  const id = `${Number(result.timestamp)}:${subagent}`;
  emit({ type: 'model_call', ...scope, id, role: 'auxiliary', calls: 0, ...usage });
}

export function reportSummary(entry: JsonObject, id: string, log: Log, emit: Emit): void {
  const usage = usageIn(entry);
  if (sizeOf(usage) === 0) return;
  emit({ type: 'model_call', ...scopeOf(log), id, role: 'auxiliary', model: log.model, ...usage });
}

export function reportCompaction(compaction: JsonObject, log: Log, emit: Emit): void {
  const id = `compaction:${asName(compaction.firstKeptEntryId) ?? log.time}:${asCount(compaction.tokensBefore)}`;
  reportSummary(compaction, id, log, emit);
  emit({ type: 'compaction', ...scopeOf(log), id });
}

/** Such as a refresh of the prompt cache, which runs on a timer. `delayed` keeps it from being a sign of life. */
export function reportSideUsage(entry: JsonObject, scope: Scope, emit: Emit): void {
  emit({
    type: 'model_call',
    ...scope,
    id: `${scope.time}:${asName(entry.id)}`,
    role: 'auxiliary',
    model: asName(entry.model),
    ...usageIn(entry),
    delayed: true,
    sole_report: true,
  });
}
