// What differs inside docker-compose.yml, where services reach each other by name and not on loopback.

import { span } from '../base/duration.ts';
import type { AlertsConfig } from '../config/alerts.ts';
import { prometheusConfig } from './prometheus.ts';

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
  return prometheusConfig({ ...config, alertmanager: 'alertmanager:9093' }, { toDeploy: '../', relabelings });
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
