// Builders for rollout rows, whose times are seconds after START, and readers for what they come to.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { parseMetrics } from '../support/metrics.ts';
import { replayLines } from '../support/replay.ts';

type Metrics = ReturnType<typeof parseMetrics>;

export const tokensIn = (metrics: Metrics, labels = {}) =>
  ['input', 'cache_read', 'cache_write', 'output'].map((type) =>
    metrics.sum('model_tokens_total', { ...labels, type }),
  );

/** Every counter of the agent's work that has moved. */
export const counters = ({ samples }: Metrics) =>
  Object.fromEntries(
    samples
      .filter(({ name, value }) => value > 0 && name.endsWith('_total') && !name.startsWith('agent_exporter'))
      .map(({ name, labels, value }) => [`${name} ${Object.values(labels)}`, Number(value.toFixed(9))]),
  );

/** Oldest first. */
export const rolloutsIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => path.includes('rollout-'))
    .sort()
    .map((path) => join(folder, path));

const START = Date.parse('2026-03-01T12:00:00Z');
export const at = (seconds: number) => START + seconds * 1000;

export const row = (time: number, type: string, payload: object) => ({
  timestamp: new Date(at(time)).toISOString(),
  type,
  payload,
});
export const message = (time: number, type: string, fields = {}) => row(time, 'event_msg', { type, ...fields });
export const item = (time: number, type: string, fields = {}) =>
  message(time, 'item_completed', { item: { type, ...fields } });

export const meta = (time: number, fields = {}) =>
  row(time, 'session_meta', { id: 'root', source: 'cli', cli_version: '0.177.3', cwd: '/src/shop', ...fields });
export const turn = (time: number, id = 'turn-1', context = {}) => [
  message(time, 'task_started', { turn_id: id, model_context_window: 200_000 }),
  row(time, 'turn_context', { turn_id: id, model: 'gpt-5.5', ...context }),
];
export const opening = (fields = {}) => [meta(0, fields), ...turn(0)];
export const complete = (time: number, fields = {}) => message(time, 'task_complete', fields);

export const usage = (input: number, output = 0) => ({ input_tokens: input, output_tokens: output });
export const record = (time: number, id: string, tokens: object) =>
  row(time, 'token_usage_record', { response_id: id, usage: tokens });
export const response = (time: number, id: string, tokens: object) => [
  item(time, 'AgentMessage'),
  record(time, id, tokens),
];
export const tokenCount = (time: number, total: number, last: number) =>
  message(time, 'token_count', { info: { total_token_usage: usage(total), last_token_usage: usage(last) } });
export const legacyResponse = (time: number, total: number, last: number) => [
  message(time, 'agent_message'),
  tokenCount(time, total, last),
];

export const call = (time: number, id: string, name: string, input = {}, fields = {}) =>
  row(time, 'response_item', { type: 'function_call', call_id: id, name, arguments: JSON.stringify(input), ...fields });
export const script = (time: number, id: string, input: string) =>
  row(time, 'response_item', { type: 'custom_tool_call', call_id: id, name: 'exec', input });
export const output = (time: number, id: string, text = '') =>
  row(time, 'response_item', { type: 'function_call_output', call_id: id, output: text });

/** The stall reason, else the status. */
export async function verdict(rows: object[], seconds: number) {
  const [session] = (await replayLines(rows, { at: at(seconds) })).sessions;
  return session?.stall_reason ?? session?.status;
}
