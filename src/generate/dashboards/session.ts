// What is this one session doing, and for how long?
import { SESSION } from '../rules/promql.ts';
import { collectorsTile, labelVariable, type Page } from './layout.ts';
import { graph, stat, timeline } from './panels.ts';
import { type Scope, statusCodes } from './queries.ts';
import { adviceTable, contextSteps } from './session-tables.ts';
import { BAD, GOOD, PLAIN, STATUS_BY_CODE, valueMappings, WARNING } from './styles.ts';
import { table } from './table.ts';

const BUCKETS = valueMappings([
  ['unfinished', 'Unfinished', BAD],
  ['clean', 'Ready for a person', GOOD],
  ['open', 'Open', PLAIN],
  ['merged', 'Merged', PLAIN],
  ['closed', 'Closed', WARNING],
]);

const NARROW: [width: number, height: number] = [3, 4];

export function session(scope: Scope): Page {
  const gauge = (name: string, label?: string): string =>
    `max by (${label ? `${SESSION}, ${label}` : SESSION}) (${scope.session(`agent_session_${name}`)})`;
  const since = (name: string, label?: string): string => `time() - ${gauge(`${name}_timestamp_seconds`, label)}`;
  const park = (edge: string): string => gauge(`park_${edge}_timestamp_seconds`, 'kind');
  const now = {
    title: 'Now',
    description: "The session's status at the end of the range, and what to do about it.",
    empty: 'Not listed: it has ended, or its collector is not reporting',
  };
  return {
    name: 'session',
    title: 'Session',
    description: "One session's status, context, open tool, park, cost and pull requests.",
    from: 'now-3h',
    variables: [labelVariable('session', 'Session', scope.project('agent_session_info'))],
    panels: [
      adviceTable(scope, { ...now, size: [24, 4] }, scope.session),
      stat({
        title: 'Silent for',
        description: 'The time since its latest event. Silence alone is not a stall: see its tool and its park.',
        size: NARROW,
        unit: 's',
        query: since('last_event'),
      }),
      stat({
        title: 'Open tool',
        description: 'The oldest tool call that is still open, and its age.',
        empty: 'None reported',
        unit: 's',
        query: since('tool_start', 'tool'),
        legend: '{{tool}}',
      }),
      stat({
        title: 'Park ends in',
        description: 'The time to the deadline of the park that ends last. Negative once it is overdue.',
        empty: 'None reported',
        unit: 's',
        query: `${park('deadline')} - time()`,
        legend: '{{kind}}',
      }),
      stat({
        title: 'Context',
        description: "The latest prompt as a share of the model's window.",
        size: NARROW,
        unit: 'percentunit',
        query: gauge('context_ratio'),
        steps: contextSteps(scope),
      }).decimals(0),
      stat({
        title: 'Cost',
        description: "An estimate over the session's whole life. It leaves out the unpriced calls.",
        size: NARROW,
        unit: 'currencyUSD',
        query: gauge('cost_usd'),
      }).decimals(2),
      stat({
        title: 'Unpriced calls',
        description:
          'Calls with no known price, which the cost leaves out. Add the model under "models" in the config.',
        empty: 'None reported',
        size: NARROW,
        unit: 'short',
        query: gauge('unpriced_calls'),
        steps: [PLAIN, [1, WARNING]],
      }),
      collectorsTile(scope),
      timeline({
        title: 'Status history',
        description: 'A gap means that the session was not listed, or that its collector was down.',
        empty: 'Not listed in this range',
        size: [24, 5],
        query: statusCodes(scope, scope.session),
        legend: '{{session}}',
        mappings: STATUS_BY_CODE,
      }),
      graph({
        title: 'Context against its window',
        description: 'The prompt size of each main-loop call. A drop is a compaction.',
        empty: 'The agent has not reported its context',
        queries: [
          [gauge('context_tokens'), 'Context'],
          [gauge('context_window_tokens'), 'Window'],
        ],
        hasLimit: true,
      }),
      graph({
        title: 'Cost so far',
        description:
          "The estimated cost of the session's priced calls, subagents included. Unpriced calls are left out.",
        empty: 'No priced call',
        unit: 'currencyUSD',
        queries: [[gauge('cost_usd'), '{{session}}']],
      }),
      graph({
        title: 'Age of the open tool',
        description: 'It climbs while a tool call stays open. Calls shorter than a scrape may not show.',
        empty: 'No open tool in this range',
        unit: 's',
        queries: [[since('tool_start', 'tool'), '{{tool}}']],
        isSparse: true,
      }),
      graph({
        title: 'Park against its deadline',
        description: 'The time parked, and the time allowed. The wake is late once the lines cross.',
        empty: 'No park in this range',
        unit: 's',
        queries: [
          [since('park_start', 'kind'), '{{kind}}: elapsed'],
          [`${park('deadline')} - ${park('start')}`, '{{kind}}: allowed'],
        ],
        hasLimit: true,
      }),
      table({
        title: 'Pull requests',
        description:
          'Unfinished means a draft, failing CI, changes requested, a conflict or ejection from a merge queue.',
        empty: 'No pull request reported',
        size: [24, 5],
        rows: scope.session('agent_session_pull_request_info'),
        key: 'repo, number',
        columns: [
          { title: 'State', label: 'bucket', mappings: BUCKETS, cell: 'color-text' },
          { title: 'Repository', label: 'repo' },
          { title: 'Number', label: 'number' },
        ],
        sort: { by: 'Repository' },
      }),
    ],
  };
}
