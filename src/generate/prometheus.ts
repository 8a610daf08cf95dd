import { span } from '../base/duration.ts';
import type { AlertsConfig } from '../config/alerts.ts';

interface Placement {
  /** The way from the file to `deploy/`. */
  toDeploy?: string;
  relabelings?: object[];
}

/** Paths are relative to the file itself, so `alerts/` and `deploy/` can be moved together. */
export function prometheusConfig(
  { job, alertmanager, scrape_interval }: AlertsConfig,
  { toDeploy = '', relabelings }: Placement = {},
): object {
  return {
    global: { scrape_interval: span(scrape_interval), evaluation_interval: span(scrape_interval) },
    rule_files: [`${toDeploy}../alerts/*.yml`],
    alerting: { alertmanagers: [{ static_configs: [{ targets: [alertmanager] }] }] },
    scrape_configs: [
      { job_name: job, file_sd_configs: [{ files: [`${toDeploy}targets.yml`] }], relabel_configs: relabelings },
    ],
  };
}
