// Owners on a real Prometheus and Alertmanager.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { parseMetrics } from '../support/metrics.ts';
import { startReceiver, withReceiver } from '../support/receiver.ts';
import { generated, startAlertmanager, startPrometheus } from '../support/stack.ts';
import { until } from '../support/until.ts';

/** The documented edit: the example's route and receiver, copied for each user and team. */
function withOwners(config: string, owners: Record<'USER' | 'TEAM', string[]>) {
  const example = /^ +# - (?:matchers|name): .*(USER|TEAM).*\n(?: +# {3}.*\n)+/gm;
  return config.replace(example, (block, kind) =>
    owners[kind].map((name) => block.replace(/^( +)# /gm, '$1').replaceAll(kind, name)).join(''),
  );
}

test("a stall pages its owner, else their team, else on-call, and a scrape target's user still counts", async () => {
  const alerts = { stalled: { for: '1s' }, group_wait: '0s', group_interval: '1s' };
  const clock = testClock(Date.now() - 700_000);
  const teams = { web: ['alice', 'bob', 'carol'] };
  const [laptop, shared] = await Promise.all([startCollector({ clock }), startCollector({ clock, config: { teams } })]);
  const begin = (session, user?) => [
    { type: 'session_started', session, user, project: 'shop', mode: 'headless' },
    { type: 'turn_started', session },
  ];
  await laptop.post(begin('laptop'));
  await shared.post([
    ...['alice', 'bob', 'carol', 'dave'].flatMap((user) => begin(`of-${user}`, user)),
    ...begin('unowned'),
  ]);
  clock.advance(700_000);

  const { url, requests } = await startReceiver();
  const shipped = withReceiver(generated(alerts)['deploy/alertmanager.yml'], 'webhook');
  const routes = withOwners(shipped, { USER: ['alice', 'bob', 'erin'], TEAM: ['web'] })
    .replaceAll('http://127.0.0.1:5001', url)
    .replaceAll('/etc/alertmanager/secrets/', '');
  const alertmanager = await startAlertmanager(routes, { 'webhook-token': 'token' });
  onTestFinished(alertmanager.stop);
  const prometheus = await startPrometheus({
    targets: [laptop.url, shared.url],
    targetLabels: { user: 'erin' },
    alertmanager,
    alerts,
  });
  onTestFinished(prometheus.stop);

  const pages = () =>
    requests.flatMap(({ path, body }) =>
      body.alerts.filter(({ labels }) => labels.alertname === 'AgentStalled').map((alert) => ({ path, ...alert })),
    );
  await until(() =>
    expect(new Set(pages().map(({ path, labels }) => `${labels.session} ${path}`))).toEqual(
      new Set([
        'of-alice /users/alice',
        'of-bob /users/bob',
        'of-carol /teams/web',
        'of-dave /alerts',
        'unowned /alerts',
        'laptop /users/erin',
      ]),
    ),
  );
  expect(pages().find(({ path }) => path === '/users/bob').annotations.description).toContain(
    'session of-bob of bob in shop',
  );
});

// The last release that had no owners wrote this checkpoint, from filed.jsonl and a post, and then served metrics.prom.
const FIXTURE = new URL('../fixtures/checkpoint-v1/before-owners/', import.meta.url);
const SAVED_AT = 1_798_788_880_000;

test('an upgrade, a new user and a change of team count each dollar once, and keep one alert', async () => {
  const [stateDir, homes] = [scratchFolder(), scratchFolder()];
  copyFileSync(new URL('checkpoint', FIXTURE), join(stateDir, 'checkpoint'));
  append(join(homes, 'dev/.claude/projects/-shop/filed.jsonl'), readFileSync(new URL('filed.jsonl', FIXTURE)));
  const base = { homes: [`${homes}/*`], watch_processes: false };
  const file = append(join(scratchFolder(), 'config.yml'), stringify(base));
  const clock = testClock(SAVED_AT);
  const collector = await startCollector({ stateDir, file, clock });
  const reload = async (config) => {
    writeFileSync(file, stringify({ ...base, ...config }));
    expect((await fetch(`${collector.url}/-/reload`, { method: 'POST' })).status).toBe(200);
  };

  const released = parseMetrics(readFileSync(new URL('metrics.prom', FIXTURE), 'utf8')).samples;
  const upgraded = (await collector.metrics()).samples.filter(({ name }) => name.startsWith('model_'));
  expect(new Set(upgraded)).toEqual(new Set(released));
  expect((await collector.session('filed')).user).toBe('dev');

  await collector.post([{ type: 'turn_started', session: 'stuck' }]);
  clock.advance(700_000);
  const prometheus = await startPrometheus({ targets: [collector.url], alerts: { stalled: { for: '1s' } } });
  onTestFinished(prometheus.stop);
  const start = Date.now() / 1000;
  const stalls = async () =>
    (await prometheus.alerts()).filter(
      ({ labels }) => labels.alertname === 'AgentStalled' && labels.session === 'stuck',
    );
  await until(async () => expect(await stalls()).toMatchObject([{ state: 'firing' }]));
  const [{ labels, activeAt }] = await stalls();

  let total = 7;
  const spend = async (usd) => {
    await collector.post([{ type: 'model_call', session: 'posted', model: 'own', input: 1, cost_usd: usd }]);
    total += usd;
    await until(async () =>
      expect(await prometheus.query('sum(model_cost_usd_total)')).toMatchObject([{ value: total }]),
    );
  };
  await spend(1);
  await reload({ user: 'ops', teams: { web: ['ops'] } });
  await spend(2);
  await reload({ user: 'ops', teams: { data: ['ops'] } });
  await spend(4);

  const [{ points }] = await prometheus.queryRange('sum(model_cost_usd_total)', { start });
  const sums = points.map(({ value }) => value);
  expect(sums).toEqual(sums.toSorted((a, b) => a - b));
  expect([7, 8, 10, 14]).toEqual(expect.arrayContaining(sums));
  // increase() extrapolates past the last sample, less so with each further one.
  await until(async () => {
    const seen = await prometheus.query('round(sum by (user, team) (increase(model_cost_usd_total[5m])))');
    expect(Object.fromEntries(seen.map(({ labels, value }) => [labels.team ?? 'nobody', value]))).toEqual({
      nobody: 1,
      web: 2,
      data: 4,
    });
  });
  expect(await prometheus.query('agent_session_status{session="stuck", user="ops", team="data"} == 1')).toHaveLength(1);
  expect(await stalls()).toMatchObject([{ labels, activeAt, state: 'firing' }]);
  expect(await prometheus.query('count_over_time(ALERTS{session="stuck", user!=""}[5m])')).toEqual([]);
});
