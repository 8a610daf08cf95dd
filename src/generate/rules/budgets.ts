// Spend against `alerts.budgets`. Each budget is a few recorded series, and the two alerts read those.
import type { AlertsConfig } from '../../config/alerts.ts';
import type { Budget } from '../../config/budgets.ts';
import { growthIn, isCalendar } from './period.ts';
import type { Select } from './promql.ts';
import { alert, anyHostOf, type Rule, type RuleGroup } from './rule.ts';

export const BUDGET_LIMIT = 'budget:model_cost_usd:limit';
export const BUDGET_SPENT = 'budget:model_cost_usd:period';
export const BUDGET_UNPRICED = 'budget:model_unpriced_calls:period';

/** In milliseconds. These rules read a whole period of samples, so they run less often than the others. */
export const budgetInterval = (config: AlertsConfig): number => Math.min(120_000, 8 * config.scrape_interval);

const matchersOf = ({ match }: Budget): string[] =>
  Object.entries(match).map(([label, value]) => `${label}=${JSON.stringify(value)}`);

/** Tells budgets apart, in words that an alert can quote. */
function nameOf({ selector }: AlertsConfig, budget: Budget): string {
  const { usd, period } = budget;
  const matchers = [...matchersOf(budget), ...(selector ? [selector.trim()] : [])];
  return `$${usd} ${isCalendar(period) ? 'a' : 'in'} ${period} for ${matchers.join(', ') || 'all agents'}`;
}

function records(config: AlertsConfig, select: Select): Rule[] {
  const named = new Map(config.budgets.map((budget) => [nameOf(config, budget), budget]));
  return [...named].flatMap(([name, budget]) => {
    // Unlike an alert's labels, a recording rule's are not templates, so any value is safe in them.
    const labels = { ...budget.match, budget: name, period: budget.period };
    const growth = (metric: string): string =>
      growthIn(select(metric, ...matchersOf(budget)), budget.period, config.budget_timezone);
    return [
      { record: BUDGET_LIMIT, expr: `vector(${budget.usd})`, labels },
      { record: BUDGET_SPENT, expr: growth('model_cost_usd_total'), labels },
      { record: BUDGET_UNPRICED, expr: growth('model_unpriced_calls_total'), labels },
    ];
  });
}

function alerts(config: AlertsConfig): Rule[] {
  const unpriced = `printf "${BUDGET_UNPRICED}{budget=%q} > 0" $labels.budget | query`;
  const shared = {
    severity: 'warning',
    host: anyHostOf('agent_exporter_ready'),
    description: `Agents have spent {{ $value | printf "%.2f" }} US dollars of the budget of {{ $labels.budget }}.{{ with ${unpriced} }} That leaves out calls that have no price: {{ . | first | value | printf "%.0f" }}.{{ end }}`,
  } as const;
  return [
    alert(config, {
      ...shared,
      name: 'AgentBudgetNearlySpent',
      expr: `${BUDGET_SPENT} < ${BUDGET_LIMIT} and ${BUDGET_SPENT} / ${BUDGET_LIMIT} >= ${config.budget_ratio}`,
      summary: 'A budget for coding agents is nearly spent.',
    }),
    alert(config, {
      ...shared,
      name: 'AgentBudgetSpent',
      expr: `${BUDGET_SPENT} >= ${BUDGET_LIMIT}`,
      summary: 'A budget for coding agents is spent.',
    }),
  ];
}

export const budgets: RuleGroup = [records, alerts];
