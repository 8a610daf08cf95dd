// Are the machines, CI and the collectors themselves in the way?
import { AGENT, HOST, LINKED_SESSION, type Page } from './layout.ts';
import { type AnyPanel, graph, timeline } from './panels.ts';
import { count, health, perMinute, ratio, type Scope } from './queries.ts';
import { BAD, HEALTH_MAPPINGS, PLAIN, valueMappings, WARNING } from './styles.ts';
import { type Column, countColumn, gaugeColumn, table, timeColumn } from './table.ts';

function warnFrom(limit: number, column: Column): Column {
  return { ...column, cell: 'color-text', steps: [PLAIN, [limit, WARNING]] };
}

const fault = (title: string, query: string): Column => warnFrom(1, countColumn(title, query));

function flag(title: string, query: string, bad: string, good: string): Column {
  const mappings = valueMappings([
    [0, bad, BAD],
    [1, good, PLAIN],
  ]);
  return { title, query, cell: 'color-text', mappings };
}

function collectors(scope: Scope): AnyPanel {
  const { host } = scope;
  const version = `topk by (instance) (1, ${host('agent_exporter_build_info')})`;
  const rows = `(${health(scope)}) * on (instance) group_left (version) ${version}\nor on (instance) (${health(scope)})`;
  const sum = (metric: string): string => `sum by (instance) (${host(metric)})`;
  return table({
    title: 'Collectors',
    description:
      'Down: scrapes fail. Silent: it stopped pushing. Away: the same, on a laptop. Starting: still catching up. ' +
      'Partly blind: a file is unreadable, an agent is not understood, a probe fails, its state cannot be saved, or active sessions do not fit.',
    empty: 'No collector found: check that Prometheus scrapes one',
    size: [24, 6],
    rows,
    key: 'instance',
    columns: [
      { title: 'State', query: rows, width: 110, mappings: HEALTH_MAPPINGS, cell: 'color-background' },
      HOST,
      { title: 'Version', label: 'version' },
      countColumn('Sessions', sum('agent_sessions')),
      fault('Over the limit', host('agent_exporter_sessions_over_limit')),
      countColumn('Files', sum('agent_exporter_files')),
      fault('Unreadable', sum('agent_exporter_unreadable_files')),
      flag('Checkpoint', host('agent_exporter_state_writable'), 'Cannot save', 'Saved'),
      { title: 'Memory', query: host('process_resident_memory_bytes'), unit: 'bytes' },
    ],
    sort: { by: 'State' },
  });
}

function machines({ host }: Scope): AnyPanel[] {
  const each = (metric: string): string => `max by (instance) (${host(metric)})`;
  const free = host('agent_host_disk_free_bytes');
  const size = host('agent_host_disk_size_bytes');
  const empty = 'No collector reports its host';
  return [
    graph({
      title: 'Load',
      description: 'The 1-minute load average against the number of CPUs. Windows has no load average.',
      empty,
      queries: [
        [each('agent_host_load1'), '{{instance}}'],
        [each('agent_host_cpus'), '{{instance}} CPUs'],
      ],
      hasLimit: true,
    }),
    graph({
      title: 'Memory available',
      description: 'Memory that programs can still take.',
      empty,
      unit: 'bytes',
      queries: [[each('agent_host_memory_available_bytes'), '{{instance}}']],
    }),
    table({
      title: 'Disks',
      description: "The volumes of the home folder and of the agents' work, with the least free first.",
      empty,
      size: [12, 8],
      rows: free,
      key: 'instance, mount',
      columns: [
        HOST,
        { title: 'Mount', label: 'mount' },
        { title: 'Free', query: free, unit: 'decbytes' },
        gaugeColumn('Used', `1 - ${ratio(free, size)}`),
      ],
      sort: { by: 'Free' },
    }),
    graph({
      title: 'Disk free',
      description: 'Space that an ordinary user can still write.',
      empty,
      unit: 'decbytes',
      queries: [[`max by (instance, mount) (${free})`, '{{instance}} {{mount}}']],
    }),
  ];
}

