// Alerts about the machines that agents run on.
import { span } from '../../base/duration.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { lines, type Select } from './promql.ts';
import { alert, HOST, heldOverRestart, page, type Rule, type RuleGroup } from './rule.ts';

function disk(config: AlertsConfig, select: Select): Rule[] {
  const { free_gb, free_ratio, for: hold } = config.disk;
  const free = select('agent_host_disk_free_bytes');
  const low = heldOverRestart(
    config,
    'instance_mount:agent_host_disk_free_bytes:low',
    { alert: 'AgentHostDiskLow', on: 'instance, mount' },
    lines(`${free} < ${free_gb} * 1e9`, `and ${free} / ${select('agent_host_disk_size_bytes')} < ${free_ratio}`),
  );
  return [
    low,
    page(config, {
      name: 'AgentHostDiskLow',
      severity: 'warning',
      expr: `${select(low.record)} / 1e9`,
      hold,
      summary: "A disk on an agent's host is nearly full.",
      description: `{{ $labels.mount }} on ${HOST} has {{ $value | printf "%.1f" }} GB free.`,
    }),
  ];
}

function load(config: AlertsConfig, select: Select): Rule[] {
  const { overloaded, quiet_again: quiet } = config;
  const load1 = select('agent_host_load1');
  const record = 'instance:agent_host_load1_per_cpu:ratio';
  return [
    { record, expr: `${load1} / ${select('agent_host_cpus')}` },
    alert(config, {
      name: 'AgentHostOverloaded',
      severity: 'info',
      expr: `${select(record)} > ${overloaded.load_per_cpu}`,
      hold: overloaded.for,
      summary: "An agent's host is overloaded.",
      description: `The load on ${HOST} is {{ $value | printf "%.1f" }} for each CPU, and has been over ${overloaded.load_per_cpu} for at least ${span(overloaded.for)}.`,
    }),
    alert(config, {
      name: 'AgentHostQuietAgain',
      severity: 'info',
      expr: `${load1} < ${quiet.load} and max_over_time(${load1}[${span(quiet.lookback)}]) > ${quiet.load}`,
      hold: quiet.for,
      summary: "An agent's host is quiet again.",
      description: `The load on ${HOST} is down to {{ $value | printf "%.1f" }}, and has been under ${quiet.load} for at least ${span(quiet.for)}.`,
    }),
  ];
}

export const hosts: RuleGroup = [disk, load];
