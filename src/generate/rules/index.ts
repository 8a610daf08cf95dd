// One file of `alerts/` each.
import { ciRules } from './ci.ts';
import { collectorRules } from './collector.ts';
import { fleetRules } from './fleet.ts';
import { hostRules } from './hosts.ts';
import type { RuleGroup } from './rule.ts';
import { sessionRules } from './sessions.ts';
import { wakeRules } from './wakes.ts';

export const RULE_GROUPS: readonly RuleGroup[] = [
  sessionRules,
  fleetRules,
  hostRules,
  ciRules,
  collectorRules,
  wakeRules,
];
