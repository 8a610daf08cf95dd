// Every file that `generate` writes. A new kind of file is one more entry here.
import { stringify } from 'yaml';
import type { AlertsConfig } from '../config/alerts.ts';
import { alertmanagerConfig } from './alertmanager.ts';
import { composeDataSources, composePrometheusConfig } from './compose.ts';
import { dashboardFiles } from './dashboards/index.ts';
import { prometheusConfig } from './prometheus.ts';
import { RULE_GROUPS } from './rules/index.ts';

export interface GeneratedFile {
  /** Relative to the output folder. */
  path: string;
  content: string;
  /** Users edit it by hand, so it is replaced only on request. */
  isEditable?: boolean;
}

const FIXED = '# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.\n';
const EDITABLE = '# Yours to edit. "agent-state-metrics generate" replaces this file only with --force.\n';

// Prometheus before 3.3 refuses anchors in rule files.
const yaml = (value: unknown): string => stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });

export function generatedFiles(config: AlertsConfig): GeneratedFile[] {
  return [
    ...RULE_GROUPS.map(({ name, rules }) => ({
      path: `alerts/${name}.yml`,
      content: FIXED + yaml({ groups: [{ name: `agent-${name}`, rules: rules(config) }] }),
    })),
    ...dashboardFiles(config),
    { path: 'deploy/prometheus.yml', content: FIXED + yaml(prometheusConfig(config)) },
    { path: 'deploy/compose/prometheus.yml', content: FIXED + yaml(composePrometheusConfig(config)) },
    { path: 'deploy/compose/grafana/datasources/prometheus.yml', content: FIXED + yaml(composeDataSources(config)) },
    { path: 'deploy/targets.yml', content: EDITABLE + yaml([{ targets: config.targets }]), isEditable: true },
    { path: 'deploy/alertmanager.yml', content: EDITABLE + alertmanagerConfig(config), isEditable: true },
  ];
}
