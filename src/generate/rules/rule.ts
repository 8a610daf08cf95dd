// The shapes of rule that the groups are built from.
import { span } from '../../base/duration.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { unlessAway } from './intermittent.ts';
import { freshFor, lines, nested, SESSION, type Select, selectorFor, upSeries } from './promql.ts';

export interface RecordingRule {
  record: string;
  expr: string;
  labels?: Record<string, string | undefined>;
}

export interface AlertRule {
  alert: string;
  expr: string;
  for?: string;
  labels: { severity: Severity };
  annotations: { summary: string; description: string; runbook_url: string } & Partial<SessionLinks>;
}

interface SessionLinks {
  session_url: string;
  dashboard_url: string;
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
  /** It has the labels of one session, and so links to it. */
  isOfSession?: boolean;
}

export const HOST = '{{ $labels.instance }}';
export const OF_USER = '{{ with $labels.user }} of {{ . }}{{ end }}';
export const THE_SESSION = `The {{ $labels.agent }} session {{ $labels.session }}${OF_USER}{{ with $labels.project }} in {{ . }}{{ end }} on ${HOST}`;

/** A template for one of the collectors that have `record` with the same `labels` as the alert. */
export function anyHostOf(record: string, ...labels: string[]): string {
  const matchers = labels.map((label) => `${label}=%q`).join(',');
  const values = labels.map((label) => `$labels.${label}`).join(' ');
  return `{{ with printf "${record}{${matchers}}" ${values} | query }}{{ . | sortByLabel "instance" | first | label "instance" }}{{ end }}`;
}

const trimmed = (url: string): string => url.replace(/\/+$/, '');

function collectorUrl({ collector_url }: AlertsConfig, host: string): string | undefined {
  return collector_url && trimmed(collector_url).replaceAll('{instance}', () => host);
}

/** A template for a label in any part of a URL. `urlquery` makes a space a plus, which a path would keep. */
const escaped = (label: string): string => `{{ $labels.${label} | urlquery | reReplaceAll "[+]" "%20" }}`;

function sessionLinks(config: AlertsConfig): SessionLinks {
  // A collector that pushes is named HOSTNAME-RANDOM by default, which is no address.
  const host = '{{ $labels.instance | reReplaceAll "-[0-9a-f]{8}$" ":9464" }}';
  const collector = collectorUrl(config, HOST) ?? `http://${host}`;
  const variables = ['job', 'instance', 'agent', 'session'].map((label) => `var-${label}=${escaped(label)}`);
  return {
    session_url: `${collector}/sessions/${escaped('session')}?agent=${escaped('agent')}`,
    dashboard_url: `${trimmed(config.grafana_url)}/d/agents-session?${variables.join('&')}`,
  };
}

export function alert(config: AlertsConfig, spec: Alert): AlertRule {
  const { name, severity, expr, hold, summary, description, host = HOST } = spec;
  const base = trimmed(config.runbook_url ?? `${collectorUrl(config, host) ?? `http://${host}`}/runbooks`);
  return {
    alert: name,
    expr,
    for: hold ? span(hold) : undefined,
    labels: { severity },
    annotations: {
      summary,
      description,
      runbook_url: `${base}/${name}`,
      ...(spec.isOfSession && sessionLinks(config)),
    },
  };
}

/** An alert about one host that notifies somebody, and so must not while that host is asleep. */
export function page(config: AlertsConfig, spec: Alert): AlertRule {
  return alert(config, { ...spec, expr: unlessAway(config, spec.expr.includes('\n') ? nested(spec.expr) : spec.expr) });
}

/** The alert that a recording rule feeds, and the labels that tie a series of the one to a series of the other. */
interface Feeds {
  alert: string;
  on: string;
}

/**
 * Records `expr`, and repeats its last result while a collector restarts. A failed scrape ends every series at once,
 * which would resolve alerts and reset their timers. Recovery still shows at once, unlike with `keep_firing_for`.
 * A pusher that shuts down may be gone for good, and no alert then mutes its host. So only what already fires is kept.
 */
export function heldOverRestart(config: AlertsConfig, record: string, feeds: Feeds, expr: string): RecordingRule {
  const select = selectorFor(config);
  const ready = select('agent_exporter_ready');
  const hasJustDropped = (flag: string, within = config.restart_grace): string =>
    `(${flag} == 0 and max_over_time(${flag}[${span(within)}]) == 1)`;
  const hasJustLeft = hasJustDropped(
    select('agent_exporter_pushing'),
    Math.min(freshFor(config), config.restart_grace),
  );
  const isRestarting = nested(hasJustDropped(upSeries(config)), `or ${hasJustDropped(ready)}`);
  return {
    record,
    expr: lines(
      `${nested(expr)} unless on (instance) ${ready} == 0`,
      `or ${select(record)} and on (instance) ${isRestarting}`,
      `or ${select(record)} and on (instance) ${hasJustLeft}`,
      `  and on (${feeds.on}) ALERTS{alertname="${feeds.alert}", alertstate="firing"}`,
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
