// Every file that `generate` writes. A new kind of file is one more entry here.
import { UserError } from '../base/errors.ts';
import type { AlertsConfig } from '../config/alerts.ts';
import { loadAsWritten, loadConfig } from '../config/load.ts';
import { alertmanagerConfig } from './alertmanager.ts';
import { dashboardFiles } from './dashboards/index.ts';
import { kubernetesFiles } from './kustomize.ts';
import { EDITABLE, type GeneratedFile, write, yaml } from './output.ts';
import { composeDataSources, composePrometheusConfig, prometheusConfig } from './prometheus.ts';
import { RULE_GROUPS } from './rules/index.ts';
import { PORTABLE_KEYS } from './statefulset.ts';

const FIXED = '# Written by "agent-state-metrics generate". Change "alerts:" in its config file, and not this file.\n';

export function generatedFiles(config: AlertsConfig): GeneratedFile[] {
  return [
    ...RULE_GROUPS.map(({ name, interval, rules }) => ({
      path: `alerts/${name}.yml`,
      content: FIXED + yaml({ groups: [{ name: `agent-${name}`, interval: interval(config), rules: rules(config) }] }),
    })),
    ...dashboardFiles(config),
    { path: 'deploy/prometheus.yml', content: FIXED + yaml(prometheusConfig(config)) },
    { path: 'deploy/compose/prometheus.yml', content: FIXED + yaml(composePrometheusConfig(config)) },
    { path: 'deploy/compose/grafana/datasources/prometheus.yml', content: FIXED + yaml(composeDataSources(config)) },
    { path: 'deploy/targets.yml', content: EDITABLE + yaml([{ targets: config.targets }]), isEditable: true },
    { path: 'deploy/alertmanager.yml', content: EDITABLE + alertmanagerConfig(config), isEditable: true },
  ];
}

export interface GenerateFlags {
  out: string;
  config?: string;
  force?: boolean;
  kubernetes?: boolean;
}

export function generateCommand({ out, config, force, kubernetes }: GenerateFlags): void {
  if (out === '') throw new UserError('--out: expected a folder.');
  const say = (line: string): void => void process.stdout.write(`${line}\n`);
  if (!kubernetes) {
    for (const file of generatedFiles(loadConfig(config, {}).alerts)) say(write(file, out, force));
    return;
  }
  const { config: loaded, written } = loadAsWritten(config);
  for (const file of kubernetesFiles(loaded.alerts, written)) say(write(file, out, force));
  const leftOut = Object.keys(written).filter((key) => key !== 'alerts' && !PORTABLE_KEYS.includes(key));
  if (leftOut.length > 0) say(`Left out of the pod's config, as settings of a host: ${leftOut.join(', ')}.`);
  say('Name your image in kustomization.yaml and create the Secret, as in docs/fleet.md. Then run "kubectl apply -k".');
}
