// Where do the tokens, the money and the time go?
import { STATUSES } from '../../fold/session.ts';
import { STATUS_LOOKS } from '../../wall/appearance.ts';
import { AGENT, collectorsTile, HOST, type Page } from './layout.ts';
import { type AnyPanel, bars, graph, stat } from './panels.ts';
import { count, orZero, perMinute, perSecond, ratio, type Scope, total, UNFILTERED } from './queries.ts';
import { AMOUNT, BAD, fixed, PLAIN, type Steps, WARNING } from './styles.ts';
import { countColumn, gaugeColumn, table, timeColumn } from './table.ts';

const ESTIMATE = 'Prometheus extrapolates to the edges of the range, so this is an estimate.';

function cacheHitRate({ project }: Scope, sum: typeof total, by?: string): string {
  const prompt = sum(project('model_tokens_total', 'type!="output"'), by);
  return ratio(`(${sum(project('model_tokens_total', 'type="cache_read"'), by)} or 0 * ${prompt})`, prompt);
}

function totals(scope: Scope): AnyPanel[] {
  const figure = (title: string, description: string, unit: string, query: string, steps?: Steps) =>
    stat({ title, description, unit, query, steps });
  const counted = (metric: string): string => orZero(scope, count(scope.project(metric)));
  const cost = total(scope.project('model_cost_usd_total'));
  const unpriced = 'Calls with no known price, which the cost leaves out. Add the model under "models" in the config.';
  return [
    figure('Estimated cost', `It leaves out the unpriced calls. ${ESTIMATE}`, 'currencyUSD', cost).decimals(2),
    figure('Unpriced calls', unpriced, 'short', counted('model_unpriced_calls_total'), [PLAIN, [1, WARNING]]),
    figure('Model calls', `Responses that landed. ${ESTIMATE}`, 'short', counted('model_calls_total')),
    figure('Tokens', `Of all four types. ${ESTIMATE}`, 'short', counted('model_tokens_total')),
    figure('Cache hit rate', 'Prompt tokens read from the cache.', 'percentunit', cacheHitRate(scope, total)),
    collectorsTile(scope),
  ];
}

function breakdown(scope: Scope, label: string, title: string): AnyPanel {
  const { project } = scope;
  const calls = `${count(project('model_calls_total'), label)} > 0`;
  const tokens = (type: string): string => count(project('model_tokens_total', `type="${type}"`), label);
  return table({
    title: `By ${label}`,
    description: `Totals over the range. Cost leaves out the unpriced calls. Input is uncached, and output includes reasoning. ${ESTIMATE}`,
    empty: 'No calls reported in this range',
    size: [24, 7],
    rows: calls,
    key: label,
    columns: [
      { title, label },
      { title: 'Cost', query: total(project('model_cost_usd_total'), label), unit: 'currencyUSD' },
      countColumn('Calls', calls),
      countColumn('Unpriced calls', count(project('model_unpriced_calls_total'), label)),
      countColumn('Input', tokens('input')),
      countColumn('Cache read', tokens('cache_read')),
      countColumn('Cache write', tokens('cache_write')),
      countColumn('Output', tokens('output')),
      gaugeColumn('Cache hit rate', cacheHitRate(scope, total, label)),
    ],
    sort: { by: 'Cost', descending: true },
  });
}

function trends(scope: Scope): AnyPanel[] {
  const { project } = scope;
  const empty = 'No calls reported';
  return [
    graph({
      title: 'Cost an hour',
      description: 'The estimated rate of spending, by project. Unpriced calls are left out.',
      empty: 'No priced calls reported',
      size: [8, 8],
      unit: 'currencyUSD',
      queries: [[`${perSecond(project('model_cost_usd_total'), 'project')} * 3600`, '{{project}}']],
      isStacked: true,
    }),
    graph({
      title: 'Tokens a minute',
      description: 'The four types never overlap.',
      empty,
      size: [8, 8],
      queries: [[perMinute(project('model_tokens_total'), 'type'), '{{type}}']],
      isStacked: true,
    }),
    graph({
      title: 'Cache hit rate by model',
      description: 'The share of prompt tokens read from the cache. A fall makes the same work cost more.',
      empty,
      size: [8, 8],
      unit: 'percentunit',
      queries: [[cacheHitRate(scope, perSecond, 'model'), '{{model}}']],
      isSparse: true,
    }),
  ];
}

