// Alerts about the collector, whose failure would otherwise look like a healthy fleet.
import { span } from '../../base/duration.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { intermittentHosts, rememberIntermittent } from './intermittent.ts';
import { freshFor, lines, nested, type Select, upSeries } from './promql.ts';
import { alert, HOST, heldOverRestart, page, type Rule, type RuleGroup } from './rule.ts';

const CAUSES = {
  unreadable: 'cannot read some {{ $labels.agent }} files',
  not_understood: 'no longer understands what {{ $labels.agent }} writes',
  probe: 'has a failing {{ $labels.probe }} probe',
  state: 'cannot write its state folder',
  full: 'has more active sessions than it may list',
  starting: 'is still catching up',
};

function down(config: AlertsConfig): Rule {
  return alert(config, {
    name: 'AgentExporterDown',
    severity: 'critical',
    expr: lines(`${upSeries(config)} == 0`, `unless on (instance) ${intermittentHosts(config)}`),
    hold: config.down.for,
    summary: 'A collector is down, so its agents are not watched.',
    // The runbook's link leads to the collector that is down.
    description: [
      `Prometheus has not scraped ${HOST} for at least ${span(config.down.for)}, so no stall there will be reported.`,
      'On that host, run "curl http://127.0.0.1:9464/-/healthy", with your own port.',
      'If nothing answers, read the log and start "agent-state-metrics serve".',
      "If it answers, read the error on Prometheus' Targets page: check --listen, the firewall and the token.",
      'If the host is gone for good, remove it from the targets file.',
    ].join(' '),
  });
}

/** Pushed series have no `up`. Only pushes carry this gauge, and those of a clean shutdown set it to 0. */
function silent(config: AlertsConfig, select: Select): Rule {
  const { after, for: hold, forget_after } = config.silent;
  const pushing = select('agent_exporter_pushing');
  return alert(config, {
    name: 'AgentExporterSilent',
    severity: 'critical',
    expr: lines(
      `last_over_time(${pushing}[${span(forget_after)}]) == 1`,
      `unless on (instance) present_over_time(${pushing}[${span(after)}])`,
      `unless on (instance) ${upSeries(config)} == 1`,
      `unless on (instance) ${intermittentHosts(config)}`,
    ),
    hold,
    summary: 'A collector has stopped pushing, so its agents are not watched.',
    description: [
      `Nothing has been pushed by ${HOST} for at least ${span(after + hold)}, and it did not shut down cleanly, so no stall there will be reported.`,
      'On that host, check that "agent-state-metrics serve" is running, and look for "Cannot push metrics" in its log.',
    ].join(' '),
  });
}

function increaseOf({ blind }: AlertsConfig, select: Select, counter: string, ...matchers: string[]): string {
  return `increase(${select(`agent_exporter_${counter}_total`, ...matchers)}[${span(blind.window)}])`;
}

/** What makes a collector blind, by cause. The dashboards use these too, and work without the rules. */
export function faultsOf(config: AlertsConfig, select: Select): [cause: keyof typeof CAUSES, condition: string][] {
  const { skipped_ratio, skipped_lines, missed_records } = config.blind;
  const recent = (name: string, ...matchers: string[]): string => increaseOf(config, select, name, ...matchers);
  // Unknown records are left out, so that a flood of them neither raises the alert nor hides damage.
  const known = `(${recent('lines')} - ${recent('unknown_records')} or ${recent('lines')})`;
  const notUnderstood = nested(
    `(${recent('bad_lines')} >= ${skipped_lines})`,
    `/ ${known} >= ${skipped_ratio}`,
    `or max without (kind) ((${recent('missed_records')} >= ${missed_records})`,
    `/ ${recent('expected_records')} >= ${skipped_ratio})`,
  );
  return [
    ['unreadable', `${select('agent_exporter_unreadable_files')} > 0`],
    ['not_understood', notUnderstood],
    ['probe', `${select('agent_exporter_probe_success')} == 0`],
    ['state', `${select('agent_exporter_state_writable')} == 0`],
    ['full', `${recent('limit_hits', 'limit="active_sessions"')} > 0`],
  ];
}

function blind(config: AlertsConfig, select: Select): Rule[] {
  const hold = config.blind.for;
  const [bad, unknown] = [increaseOf(config, select, 'bad_lines'), increaseOf(config, select, 'unknown_records')];
  const because = (cause: keyof typeof CAUSES, condition: string): string =>
    `label_replace(${condition}, "cause", "${cause}", "", "")`;
  const faults = heldOverRestart(
    config,
    'instance_cause:agent_exporter_faults:present',
    { alert: 'AgentExporterBlind', on: 'instance, cause, agent, probe' },
    faultsOf(config, select)
      .map(([cause, condition]) => because(cause, condition))
      .join('\nor '),
  );
  const fault = Object.entries(CAUSES).map(([cause, text]) => `{{ if eq $labels.cause "${cause}" }}${text}{{ end }}`);
  return [
    {
      record: 'instance_agent:agent_exporter_skipped_lines:increase',
      expr: lines(`${bad} + ${unknown}`, `or ${bad}`, `or ${unknown}`),
    },
    faults,
    page(config, {
      name: 'AgentExporterBlind',
      severity: 'warning',
      expr: lines(select(faults.record), `or ${because('starting', `${select('agent_exporter_ready')} == 0`)}`),
      hold,
      summary: 'A collector cannot see all that it should.',
      description: `The collector on ${HOST} ${fault.join('')}. That has lasted at least ${span(hold)}, and stalls there may be missed or false.`,
    }),
  ];
}

function reloadFailed(config: AlertsConfig, select: Select): Rule {
  const hold = config.reload_failed.for;
  return page(config, {
    name: 'AgentExporterReloadFailed',
    severity: 'warning',
    // Looking back carries the alert over a missed scrape.
    expr: `last_over_time(${select('agent_exporter_config_last_reload_successful')}[${span(freshFor(config))}]) == 0`,
    hold,
    summary: 'A collector has refused its new config.',
    description: `The collector on ${HOST} could not reload its config at least ${span(hold)} ago, and still runs on the old one. Its log gives the cause. A restart may fail.`,
  });
}

export const collector: RuleGroup = [rememberIntermittent, down, silent, blind, reloadFailed];
