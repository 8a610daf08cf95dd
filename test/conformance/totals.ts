// What truth.json says that a channel should count, and what the metrics say, in one shape.
import type { parseMetrics } from '../support/metrics.ts';
import type { Channel, Request, Truth } from '../support/scenarios.ts';

type Metrics = ReturnType<typeof parseMetrics>;

const ROLES = ['main', 'subagent', 'auxiliary'];
const FAILURES = ['error', 'exit_1', 'refused'];
const TOKENS = {
  input: ({ input, cached_input = 0, cache_write_input = 0 }) => input - cached_input - cache_write_input,
  cache_read: ({ cached_input = 0 }) => cached_input,
  cache_write: ({ cache_write_input = 0 }) => cache_write_input,
  output: ({ output }) => output,
};

const sum = (amounts: number[]) => amounts.reduce((total, amount) => total + amount, 0);

/** The requests whose usage the channel carries, with the usage that it gives for them. */
function visibleOn({ requests, usage_visibility }: Truth, channel: Channel): Request[] {
  if (!usage_visibility) return requests.filter((request) => request.usage);
  const views = channel.usage.flatMap((key) => usage_visibility[key] ?? []);
  return requests.flatMap((request) => {
    const view = views.find(({ visible }) => visible.includes(request.seq));
    return view ? { ...request, usage: view.shown_as?.[request.seq] ?? request.usage } : [];
  });
}

/** Each total that the channel shows, by a name that reads well in a failure. Compare `actual` with `expected`. */
export function totals(truth: Truth, channel: Channel, metrics: Metrics) {
  const actual: Record<string, number> = {};
  const expected: Record<string, number> = {};
  const shows = (fact: Channel['shows'][number]) => channel.shows.includes(fact);
  const offset = (amount: string) => sum(channel.differences.map(({ offsets }) => offsets?.[amount] ?? 0));
  function add(metric: string, value: number, labels = {}) {
    const name = [metric, ...Object.values(labels)].join(' ');
    // Costs are sums of fractions.
    actual[name] = Number(metrics.sum(metric, labels).toFixed(8));
    expected[name] = Number(value.toFixed(8));
  }

  const visible = visibleOn(truth, channel);
  const mainModel = truth.requests.findLast(({ role }) => role === 'main')?.model;
  const splits: { role?: string; model?: string }[] = [
    {},
    ...(shows('roles') ? ROLES.map((role) => ({ role })) : []),
    ...(shows('models') ? truth.requests.map(({ model }) => ({ model })) : []),
  ];
  for (const labels of splits) {
    const matches = (request) => Object.entries(labels).every(([key, value]) => request[key] === value);
    const requests = visible.filter(matches);
    const extra = (amount: string) => (matches({ role: 'main', model: mainModel }) ? offset(amount) : 0);
    if (shows('calls')) add('model_calls_total', requests.length + extra('calls'), labels);
    for (const [type, read] of shows('tokens') ? Object.entries(TOKENS) : []) {
      add('model_tokens_total', sum(requests.map(({ usage }) => read(usage))) + extra(type), { ...labels, type });
    }
  }

  const tools = truth.requests
    .filter(({ role }) => role === 'main' || !shows('main_tools'))
    .flatMap((request) => request.tool_calls ?? []);
  const failures = tools.filter((tool) => FAILURES.includes(tool.expect));
  if (shows('tools') || shows('main_tools')) add('agent_tool_calls_total', tools.length + offset('tools'));
  if (shows('tool_failures')) add('agent_tool_failures_total', failures.length + offset('tool_failures'));
  if (shows('compactions')) add('agent_compactions_total', truth.compactions ?? 0);
  if (shows('counters')) for (const [metric, value] of Object.entries(truth.counters ?? {})) add(metric, value);
  return { actual, expected };
}

/** The size of the last main prompt that the channel carries, by session. */
export function contexts(truth: Truth, channel: Channel) {
  const main = visibleOn(truth, channel).filter(({ role }) => role === 'main');
  return new Map(main.map(({ session_id, usage }) => [session_id, usage.input]));
}
