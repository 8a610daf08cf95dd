// The shapes of rule that the groups are built from.
import { span } from '../../base/duration.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { lines, nested, SESSION, type Select, selectorFor, upSeries } from './promql.ts';

export interface RecordingRule {
  record: string;
  expr: string;
}

export interface AlertRule {
  alert: string;
  expr: string;
  for?: string;
  labels: { severity: Severity };
  annotations: { summary: string; description: string; runbook_url: string };
}

export type Rule = RecordingRule | AlertRule;
type Severity = 'critical' | 'warning' | 'info' | 'none';

/** One file of `alerts/`. Its rules run in order, so each recording rule comes before the rules that read it. */
export type RuleGroup = ((config: AlertsConfig, select: Select) => Rule | Rule[])[];

interface Alert {
  name: string;
  severity: Severity;
  expr: string;
  /** In milliseconds. */
  hold?: number;
  summary: string;
  description: string;
  /** A template for the collector that serves the runbook, where the alert has no `instance`. */
  host?: string;
}

export const HOST = '{{ $labels.instance }}';
export const THE_SESSION = `The {{ $labels.agent }} session {{ $labels.session }}{{ with $labels.project }} in {{ . }}{{ end }} on ${HOST}`;

/** A template for one of the collectors that have `record` with the same `labels` as the alert. */
export function anyHostOf(record: string, ...labels: string[]): string {
  const matchers = labels.map((label) => `${label}=%q`).join(',');
  const values = labels.map((label) => `$labels.${label}`).join(' ');
  return `{{ with printf "${record}{${matchers}}" ${values} | query }}{{ . | sortByLabel "instance" | first | label "instance" }}{{ end }}`;
}

export function alert(config: AlertsConfig, spec: Alert): AlertRule {
  const { name, severity, expr, hold, summary, description, host = HOST } = spec;
  const base = config.runbook_url?.replace(/\/+$/, '') ?? `http://${host}/runbooks`;
  return {
    alert: name,
    expr,
    for: hold ? span(hold) : undefined,
    labels: { severity },
    annotations: { summary, description, runbook_url: `${base}/${name}` },
  };
}

/**
 * Records `expr`, and repeats its last result while a collector restarts. A failed scrape ends every series at once,
 * which would resolve alerts and reset their timers. Recovery still shows at once, unlike with `keep_firing_for`.
 */
export function heldOverRestart(config: AlertsConfig, record: string, expr: string): RecordingRule {
  const select = selectorFor(config);
  const ready = select('agent_exporter_ready');
  const hasJustDropped = (flag: string): string =>
    `(${flag} == 0 and max_over_time(${flag}[${span(config.restart_grace)}]) == 1)`;
  const isRestarting = nested(hasJustDropped(upSeries(config)), `or ${hasJustDropped(ready)}`);
  return {
    record,
    expr: lines(
      `${nested(expr)} unless on (instance) ${ready} == 0`,
      `or ${select(record)} and on (instance) ${isRestarting}`,
    ),
  };
}

/**
 * Repeats each session of `source`, whose values are moments, with the labels that it first had. An alert's labels are
 * its identity, so a session whose project changed would otherwise be a new alert.
 */
export function withStableLabels(select: Select, source: string): RecordingRule {
  const record = `${source}_pinned`;
  return {
    record,
    expr: lines(
      // A source that does not know the moment gives the present, and then the first such value stands.
      `${select(record)} * 0 + on (${SESSION}) group_left () max by (${SESSION}) (${select(source)} < time())`,
      `or ${select(record)} and on (${SESSION}) ${select(source)}`,
      `or on (${SESSION}) ${select(source)}`,
    ),
  };
}
