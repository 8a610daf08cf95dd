// The files under dashboards/. A new dashboard is one more entry in PAGES.
import { stringify } from 'yaml';
import type { AlertsConfig } from '../../config/alerts.ts';
import { fleet } from './fleet.ts';
import { hosts } from './hosts.ts';
import { dashboard } from './layout.ts';
import { scopeOf } from './queries.ts';
import { reliability } from './reliability.ts';
import { session } from './session.ts';
import { spend } from './spend.ts';
import { usage } from './usage.ts';

const PAGES = [fleet, session, usage, spend, reliability, hosts];

/** For grafana/dashboard-linter. */
const EXCLUSIONS = {
  'target-rate-interval-rule': {
    reason: 'Totals use increase() over $__range. Adding up $__rate_interval windows would overcount.',
  },
};

export function dashboardFiles(config: AlertsConfig): { path: string; content: string }[] {
  const scope = scopeOf(config);
  return [
    ...PAGES.map((pageFor) => {
      const page = pageFor(scope);
      return { path: `dashboards/${page.name}.json`, content: `${JSON.stringify(dashboard(scope, page), null, 2)}\n` };
    }),
    { path: 'dashboards/.lint', content: stringify({ exclusions: EXCLUSIONS }, { lineWidth: 0 }) },
  ];
}
