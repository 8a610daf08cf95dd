// One file of `alerts/` each.

import { span } from '../../base/duration.ts';
import type { AlertsConfig } from '../../config/alerts.ts';
import { budgetInterval, budgets } from './budgets.ts';
import { ci } from './ci.ts';
import { collector } from './collector.ts';
import { fleet } from './fleet.ts';
import { hosts } from './hosts.ts';
import { selectorFor } from './promql.ts';
import type { Rule } from './rule.ts';
import { sessions } from './sessions.ts';
import { wakes } from './wakes.ts';

const GROUPS = { sessions, fleet, budgets, hosts, ci, collector, wakes };

export const RULE_GROUPS = Object.entries(GROUPS).map(([name, parts]) => ({
  name,
  /** Absent for Prometheus' own. */
  interval: (config: AlertsConfig): string | undefined =>
    parts === budgets ? span(budgetInterval(config)) : undefined,
  rules: (config: AlertsConfig): Rule[] => parts.flatMap((part) => part(config, selectorFor(config))),
}));
