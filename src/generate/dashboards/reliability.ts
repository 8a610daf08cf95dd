// What stalled or failed, why, and is it getting worse?
import { AGENT, collectorsTile, type Page } from './layout.ts';
import { type AnyPanel, bars, graph, stat } from './panels.ts';
import { count, orZero, perSecond, ratio, type Scope, total, UNFILTERED } from './queries.ts';
import { stalledInRangeTable } from './session-tables.ts';
import { BAD, PLAIN, WARNING } from './styles.ts';
import { countColumn, table } from './table.ts';

function totals(scope: Scope): AnyPanel[] {
  const { agent } = scope;
  const figure = (title: string, description: string, series: string, colour: string): AnyPanel =>
    stat({
      title,
      description: `${description} ${UNFILTERED}`,
      size: [5, 4],
      unit: 'short',
      query: orZero(scope, count(series)),
      steps: [PLAIN, [1, colour]],
    });
  return [
    figure('Stalls', 'Times that a session became stalled in the range.', agent('agent_stalls_total'), BAD),
    figure('Failed turns', 'Turns that ended in a failure.', agent('agent_turns_total', 'outcome="failed"'), WARNING),
    figure(
      'Loops detected',
      'Loops that agents found in their own work.',
      agent('agent_loops_detected_total'),
      WARNING,
    ),
    figure('Excused silences', 'Long silences that were no stall.', agent('agent_stalls_suppressed_total'), PLAIN),
    collectorsTile(scope),
  ];
}

/** Rare events are counted a bar at a time, since their rate would be a tiny fraction. */
function events(title: string, description: string, empty: string, series: string, label: string): AnyPanel {
  const each = `round(sum by (${label}) (increase(${series}[$__interval])))`;
  return graph({
    title,
    description: `${description} Each bar is the time up to it: an hour, or more in a long range. ${UNFILTERED}`,
    empty,
    queries: [[each, `{{${label}}}`]],
    isStacked: true,
    barStep: '1h',
  });
}

function percentiles({ agent }: Scope, title: string, description: string, histogram: string): AnyPanel {
  const buckets = perSecond(agent(`${histogram}_bucket`), 'agent, le');
  // With no observations a quantile is NaN, which the comparison drops.
  const quantile = (share: number): string => `histogram_quantile(${share}, ${buckets}) >= 0`;
  return graph({
    title,
    description: `${description} ${UNFILTERED}`,
    empty: 'No durations reported',
    unit: 's',
    queries: [
      [quantile(0.5), '{{agent}} median'],
      [quantile(0.95), '{{agent}} 95th percentile'],
    ],
    isSparse: true,
  });
}

function stalls(scope: Scope): AnyPanel[] {
  const { agent } = scope;
  return [
    stalledInRangeTable(scope),
    events('Stalls by reason', 'The trend of stalls.', 'No stalls reported', agent('agent_stalls_total'), 'reason'),
    bars({
      title: 'Silences by excuse',
      description: `Why silences past the hang timeout paged nobody. ${UNFILTERED}`,
      empty: 'None reported',
      size: [12, 8],
      unit: 'short',
      query: count(agent('agent_stalls_suppressed_total'), 'excuse'),
      legend: '{{excuse}}',
    }),
  ];
}

function turns({ agent }: Scope): AnyPanel[] {
  const ended = (...matchers: string[]): string => agent('agent_turns_total', ...matchers);
  const counted = (series: string): string => count(series, 'agent');
  const failed = ended('outcome="failed"');
  return [
    events('Failed turns by agent', 'Turns that ended in a failure.', 'No failed turns reported', failed, 'agent'),
    table({
      title: 'Turns',
      description: `Totals over the range. ${UNFILTERED}`,
      empty: 'No turns reported',
      size: [12, 8],
      rows: counted(ended()),
      key: 'agent',
      columns: [
        AGENT,
        countColumn('Turns', counted(ended())),
        countColumn('Failed', counted(failed)),
        { title: 'Share failed', query: ratio(total(failed, 'agent'), total(ended(), 'agent')), unit: 'percentunit' },
        countColumn('Compactions', counted(agent('agent_compactions_total'))),
        countColumn('Stages', counted(agent('agent_stages_total'))),
      ],
      sort: { by: 'Turns', descending: true },
    }),
  ];
}

export function reliability(scope: Scope): Page {
  const latency = 'The time that model calls took, for the agents that report it. A long answer takes longer.';
  return {
    name: 'reliability',
    title: 'Reliability',
    description: 'What stalled and why, failed turns, and how slow the providers are.',
    from: 'now-7d',
    refresh: '5m',
    panels: [
      ...totals(scope),
      ...stalls(scope),
      'Turns',
      ...turns(scope),
      'Latency',
      percentiles(scope, 'Provider latency', latency, 'model_call_duration_seconds'),
      percentiles(scope, 'Turn length', 'The time from the start of a turn to its end.', 'agent_turn_duration_seconds'),
    ],
  };
}
