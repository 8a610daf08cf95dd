import { expect, onTestFinished, test, vi } from 'vitest';
import { GAUGES, TOTALS } from '../../src/metrics/catalogue.ts';
import { startPusher } from '../../src/server/push/pusher.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { until } from '../support/until.ts';
import { startOtlpReceiver } from './receiver.ts';

const FAILURES = 'agent_exporter_push_failures_total';
const PROTOCOLS = ['http/protobuf', 'http/json'];
const RARELY = { OTEL_METRIC_EXPORT_INTERVAL: '600000' };
const event = (type, more = {}) => ({ type, session: 'job', agent: 'mine', ...more });
const WORK = [
  event('session_started', { project: 'a "shop"', mode: 'headless' }),
  event('turn_started'),
  event('model_call', { id: '1', model: 'gpt-5', input: 1200, output: 80, cost_usd: 2, duration_seconds: 3 }),
];

function startPushing({ url }, variables = {}, options = {}) {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_METRIC_EXPORT_INTERVAL: '100', ...variables };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return startCollector({ env, config: { push: true }, ...options });
}

test.each(PROTOCOLS)('%s carries the names, labels and values of a scrape', async (protocol) => {
  const receiver = await startOtlpReceiver();
  const collector = await startPushing(receiver, { OTEL_EXPORTER_OTLP_PROTOCOL: protocol }, { clock: testClock() });
  await collector.post([...WORK, event('turn_ended', { outcome: 'failed' })]);
  const comparable = ({ samples }) =>
    samples
      .filter(({ name }) => !/^(process_|nodejs_|agent_exporter_pushing$)/.test(name))
      .map(({ name, labels, value }) => JSON.stringify([name, Object.entries(labels).sort(), value]))
      .sort();

  await until(async () => expect(comparable(receiver.pushes.at(-1))).toEqual(comparable(await collector.metrics())));

  const push = receiver.pushes.at(-1);
  expect(push.value('model_call_duration_seconds_sum')).toBe(3);
  expect(push.value('agent_exporter_pushing')).toBe(1);
  expect((await collector.metrics()).find('agent_exporter_pushing')).toEqual([]);
  expect(push).toMatchObject({ path: '/v1/metrics', job: 'agent-state-metrics' });
  expect(push.headers['content-type']).toContain(protocol.slice(5));
});

test('no metric has a name or label that translation would change', () => {
  const totals = Object.entries(TOTALS).map(([name, total]) => ({ name, ...total }));
  for (const { name, labels } of [...GAUGES, ...totals]) {
    for (const word of [name, ...labels]) expect(word).toMatch(/^(?!job$|instance$)[a-z][a-z\d]*(_[a-z\d]+)*$/);
  }
  for (const { name, buckets } of totals) if (!buckets) expect(name).toMatch(/^(?!.*total_).*_total$/);
});