function friction({ agent, owner, config }: Scope): AnyPanel[] {
  const used = agent('agent_quota_used_ratio');
  const failures = `${count(agent('agent_tool_failures_total'), 'agent, tool')} > 0`;
  const toolCalls = count(agent('agent_tool_calls_total'), 'agent, tool');
  return [
    table({
      title: 'Quota',
      description: 'Rate-limit windows, as each agent last reported them.',
      empty: 'No agent reports a quota',
      size: [24, 6],
      rows: used,
      key: 'instance, agent, profile, window',
      columns: [
        AGENT,
        { title: 'Profile', label: 'profile' },
        { title: 'Window', label: 'window' },
        gaugeColumn('Used', used, [AMOUNT, [config.quota_ratio, BAD]]),
        timeColumn('Resets', agent('agent_quota_reset_timestamp_seconds')),
        HOST,
      ],
      sort: { by: 'Used', descending: true },
    }),
    graph({
      title: 'Retries a minute',
      description: 'Model attempts that failed and were made again. Covers every project.',
      empty: 'No retries reported',
      queries: [[perMinute(owner('model_retries_total'), 'agent'), '{{agent}}']],
    }),
    table({
      title: 'Tool failures',
      description: `Tool calls that ended in an error over the range. ${UNFILTERED}`,
      empty: 'No failures reported in this range',
      size: [12, 8],
      rows: failures,
      key: 'agent, tool',
      columns: [
        AGENT,
        { title: 'Tool', label: 'tool' },
        countColumn('Failures', failures),
        countColumn('Calls', toolCalls),
        { title: 'Failed', query: `clamp_max(${ratio(`(${failures})`, toolCalls)}, 1)`, unit: 'percentunit' },
      ],
      sort: { by: 'Failures', descending: true },
    }),
  ];
}

function time({ agent }: Scope): AnyPanel[] {
  const seconds = (status: string): string => agent('agent_status_seconds_total', `status="${status}"`);
  const byStatus = graph({
    title: 'Sessions by status',
    description: `The mean number of sessions in each status, with states shorter than a scrape. ${UNFILTERED}`,
    empty: 'No sessions reported',
    queries: STATUSES.map((status) => [perSecond(seconds(status)), STATUS_LOOKS[status].title]),
    isStacked: true,
  });
  for (const { title, colour } of Object.values(STATUS_LOOKS)) {
    byStatus.overrideByName(title, [{ id: 'color', value: fixed(colour).build() }]);
  }
  const spent = (title: string, status: 'needs_input' | 'stalled', what: string): AnyPanel =>
    bars({
      title,
      description: `Session time spent ${what}, added up over the range. ${UNFILTERED}`,
      empty: 'None reported',
      size: [6, 8],
      unit: 's',
      query: total(seconds(status), 'agent'),
      legend: '{{agent}}',
      steps: [STATUS_LOOKS[status].colour],
    });
  return [
    spent('Time waiting on people', 'needs_input', 'needing input'),
    spent('Time stalled', 'stalled', 'stalled'),
    byStatus,
  ];
}

export function usage(scope: Scope): Page {
  return {
    name: 'usage',
    title: 'Usage',
    description: 'Tokens, cost, quota and lost time.',
    from: 'now-24h',
    panels: [
      ...totals(scope),
      ...trends(scope),
      'Where it went',
      breakdown(scope, 'project', 'Project'),
      breakdown(scope, 'model', 'Model'),
      breakdown(scope, 'agent', 'Agent'),
      'Limits and failures',
      ...friction(scope),
      'Time',
      ...time(scope),
    ],
  };
}
