// The Prometheus Operator's objects: how the collector is scraped, and the rules.
import { span } from '../base/duration.ts';
import type { AlertsConfig } from '../config/alerts.ts';
import { RULE_GROUPS } from './rules/index.ts';
import { lines, selectorFor } from './rules/promql.ts';
import type { Rule } from './rules/rule.ts';
import { LABELS, NAME, PORT } from './statefulset.ts';

const API_VERSION = 'monitoring.coreos.com/v1';
/** By default it is the pod's address, and each restart would begin new series and reset every alert. */
const INSTANCE = `${NAME}:${PORT}`;
/** A selector on one of these chooses among series. Putting it on the target would give work a false name or owner. */
const NOT_TARGET_LABELS = ['job', 'instance', 'namespace', 'agent', 'project', 'mode', 'model', 'user', 'team'];

/** The labels that the target needs in order to meet `env="prod"` and the like. Without them, no rule would see it. */
function labelsFor(selector = ''): [name: string, value: string][] {
  return [...selector.matchAll(/(\w+)\s*(=~|!~|!=|=)\s*"((?:[^"\\]|\\.)*)"/g)].flatMap(
    ([, name = '', operator, value = '']): [string, string][] =>
      operator === '=' && value !== '' && !NOT_TARGET_LABELS.includes(name)
        ? [[name, value.replace(/\\(.)/g, '$1')]]
        : [],
  );
}

export function serviceMonitor({ job, selector, scrape_interval }: AlertsConfig): object {
  const labels: [string, string][] = [['job', job], ['instance', INSTANCE], ...labelsFor(selector)];
  const relabelings = [
    // In a replacement, `$` starts a reference to a group.
    ...labels.map(([name, value]) => ({
      action: 'replace',
      targetLabel: name,
      replacement: value.split('$').join('$$'),
    })),
    // `namespace` stays, since the Operator routes alerts by it.
    { action: 'labeldrop', regex: 'pod|container|endpoint|service' },
  ];
  return {
    apiVersion: API_VERSION,
    kind: 'ServiceMonitor',
    metadata: { name: NAME, labels: LABELS },
    spec: {
      selector: { matchLabels: LABELS },
      endpoints: [
        {
          port: 'http',
          interval: span(scrape_interval),
          // A cluster's own `team` or `project` must not displace a session's.
          honorLabels: true,
          authorization: { credentials: { name: NAME, key: 'scrape' } },
          relabelings,
        },
      ],
    },
  };
}

/** A pod that is evicted or cannot be scheduled is no target at all, so its `up` is absent and not 0. */
function withMissingPod(rule: Rule, config: AlertsConfig): Rule {
  if (!('alert' in rule) || rule.alert !== 'AgentExporterDown') return rule;
  const up = selectorFor(config)('up', `job="${config.job}"`, `instance="${INSTANCE}"`);
  const advice = `{{ if eq $labels.instance "${INSTANCE}" }} This one is a pod: run "kubectl describe pod ${NAME}-0" in its namespace.{{ end }}`;
  return {
    ...rule,
    expr: lines(rule.expr, `or absent(${up})`),
    annotations: { ...rule.annotations, description: rule.annotations.description + advice },
  };
}

export function prometheusRule(config: AlertsConfig): object {
  const groups = RULE_GROUPS.map(({ name, interval, rules }) => ({
    name: `agent-${name}`,
    interval: interval(config) ?? span(config.scrape_interval),
    rules: rules(config).map((rule) => withMissingPod(rule, config)),
  })).filter(({ rules }) => rules.length > 0);
  return {
    apiVersion: API_VERSION,
    kind: 'PrometheusRule',
    metadata: { name: NAME, labels: LABELS },
    spec: { groups },
  };
}