test('the standard variables set the path, headers, compression and resource', async () => {
  const receiver = await startOtlpReceiver();
  await startPushing(receiver, {
    OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${receiver.url}/elsewhere`,
    OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Bearer%20secret',
    OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
    OTEL_SERVICE_NAME: 'fleet',
    OTEL_RESOURCE_ATTRIBUTES: 'service.instance.id=runner-7,team=shop',
  });
  await until(() => expect(receiver.pushes).not.toEqual([]));
  expect(receiver.pushes[0]).toMatchObject({
    path: '/elsewhere',
    headers: { authorization: 'Bearer secret', 'content-encoding': 'gzip' },
    job: 'fleet',
    instance: 'runner-7',
    target: { team: 'shop' },
  });
});

// https://github.com/anthropics/claude-code/issues/3353
test('a short job leaves a zero, its total and a goodbye, and a restart continues the same series', async () => {
  const receiver = await startOtlpReceiver();
  const first = await startPushing(receiver, RARELY);
  await until(() => expect(receiver.pushes).toHaveLength(1));
  await first.post(WORK);
  await first.stop();
  expect(receiver.pushes.map((push) => push.value('model_cost_usd_total'))).toEqual([undefined, 0, 2]);
  expect(receiver.pushes.map((push) => push.value('agent_exporter_pushing'))).toEqual([1, 0, 0]);

  await startPushing(receiver, RARELY, { home: first.home });
  await until(() => expect(receiver.pushes).toHaveLength(4));
  await startPushing(receiver, RARELY);
  await until(() => expect(receiver.pushes).toHaveLength(5));
  const [before, after, another] = receiver.pushes.slice(2);
  expect(after.find('model_cost_usd_total')).toEqual(before.find('model_cost_usd_total'));
  expect(Number(after.find('model_cost_usd_total').start)).toBeGreaterThan(0);
  expect(after.instance).toBe(before.instance);
  expect(another.instance).not.toBe(before.instance);
});

test.each(PROTOCOLS)('over %s, series that go are withdrawn until that arrives, and then no more', async (protocol) => {
  const receiver = await startOtlpReceiver();
  const { post, collector } = await startPushing(receiver, { OTEL_EXPORTER_OTLP_PROTOCOL: protocol });
  await post([...WORK, event('turn_ended', { outcome: 'failed' })]);
  await until(() => expect(receiver.pushes.at(-1).value('agent_session_stall_info')).toBe(1));
  const namesOf = (samples) => samples.map(({ name }) => name).filter((name) => name.startsWith('agent_session_'));
  const sent = namesOf(receiver.pushes.at(-1).samples);

  receiver.status = 400;
  collector.ledger.state.sessions.clear();
  await until(() => expect(receiver.pushes.filter(({ status }) => status === 400).length).toBeGreaterThan(2));
  const { samples, withdrawn } = receiver.pushes.at(-1);
  expect([namesOf(samples), namesOf(withdrawn).sort()]).toEqual([[], sent.sort()]);
  // For a receiver that ignores the marker.
  const values = Object.fromEntries(withdrawn.map(({ name, value }) => [name, value]));
  expect(values).toMatchObject({ agent_session_stall_info: 0, agent_session_cost_usd: 2 });

  receiver.status = 200;
  await until(() => expect(receiver.pushes.at(-1).withdrawn).toEqual([]));
});

test('a stall that ended while the collector was down is withdrawn by the next one', async () => {
  const receiver = await startOtlpReceiver();
  const clock = testClock();
  const first = await startPushing(receiver, RARELY, { clock });
  await first.post([...WORK, event('turn_ended', { outcome: 'failed' })]);
  await first.stop();
  receiver.pushes.length = 0;

  const second = await startPushing(receiver, RARELY, { clock, home: first.home });
  await second.post([event('turn_started')]);
  await second.stop();
  const withdrawn = receiver.pushes.slice(0, -1).flatMap((push) => push.withdrawn);
  expect(withdrawn.map(({ name }) => name)).toContain('agent_session_stall_info');
});

test('a pusher that stops for a reload says no goodbye and withdraws nothing, and the next goes on from it', async () => {
  const receiver = await startOtlpReceiver();
  const { collector, post } = await startCollector();
  await post(WORK);
  const target = { url: new URL(receiver.url), protocol: 'http/protobuf', intervalMs: 600_000 } as const;
  const first = await startPusher(collector, target);
  await first.stop({ isShutdown: false });
  expect(receiver.pushes.map((push) => [push.value('agent_exporter_pushing'), push.withdrawn])).toEqual([
    [1, []],
    [1, []],
  ]);

  collector.ledger.state.sessions.clear();
  await (await startPusher(collector, target, first)).stop({ isShutdown: false });
  expect(receiver.pushes[2].withdrawn.map(({ name }) => name)).toContain('agent_session_info');
});

test('a counter that is born while pushes fail still arrives as 0 first', async () => {
  const receiver = await startOtlpReceiver(400);
  const { post } = await startPushing(receiver);
  const costs = (status) =>
    receiver.pushes.flatMap((push) => (push.status === status ? (push.value('model_cost_usd_total') ?? []) : []));
  await until(() => expect(receiver.pushes).not.toEqual([]));
  await post(WORK);
  await until(() => expect(costs(400).length).toBeGreaterThan(2));
  receiver.status = 200;
  await until(() => expect([...new Set(costs(200))]).toEqual([0, 2]));
});

test.each([
  ['http/protobuf', Buffer.of(0x0a, 2, 0x08, 3)],
  ['http/json', '{"partialSuccess":{"rejectedDataPoints":"3"}}'],
])('over %s, an answer that rejects some points is a failure', async (protocol, answer) => {
  const receiver = Object.assign(await startOtlpReceiver(), { answer });
  const collector = await startPushing(receiver, { OTEL_EXPORTER_OTLP_PROTOCOL: protocol });
  await until(async () => expect((await collector.metrics()).value(FAILURES)).toBeGreaterThan(0));
  expect(collector.logs.find(({ msg }) => msg === 'Cannot push metrics').cause).toContain('rejected 3');
});

test.each(['dead', 'hung', 'refusing'])('a %s endpoint is counted, logged once and disturbs nothing', async (kind) => {
  const receiver = await startOtlpReceiver(kind === 'hung' ? 0 : 401);
  if (kind === 'dead') receiver.close();
  const collector = await startPushing(receiver, { OTEL_EXPORTER_OTLP_TIMEOUT: '200' });
  await collector.post(WORK);
  await until(async () => expect((await collector.metrics()).value(FAILURES)).toBeGreaterThan(1));
  expect((await collector.metrics()).sum('model_cost_usd_total')).toBe(2);
  expect(collector.logs.filter(({ msg }) => msg === 'Cannot push metrics')).toHaveLength(1);
});

test('shutdown does not wait for an answer that never comes', async () => {
  const receiver = await startOtlpReceiver(0);
  const collector = await startPushing(receiver, { ...RARELY, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' });
  await until(() => expect(receiver.pushes).toHaveLength(1));
  await expect(collector.stop()).resolves.toBeUndefined();
});

test('an endpoint that was exported for another program receives nothing, and the log says how to push', async () => {
  const receiver = await startOtlpReceiver();
  const collector = await startPushing(receiver, { OTEL_LOGS_EXPORTER: 'otlp' }, { config: {} });
  await collector.post(WORK);
  await collector.stop();
  expect(receiver.pushes).toEqual([]);
  expect(collector.logs.filter(({ msg }) => msg.includes('--push'))).toMatchObject([{ level: 30 }]);
});

test('a collector that is told to push, and not where, does not start', async () => {
  await expect(startCollector({ config: { push: true } })).rejects.toThrow(/OTEL_EXPORTER_OTLP_ENDPOINT must be set/);
});

test('a reload that turns pushing off says goodbye, so that nobody is paged for the silence', async () => {
  const receiver = await startOtlpReceiver();
  const config = { push: true };
  const { reload } = await startPushing(receiver, RARELY, { config });
  await reload();
  expect(receiver.pushes.at(-1).value('agent_exporter_pushing')).toBe(1);
  config.push = false;
  await reload();
  expect(receiver.pushes.at(-1).value('agent_exporter_pushing')).toBe(0);
});
