// Pushes into a real VictoriaMetrics, and a real Prometheus where it has a receiver. They name and end series in different ways.
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { defaultConfig } from '../../src/config/schema.ts';
import { HEALTH } from '../../src/generate/dashboards/queries.ts';
import { RULE_GROUPS } from '../../src/generate/rules/index.ts';
import { interpolate, PANELS, panelNamed } from '../dashboards/grafana.ts';
import { startCollector } from '../support/collector.ts';
import { hostHas } from '../support/host.ts';
import { canReceiveOtlp, startPrometheus, startVictoriaMetrics } from '../support/stack.ts';
import { until } from '../support/until.ts';

const PROJECT = `a"b\\c.d/e`;
const STALL = [
  { type: 'session_started', project: PROJECT, mode: 'headless' },
  { type: 'turn_started' },
  { type: 'model_call', model: 'gpt-5', input: 1200, output: 80, cost_usd: 2, duration_seconds: 3 },
  { type: 'turn_ended', outcome: 'failed' },
].map((event) => ({ ...event, session: 'job', agent: 'mine' }));

const PROMETHEUS = { name: 'Prometheus', start: () => startPrometheus({ receivesOtlp: true }), path: '/api/v1/otlp' };
const STORES = [
  { name: 'VictoriaMetrics', start: startVictoriaMetrics, path: '/opentelemetry' },
  ...(hostHas('a Prometheus with an OTLP receiver', await canReceiveOtlp()) ? [PROMETHEUS] : []),
];

describe.each(STORES)('pushed into $name', ({ start, path }) => {
  let store: Awaited<ReturnType<typeof start>>;
  beforeAll(async () => {
    store = await start();
  });

  async function startPushing(instance: string, attributes = '') {
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: store.url + path,
      OTEL_METRIC_EXPORT_INTERVAL: '200',
      OTEL_RESOURCE_ATTRIBUTES: `service.instance.id=${instance}${attributes}`,
    };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    const host = { disks: [{ mount: '/work', freeBytes: 1e9, sizeBytes: 1e12 }] };
    const readHost = async () => ({ ...host });
    const collector = await startCollector({ env, config: { push: true }, readHost });
    await collector.post(STALL);
    const names = async (pattern: string) =>
      (await store.query(`{__name__=~"${pattern}", instance="${instance}"}`)).map(({ labels }) => labels.__name__);
    await until(async () => expect(await names('agent_session_stall_info')).toHaveLength(1));
    return { ...collector, host, names };
  }

  const figure = async (panel: string, choices) =>
    (await store.query(interpolate(panelNamed(panel).targets[0].expr, choices)))[0]?.value;

  test('series have the job and instance, and the dashboards find them', async () => {
    const { logs } = await startPushing('one');
    const choices = { job: 'agent-state-metrics', instance: 'one', project: PROJECT };
    await until(async () => expect(await figure('fleet: Collectors', choices)).toBe(HEALTH.up));
    expect(await figure('fleet: Stalled', choices)).toBe(1);
    await until(async () =>
      expect(await figure('usage: Model calls', { ...choices, __range: '5m' })).toBeGreaterThan(0),
    );
    for (const { expr } of PANELS.flatMap(({ panel }) => panel.targets)) {
      const spans = { __range: '5m', __interval: '1m', __rate_interval: '1m' };
      await store.query(interpolate(expr, { ...choices, session: 'job', ...spans }));
    }
    expect(logs.filter(({ msg }) => msg === 'Cannot push metrics')).toEqual([]);
  });

  test("a namespace leads the job, and an attribute does not replace a series' own label", async () => {
    await startPushing('two', ',service.namespace=shop,project=ambient');
    expect(await store.query('agent_session_info{instance="two"}')).toMatchObject([
      { labels: { job: 'shop/agent-state-metrics', project: PROJECT } },
    ]);
  });

  test('a session and a disk that have gone end at once, and every gauge does at shutdown', async () => {
    const { collector, host, names, stop } = await startPushing('three');
    expect(await names('agent_host_disk_.+')).toHaveLength(2);
    collector.ledger.state.sessions.clear();
    host.disks = [];
    await until(async () => expect(await names('agent_session_.+|agent_host_disk_.+')).toEqual([]));

    await stop();
    await until(async () => expect(await names('agent_sessions|agent_exporter_ready')).toEqual([]));
    expect(await store.query('agent_exporter_pushing{instance="three"}')).toMatchObject([{ value: 0 }]);
  });

  test('a pusher that goes silent is alerted on, and one that shut down is not', async () => {
    await (await startPushing('stopped')).stop();
    await startPushing('silent');
    const rules = RULE_GROUPS.flatMap((group) => group.rules(defaultConfig().alerts));
    const { expr } = rules.find((rule) => rule.alert === 'AgentExporterSilent');
    // Seen from four minutes on, the pushes so far are the last.
    const later = Date.now() / 1000 + 240;
    await until(async () => {
      const { result } = await store.api('query', { query: expr, time: `${later}` });
      expect(result.map(({ metric }) => metric)).toMatchObject([{ job: 'agent-state-metrics', instance: 'silent' }]);
    });
  });
});
