import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/config/load.ts';
import { BUDGET_SPENT } from '../../src/generate/rules/budgets.ts';
import { growthIn } from '../../src/generate/rules/period.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { aimedAt, startReceiver, withReceiver } from '../support/receiver.ts';
import { generated, promtool, startAlertmanager, startPrometheus } from '../support/stack.ts';
import { until } from '../support/until.ts';

const DAY = 24;

type Check = [period: string, hour: number, usd: number];

/** Each host's values are in promtool's notation, one every `interval`. Its clock starts on Thursday, 1 January 1970. */
async function expectGrowth(hosts: (hour: number) => string[], checks: Check[], options = {}) {
  const { interval = '1h', zone = 'UTC', within = 0 } = options;
  const tests = checks.map(([period, hour, usd]) => ({
    name: `${period} at hour ${hour}`,
    interval,
    input_series: hosts(hour).map((values, host) => ({ series: `cost{instance="${host}"}`, values })),
    promql_expr_test: [
      {
        expr: `clamp_min(abs(${growthIn('cost', period, zone)} - ${usd}), ${within})`,
        eval_time: `${Math.round(hour * 60)}m`,
        exp_samples: [{ labels: '{}', value: within }],
      },
    ],
  }));
  const files = { 'case.yml': stringify({ evaluation_interval: '1h', tests }) };
  const { code, output } = await promtool(['test', 'rules', 'case.yml'], { files });
  expect(code, output).toBe(0);
}

describe('a period', () => {
  const laterOn = (usd) => ['month', '30d'].map((period): Check => [period, 20 * DAY + 0.1, usd]);
  const dollarAnHour = (hour) => [`0+1x${Math.floor(hour)}`];

  test('begins at midnight, on Monday or on the first, and a duration ends now', () =>
    expectGrowth(dollarAnHour, [
      ['day', 3 * DAY - 0.1, 23],
      ['day', 3 * DAY + 0.1, 0],
      ['day', 3 * DAY + 5.1, 5],
      ['week', 11 * DAY - 0.1, 7 * DAY - 1],
      ['week', 11 * DAY + 2.1, 2],
      ['month', 31 * DAY - 0.1, 31 * DAY - 1],
      ['month', 31 * DAY + 0.1, 0],
      ['month', 59 * DAY - 0.1, 28 * DAY - 1],
      ['month', 59 * DAY + 3.1, 3],
      ['30d', 45 * DAY + 0.1, 30 * DAY - 1],
    ]));

  test('follows a zone that is not a whole number of hours from UTC', () =>
    expectGrowth(
      dollarAnHour,
      [
        ['day', DAY + 18.2, 24],
        ['day', DAY + 18.3, 0],
      ],
      { zone: 'Asia/Kathmandu' },
    ));

  test('follows summer time', async () => {
    const prometheus = await startPrometheus();
    const [, dayNumber] = /and on \(period\) count_values\("period", (.+)\)\n/.exec(
      growthIn('cost', 'day', 'America/New_York'),
    );
    const year = new Date().getUTCFullYear() + 1;
    for (const midnight of [Date.UTC(year, 0, 15, 5), Date.UTC(year, 6, 15, 4)]) {
      const [{ points }] = await prometheus.queryRange(dayNumber, { start: midnight / 1000 - 1, end: midnight / 1000 });
      expect(points[1].value - points[0].value).toBe(1);
    }
  });

  test.each([
    ['a restart of the collector', ['10 12 stale _ 15 20'], 10],
    ['two days with no Prometheus', ['10 12 _x576 30 31'], 21],
    ['a series that is born, and ends minutes later', ['_x40 0 7 stale'], 7],
    ['history that a new collector brings', ['_x40 5000 5002'], 2],
    ['backfilled hours, and then scrapes', ['0 _x11 4 _x11 9 _x30 10 11'], 11],
    ['several hosts', ['0 1 2', '50 50 53', '_x9 0 4'], 9],
  ])('has the exact total after %s', (_, values, usd) => expectGrowth(() => values, laterOn(usd), { interval: '5m' }));

  test.each([
    ['once', '100x30 110x30 120x30 0x30 3x30 5x200', 25],
    ['many times an hour', '0 0 4 4 0 0 4 4 0 0 4 4 0 0 8x200', 20],
  ])('is within 2% of the total of a counter that starts again %s', (_, values, usd) =>
    expectGrowth(() => [values], laterOn(usd), { interval: '1m', within: usd / 50 }),
  );
});

test.each([
  [{ budgets: [{ match: { taem: 'web' }, usd: 5 }] }, /budgets.*taem.*Did you mean "team"/],
  [{ budgets: [{ match: { team: 'web' } }] }, /budgets.*usd.*amount of US dollars/],
  [{ budgets: [{ usd: 0 }] }, /usd.*above zero/],
  [{ budgets: [{ usd: 5, period: 'monthly' }] }, /period.*day, week, month/],
  [{ budgets: [{ usd: 5, match: { project: 2048 } }] }, /project.*quotes/],
  [{ budget_timezone: 'Mars/Olympus' }, /timezone.*Europe\/Berlin/],
])('%j is refused', (alerts, message) => {
  const file = join(scratchFolder(), 'config.yml');
  append(file, stringify({ alerts }));
  expect(() => loadConfig(file, {})).toThrow(message);
});

test('a spent budget reaches the receiver, and its near miss does not', { timeout: 90_000 }, async () => {
  const budgets = ['shop', 'site'].map((project) => ({ match: { project }, usd: 10, period: '30d' }));
  const alerts = { budgets, scrape_interval: '1s', group_wait: '0s' };
  const [collector, receiver] = await Promise.all([startCollector({ isShared: true }), startReceiver()]);
  const routing = withReceiver(generated(alerts)['deploy/alertmanager.yml'], 'webhook');
  const alertmanager = await startAlertmanager(aimedAt(receiver.url, routing), { 'webhook-token': 'token' });
  const prometheus = await startPrometheus({ targets: [collector.url], alertmanager, alerts });
  await until(async () => expect(await prometheus.query('agent_exporter_ready == 1')).toHaveLength(1));
  await collector.post(
    Object.entries({ shop: 10.5, site: 7.99 }).flatMap(([project, cost_usd]) => [
      { type: 'session_started', session: project, project },
      { type: 'model_call', session: project, input: 100, output: 10, cost_usd },
    ]),
  );

  const isOfBudget = ({ labels }) => labels.alertname.startsWith('AgentBudget');
  const sent = () => receiver.requests.flatMap(({ body }) => body.alerts).filter(isOfBudget);
  await until(async () => expect(await prometheus.query(`${BUDGET_SPENT} == 7.99`)).toHaveLength(1));
  await until(async () => expect(sent()).not.toEqual([]));
  const spent = { labels: { alertname: 'AgentBudgetSpent', project: 'shop' } };
  expect(sent()).toMatchObject([spent]);
  expect((await prometheus.alerts()).filter(isOfBudget)).toMatchObject([spent]);
  expect(sent()[0].annotations.description).toContain('10.50 US dollars of the budget of $10 in 30d');
  expect(sent()[0].annotations.runbook_url).toMatch(/^http:\/\/.+:\d+\/runbooks\/AgentBudgetSpent$/);
});
