// Prometheus' config, on a host and in Compose, and Grafana's data source for it.
import { span } from '../base/duration.ts';
import type { AlertsConfig } from '../config/alerts.ts';

/** Paths are relative to the file itself, so `alerts/` and `deploy/` can be moved together. */
export function prometheusConfig(config: AlertsConfig, toDeploy = '', relabelings?: object[]): object {
  const { job, alertmanager, scrape_interval } = config;
  return {
    global: { scrape_interval: span(scrape_interval), evaluation_interval: span(scrape_interval) },
    rule_files: [`${toDeploy}../alerts/*.yml`],
    alerting: { alertmanagers: [{ static_configs: [{ targets: [alertmanager] }] }] },
    scrape_configs: [
      { job_name: job, file_sd_configs: [{ files: [`${toDeploy}targets.yml`] }], relabel_configs: relabelings },
    ],
  };
}

// Inside docker-compose.yml, services reach each other by name and not on loopback.
const PUBLISHED_COLLECTOR = '(?:127\\.0\\.0\\.1|localhost):9464';

/** The local target keeps its published address as `instance`, so that runbook links open in the host's browser. */
export function composePrometheusConfig(config: AlertsConfig): object {
  const relabelings = [
    { source_labels: ['instance', '__address__'], regex: `;(${PUBLISHED_COLLECTOR})`, target_label: 'instance' },
    {
      source_labels: ['__address__'],
      regex: PUBLISHED_COLLECTOR,
      target_label: '__address__',
      replacement: 'collector:9464',
    },
  ];
  return prometheusConfig({ ...config, alertmanager: 'alertmanager:9093' }, '../', relabelings);
}

export function composeDataSources({ scrape_interval }: AlertsConfig): object {
  return {
    apiVersion: 1,
    datasources: [
      {
        name: 'Prometheus',
        uid: 'prometheus',
        type: 'prometheus',
        access: 'proxy',
        url: 'http://prometheus:9090',
        isDefault: true,
        jsonData: { timeInterval: span(scrape_interval) },
      },
    ],
  };
}