function waits({ host, config }: Scope): AnyPanel[] {
  const queued = `time() - ${host('agent_ci_job_queued_timestamp_seconds')}`;
  const run: Column[] = [
    { title: 'Repository', label: 'repo' },
    { title: 'Run', label: 'run' },
  ];
  const causes = valueMappings([
    ['queued', 'A runner'],
    ['waiting', 'An environment'],
    ['pending', 'A concurrency group'],
  ]);
  return [
    table({
      title: 'Queued CI jobs',
      description: 'Each job shows once, however many hosts watch it. Needs "github" in the config.',
      empty: 'No queued job reported',
      size: [16, 7],
      rows: queued,
      key: 'repo, run, job_id',
      columns: [
        ...run,
        { title: 'Job', label: 'job_name' },
        { title: 'Waits for', label: 'state', mappings: causes },
        warnFrom(config.ci_job_stuck.after / 1000, { title: 'For', query: queued, unit: 'dtdurations' }),
      ],
      sort: { by: 'For', descending: true },
    }),
    table({
      title: 'Runs awaiting approval',
      description: 'Runs that a maintainer must approve. Needs "github" in the config.',
      empty: 'No held run reported',
      size: [8, 7],
      rows: host('agent_ci_run_awaiting_approval'),
      key: 'repo, run',
      columns: run,
      sort: { by: 'Repository' },
    }),
    table({
      title: 'Armed wakes',
      description: 'Each "wait" command that is blocked now, and the session that called it.',
      empty: 'No armed wake reported',
      size: [24, 6],
      rows: host('agent_wake_info'),
      key: 'instance, wake',
      columns: [
        { title: 'Wake', label: 'wake' },
        { title: 'Kind', label: 'kind' },
        { title: 'Times out in', query: `${host('agent_wake_deadline_timestamp_seconds')} - time()`, unit: 's' },
        AGENT,
        HOST,
        LINKED_SESSION,
      ],
      sort: { by: 'Times out in' },
    }),
  ];
}

function internals(scope: Scope): AnyPanel[] {
  const { host, agent } = scope;
  const success = host('agent_exporter_probe_success');
  const lines = (name: string): string => count(agent(`agent_exporter_${name}_total`), 'instance, agent');
  return [
    timeline({
      title: 'Collector history',
      description: "Each collector's state. No stall is reported from a host while it is Down or Silent.",
      empty: 'No collector found',
      size: [24, 6],
      query: health(scope),
      legend: '{{instance}}',
      mappings: HEALTH_MAPPINGS,
    }),
    table({
      title: 'Lines read',
      description:
        'Over the range. Unknown records do no harm. Needed ones carry usage or turns, and missed ones were needed, or are in the wrong format.',
      empty: 'No lines reported',
      size: [12, 8],
      rows: lines('lines'),
      key: 'instance, agent',
      columns: [
        HOST,
        AGENT,
        countColumn('Lines', lines('lines')),
        fault('Damaged', lines('bad_lines')),
        countColumn('Needed', lines('expected_records')),
        fault('Missed', lines('missed_records')),
        countColumn('Unknown', lines('unknown_records')),
      ],
      sort: { by: 'Lines', descending: true },
    }),
    table({
      title: 'Probes',
      description: 'A failing probe neither fires nor clears anything, so what it watches is unknown.',
      empty: 'No probes reported',
      size: [12, 8],
      rows: success,
      key: 'instance, probe',
      columns: [
        HOST,
        { title: 'Probe', label: 'probe' },
        flag('Latest run', success, 'Failed', 'Succeeded'),
        timeColumn('Last success', host('agent_exporter_probe_last_success_timestamp_seconds')),
      ],
      sort: { by: 'Latest run' },
    }),
    graph({
      title: 'Limits hit a minute',
      description: 'Input that went past a stated limit, and was refused, dropped or put under "other".',
      empty: 'No limit was hit',
      queries: [[perMinute(host('agent_exporter_limit_hits_total'), 'instance, limit'), '{{instance}} {{limit}}']],
    }),
    graph({
      title: 'Failed pushes a minute',
      description: 'OTLP pushes that were refused or never arrived. A later push makes up for them.',
      empty: 'No failed push reported',
      queries: [[perMinute(host('agent_exporter_push_failures_total'), 'instance'), '{{instance}}']],
    }),
  ];
}

export function hosts(scope: Scope): Page {
  return {
    name: 'hosts',
    title: 'Hosts and CI',
    description: "Load, disk, queued CI jobs, armed wakes and the collectors' own health.",
    from: 'now-6h',
    panels: [
      collectors(scope),
      'Hosts',
      ...machines(scope),
      'CI and wakes',
      ...waits(scope),
      'Inside the collectors',
      ...internals(scope),
    ],
  };
}
