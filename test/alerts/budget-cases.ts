import { type Case, series } from './support.ts';

const cost = (values, labels = {}) => series('model_cost_usd_total', values, { team: 'payments', ...labels });
/** From 0 to `usd` at minute 3. */
const spends = (usd, labels = {}) => cost((minute) => (minute < 3 ? 0 : usd), labels);
const ready = series('agent_exporter_ready', 1);
const budget = (more = {}) => ({ budgets: [{ match: { team: 'payments' }, usd: 100, period: 'month', ...more }] });
const config = budget();
const labels = { team: 'payments', period: 'month', budget: '$100 a month for team="payments"', severity: 'warning' };
const AWKWARD = 'a"b\\c {{ $value }} `.*` é';
const awkwardBudget = `$100 in 30d for project=${JSON.stringify(AWKWARD)}`;

export const BUDGET_CASES: Record<string, Case[]> = {
  AgentBudgetNearlySpent: [
    {
      name: 'fires at 80% across hosts, and names the budget',
      config,
      series: [ready, spends(50), spends(30, { instance: 'laptop:9464' })],
      firing: { 2: [], 4: ['warning'] },
      says: {
        at: 4,
        labels,
        summary: 'A budget for coding agents is nearly spent.',
        description: `Agents have spent 80.00 US dollars of the budget of ${labels.budget}.`,
      },
    },
    {
      name: "a cent less is silent, whatever another team spent or a collector's history holds",
      config,
      series: [spends(79.99), spends(500, { team: 'web' }), cost(9000, { instance: 'laptop:9464' })],
      silentUntil: 6,
    },
    {
      name: 'the share comes from the config',
      config: { ...config, budget_ratio: 0.5 },
      series: [spends(50)],
      firing: { 4: ['warning'] },
    },
  ],
  AgentBudgetSpent: [
    {
      name: "takes the warning's place, and says that calls are unpriced",
      config,
      series: [ready, spends(100), { ...spends(7), name: 'model_unpriced_calls_total' }],
      firing: { 2: [], 4: ['warning'] },
      says: {
        at: 4,
        labels,
        summary: 'A budget for coding agents is spent.',
        description: `Agents have spent 100.00 US dollars of the budget of ${labels.budget}. That leaves out calls that have no price: 7.`,
      },
    },
    {
      name: 'a cent less is silent',
      config,
      series: [spends(99.99)],
      besides: ['AgentBudgetNearlySpent'],
      silentUntil: 6,
    },
    {
      name: 'a matched value stays text',
      config: budget({ match: { project: AWKWARD }, period: '30d' }),
      series: [ready, spends(101, { project: AWKWARD }), spends(5, { project: 'shop' })],
      firing: { 4: ['warning'] },
      says: {
        at: 4,
        labels: { project: AWKWARD, period: '30d', budget: awkwardBudget, severity: 'warning' },
        summary: 'A budget for coding agents is spent.',
        description: `Agents have spent 101.00 US dollars of the budget of ${awkwardBudget}.`,
      },
    },
    {
      name: 'ends once the spending is older than a rolling period',
      config: budget({ period: '10m' }),
      series: [spends(100)],
      firing: { 4: ['warning'], 10: ['warning'], 16: [] },
    },
  ],
};
