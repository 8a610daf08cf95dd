// Every file that `generate` writes. A new kind of file is one more entry here.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { reasonOf, UserError } from '../base/errors.ts';
import type { AlertsConfig } from '../config/alerts.ts';
import { loadConfig } from '../config/load.ts';
import { alertmanagerConfig } from './alertmanager.ts';
import { dashboardFiles } from './dashboards/index.ts';
import { composeDataSources, composePrometheusConfig, prometheusConfig } from './prometheus.ts';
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

export interface GenerateFlags {
  out: string;
  config?: string;
  force?: boolean;
}

/** Says what became of the file. */
function write({ path, content, isEditable }: GeneratedFile, { out, force }: GenerateFlags): string {
  const target = join(out, path);
  try {
    if (isEditable && !force && existsSync(target) && readFileSync(target, 'utf8') !== content) {
      return `Kept  ${target}, which differs and may hold your edits. Replace it with --force.`;
    }
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(target, content);
    return `Wrote ${target}`;
  } catch (error) {
    throw new UserError(`cannot write ${target}: ${reasonOf(error)}.`);
  }
}

export function generateCommand(flags: GenerateFlags): void {
  if (flags.out === '') throw new UserError('--out: expected a folder.');
  for (const file of generatedFiles(loadConfig(flags.config, {}).alerts)) {
    process.stdout.write(`${write(file, flags)}\n`);
  }
}
