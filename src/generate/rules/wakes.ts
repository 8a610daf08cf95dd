// The rules that decide armed wakes. Each wake is a series of its own, so none can disturb another's hold.
import type { AlertsConfig } from '../../config/alerts.ts';
import { WAKE_ALERTS } from '../../wakes/wake.ts';
import { freshFor, lines, type Select } from './promql.ts';
import { alert, HOST, type Rule, type RuleGroup } from './rule.ts';

const THE_WAKE = `The wake {{ $labels.wake }} on ${HOST}`;

function load(config: AlertsConfig, select: Select): Rule[] {
  const load1 = select('agent_host_load1');
  const met = 'instance_wake:agent_wake_load_below:met';
  const since = 'instance_wake:agent_wake_load_below:met_since';
  // Prometheus repeats a sample for five minutes, which would keep a hold going while nothing is scraped.
  const freshSeconds = freshFor(config) / 1000;
  const fresh = (series: string): string => `(${series} and time() - timestamp(${series}) < ${freshSeconds})`;
  return [
    { record: met, expr: `${select('agent_wake_load_below')} > on (instance) group_left () ${fresh(load1)}` },
    // `for:` is fixed, and this hold differs by wake, so the rule keeps the time at which it began.
    {
      record: since,
      expr: lines(
        `(${fresh(select(since))} and on (instance, wake) ${select(met)})`,
        `or on (instance, wake) (${select(met)} * 0 + time())`,
      ),
    },
    alert(config, {
      name: WAKE_ALERTS.load,
      severity: 'none',
      expr: `time() - ${select(since)} >= ${select('agent_wake_hold_seconds')}`,
      summary: 'The load has stayed as low as a wake asked.',
      description: `${THE_WAKE} has seen a low load for {{ $value | humanizeDuration }}.`,
    }),
  ];
}

function disk(config: AlertsConfig, select: Select): Rule {
  return alert(config, {
    name: WAKE_ALERTS.disk,
    severity: 'none',
    expr: `(${select('agent_wake_disk_free_bytes')} < ${select('agent_wake_disk_below_bytes')}) / 1e9`,
    summary: 'A disk has filled as far as a wake asked.',
    description: `${THE_WAKE} has {{ $value | printf "%.1f" }} GB free at its path.`,
  });
}

function ciStuck(config: AlertsConfig, select: Select): Rule {
  const age = `time() - ${select('agent_wake_ci_oldest_queued_timestamp_seconds')}`;
  return alert(config, {
    name: WAKE_ALERTS.ci,
    severity: 'none',
    expr: lines(`${age} >= ${select('agent_wake_ci_queued_seconds')}`, `or ${select('agent_wake_ci_held_runs')} > 0`),
    hold: config.wake_ci_for,
    summary: 'The CI that a wake watches is stuck.',
    description: `${THE_WAKE} has a job with no runner, or a run held for approval.`,
  });
}

export const wakes: RuleGroup = [load, disk, ciStuck];
