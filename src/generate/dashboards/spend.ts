// Who spent what, and will the budget hold?
import { BUDGET_LIMIT, BUDGET_SPENT, BUDGET_UNPRICED } from '../rules/budgets.ts';
import { growthIn } from '../rules/period.ts';
import { collectorsTile, type Page, PROJECT, TEAM, USER } from './layout.ts';
import { type AnyPanel, graph, stat } from './panels.ts';
import { chosenOrAbsent, count, FILTERS, named, orZero, type Scope, total } from './queries.ts';
import { AMOUNT, BAD, PLAIN, WARNING } from './styles.ts';
import { type Column, countColumn, gaugeColumn, type LabelColumn, table } from './table.ts';

const COST = 'model_cost_usd_total';
const UNPRICED = 'model_unpriced_calls_total';
const LEFT_OUT = 'Cost leaves out the unpriced calls.';

const dollars = (title: string, query: string): Column => ({ title, query, unit: 'currencyUSD' });

function totals(scope: Scope): AnyPanel[] {
  const { project, config } = scope;
  const cost = (title: string, description: string, query: string): AnyPanel =>
    stat({ title, description: `${description} ${LEFT_OUT}`, size: [5, 4], unit: 'currencyUSD', query }).decimals(2);
  const soFar = (title: string, period: string): AnyPanel =>
    cost(
      title,
      `The calendar ${period} in ${config.budget_timezone} in which the range ends, as budgets count it.`,
      growthIn(project(COST), period, config.budget_timezone),
    );
  return [
    soFar('Today', 'day'),
    soFar('This month', 'month'),
    cost('In this range', 'An estimate.', total(project(COST))),
    stat({
      title: 'Unpriced calls',
      description: 'Calls in the range with no known price. Add the model under "models" in the config.',
      size: [5, 4],
      unit: 'short',
      query: orZero(scope, count(project(UNPRICED))),
      steps: [PLAIN, [1, WARNING]],
    }),
    collectorsTile(scope),
  ];
}

function budgets({ config }: Scope): AnyPanel[] {
  // A budget has only the labels that it matches.
  const select = (record: string): string => `${record}{${FILTERS.map(chosenOrAbsent).join(', ')}}`;
  const [limit, spent] = [select(BUDGET_LIMIT), select(BUDGET_SPENT)];
  const needs = 'A filter chooses budgets, and does not narrow their spend. Needs "alerts.budgets" and the rules.';
  const empty = 'No budget is set, or the rules are not loaded';
  return [
    table({
      title: 'Budgets',
      description: `Each budget's present period. ${LEFT_OUT} ${needs}`,
      empty,
      size: [12, 8],
      rows: limit,
      key: 'budget',
      columns: [
        { title: 'Budget', label: 'budget' },
        gaugeColumn('Used', `${spent} / ${limit}`, [AMOUNT, [config.budget_ratio, WARNING], [1, BAD]]),
        dollars('Spent', spent),
        dollars('Left', `${limit} - ${spent}`),
        countColumn('Unpriced calls', select(BUDGET_UNPRICED)),
      ],
      sort: { by: 'Used', descending: true },
    }),
    graph({
      title: 'Spend against budget',
      description: `It climbs through each period, and begins when the budget was set. ${needs}`,
      empty,
      unit: 'currencyUSD',
      queries: [
        [`max by (budget) (${spent})`, 'Spent of {{budget}}'],
        [`max by (budget) (${limit})`, '{{budget}}'],
      ],
      hasLimit: true,
    }),
  ];
}

function byDay({ project }: Scope, label: string): AnyPanel {
  // Looking ahead puts each day's bar at that day's start, and includes today.
  const daily = `sum by (${label}) (increase(${project(COST)}[1d] offset -1d))`;
  return graph({
    title: `Cost a day by ${label}`,
    description: `Each bar is the 24 hours from its time, as an estimate. ${LEFT_OUT}`,
    empty: 'No priced calls reported',
    size: [8, 8],
    unit: 'currencyUSD',
    queries: [[named(daily, label), `{{${label}}}`]],
    isStacked: true,
    barStep: '1d',
  });
}

function breakdown({ project }: Scope, title: string, width: number, ...columns: LabelColumn[]): AnyPanel {
  const labels = columns.map(({ label }) => label);
  const key = labels.join(', ');
  const counted = (metric: string): string => named(count(project(metric), key), ...labels);
  const calls = `${counted('model_calls_total')} > 0`;
  return table({
    title,
    description: `Estimated totals over the range. ${LEFT_OUT}`,
    empty: 'No calls reported in this range',
    size: [width, 9],
    rows: calls,
    key,
    columns: [
      ...columns,
      dollars('Cost', named(total(project(COST), key), ...labels)),
      countColumn('Calls', calls),
      countColumn('Unpriced calls', counted(UNPRICED)),
    ],
    sort: { by: 'Cost', descending: true },
  });
}

export function spend(scope: Scope): Page {
  return {
    name: 'spend',
    title: 'Spend',
    description: 'Cost by day, user, team, project and model, and against budgets.',
    from: 'now-30d',
    // Each panel reads a month of samples.
    refresh: '15m',
    panels: [
      ...totals(scope),
      ...budgets(scope),
      'By day',
      ...['user', 'team', 'project'].map((label) => byDay(scope, label)),
      'Where it went',
      breakdown(scope, 'By user', 12, USER, TEAM),
      breakdown(scope, 'By team', 12, TEAM),
      breakdown(scope, 'By project and model', 24, PROJECT, { title: 'Model', label: 'model' }),
    ],
  };
}
