// What `generate --kubernetes` writes, on the real collector and Prometheus. scripts/check-kubernetes.mjs has the API server.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { runCli, spawnCollector } from './support/cli.ts';
import { append, jsonLines, scratchFolder } from './support/files.ts';
import { generated, promtool } from './support/stack.ts';

const INSTANCE = 'agent-state-metrics:9464';

async function generate(config = '', { env = {}, home = scratchFolder() } = {}) {
  append(join(home, 'my.yml'), config);
  const result = await runCli(['generate', '--kubernetes', '--out', 'out', '--config', 'my.yml'], { home, env });
  const text = (path: string) => readFileSync(join(home, 'out', path), 'utf8');
  return { ...result, home, text, base: (name: string) => parse(text(`base/${name}`), { version: '1.1' }) };
}

test("the pod's config runs, gives each token only its scope, and keeps its counters through a restart", async () => {
  const { base, text } = await generate('teams: { web: [ana] }\nmodels: { ours: { input: 2, output: 10 } }\n');
  const [container] = base('statefulset.yaml').spec.template.spec.containers;
  const mounts = Object.fromEntries(container.volumeMounts.map(({ name, mountPath }) => [name, mountPath]));
  // The volumes, under a scratch root.
  const root = scratchFolder();
  const rooted = (value: string) =>
    value.replace(new RegExp(`(?<=^| )(?:${Object.values(mounts).join('|')})`, 'g'), `${root}$&`);
  append(rooted(`${mounts.config}/collector.yml`), rooted(text('base/collector.yml')));
  for (const key of ['admin', 'scrape', 'report']) append(rooted(`${mounts.tokens}/${key}`), `${key}-secret`);
  const start = () => spawnCollector(container.args.slice(1).map(rooted));
  const as = (key: string) => ({ authorization: `Bearer ${key}-secret` });
  const body = jsonLines([
    { type: 'session_started', session: 'job', user: 'ana' },
    { type: 'model_call', session: 'job', id: 'a', model: 'ours', input: 1_000_000, output: 0 },
  ]);

  const first = await start();
  const statuses = async (headers?: Record<string, string>) => [
    (await fetch(`${first.url}/metrics`, { headers })).status,
    (await fetch(`${first.url}/api/v1/events`, { headers, method: 'POST', body })).status,
    (await fetch(`${first.url}/api/v1/sessions`, { headers })).status,
  ];
  for (const probe of [container.startupProbe, container.readinessProbe, container.livenessProbe]) {
    expect((await fetch(first.url + probe.httpGet.path)).status).toBe(200);
  }
  expect(await statuses()).toEqual([401, 401, 401]);
  expect(await statuses(as('report'))).toEqual([403, 200, 403]);
  first.child.kill('SIGTERM');
  await first.finished;

  expect(existsSync(rooted(`${mounts.state}/collector/checkpoint`))).toBe(true);
  const second = await start();
  const scraper = as(base('servicemonitor.yaml').spec.endpoints[0].authorization.credentials.key);
  expect((await fetch(`${second.url}/api/v1/sessions`, { headers: scraper })).status).toBe(403);
  expect((await fetch(`${second.url}/api/v1/sessions`, { headers: as('admin') })).status).toBe(200);
  // A new series shows its 0 first.
  await expect
    .poll(async () => (await second.metrics(scraper)).sum('model_cost_usd_total', { team: 'web' }), { timeout: 30_000 })
    .toBe(2);
});

test('one pod listens where the Service and the ServiceMonitor look for it', async () => {
  const { base } = await generate();
  const [{ spec: set }, service, { spec: monitor }] = ['statefulset', 'service', 'servicemonitor'].map((name) =>
    base(`${name}.yaml`),
  );
  const [port] = set.template.spec.containers[0].ports;

  expect(set.replicas).toBe(1);
  expect(base('collector.yml').listen).toBe(`0.0.0.0:${port.containerPort}`);
  expect(service.spec).toMatchObject({
    selector: set.template.metadata.labels,
    ports: [{ name: monitor.endpoints[0].port, targetPort: port.name }],
  });
  expect(service.metadata.labels).toEqual(monitor.selector.matchLabels);
});

test("the pod takes the file's and the variables' settings, but none of a host's", async () => {
  const config = 'status: { hang_timeout: 20m }\ntrusted_networks: [10.0.0.0/8]\nlisten: 127.0.0.1:1\n';
  const { base, stdout } = await generate(config, { env: { AGENT_STATE_METRICS_STATUS__BOOT_GRACE: '5m' } });

  expect(base('collector.yml')).toMatchObject({
    status: { hang_timeout: '20m', boot_grace: '5m' },
    listen: '0.0.0.0:9464',
  });
  expect(base('collector.yml').trusted_networks).toBeUndefined();
  expect(stdout).toMatch(/Left out .*: trusted_networks, listen\./);
});

test('the target has the job and labels that the rules select, and none that changes with the pod', async () => {
  const { base } = await generate(
    `alerts: { job: agents, scrape_interval: 5s, selector: 'env="no",cost="$1",team="web",zone=~"a=b"' }`,
  );

  expect(base('servicemonitor.yaml').spec.endpoints[0]).toMatchObject({
    interval: '5s',
    honorLabels: true,
    relabelings: [
      { targetLabel: 'job', replacement: 'agents' },
      { targetLabel: 'instance', replacement: INSTANCE },
      { targetLabel: 'env', replacement: 'no' },
      { targetLabel: 'cost', replacement: '$$1' },
      { action: 'labeldrop', regex: 'pod|container|endpoint|service' },
    ],
  });
});

test('the rules and dashboards are those of generate, within the limits of kubectl and Mimir', async () => {
  const alerts = { job: 'agents', stalled: { for: '7m' } };
  const { base, text } = await generate(stringify({ alerts }));
  const plain = Object.entries(generated(alerts));
  const under = (pattern: RegExp) => plain.filter(([path]) => pattern.test(path)).map(([, content]) => content);
  const unchanged = (groups) =>
    groups.flatMap(({ rules }) => rules).filter(({ alert }) => alert !== 'AgentExporterDown');
  const { groups } = base('prometheusrule.yaml').spec;
  const pages = base('kustomization.yaml')
    .configMapGenerator.filter(({ options }) => options?.labels.grafana_dashboard)
    .map(({ files }) => text(`base/${files[0]}`));

  expect(unchanged(groups)).toEqual(unchanged(under(/^alerts/).flatMap((content) => parse(content).groups)));
  expect(pages.map((page) => JSON.parse(page))).toEqual(under(/\.json$/).map((page) => JSON.parse(page)));
  for (const page of pages) expect(Buffer.byteLength(JSON.stringify(page))).toBeLessThan(250 * 1024);
  for (const { rules } of groups) expect(rules.length).toBeLessThanOrEqual(20);
});

test.each([
  ['is gone', '1x8 stale', 1],
  ['never started', '_x40', 1],
  ['does not answer', '0x40', 1],
  ['is replaced within a minute', '1x28 stale _x3 1x8', 0],
])('AgentExporterDown for a pod that %s', async (_, values, firing) => {
  const { base } = await generate();
  const expr = `count(ALERTS{alertname="AgentExporterDown", alertstate="firing", instance="${INSTANCE}"}) or vector(0)`;
  const cases = {
    rule_files: ['rules.yml'],
    evaluation_interval: '15s',
    tests: [
      {
        interval: '15s',
        input_series: [{ series: `up{job="agent-state-metrics", instance="${INSTANCE}"}`, values }],
        promql_expr_test: [{ expr, eval_time: '8m', exp_samples: [{ labels: '{}', value: firing }] }],
      },
    ],
  };
  const files = { 'rules.yml': stringify(base('prometheusrule.yaml').spec), 'cases.yml': stringify(cases) };

  expect(await promtool(['test', 'rules', 'cases.yml'], { files })).toMatchObject({
    code: 0,
    output: expect.stringContaining('SUCCESS'),
  });
});

test("a second run keeps the user's kustomization and renews the rest", async () => {
  const { home } = await generate();
  append(join(home, 'out/kustomization.yaml'), '# mine\n');

  const { text, base } = await generate('log_level: debug\n', { home });

  expect(text('kustomization.yaml')).toContain('# mine');
  expect(base('collector.yml').log_level).toBe('debug');
});

test('a wrong config is named, and nothing is written', async () => {
  const { code, stderr, home } = await generate('status: { hang_timeout: soon }\n');

  expect([code, existsSync(join(home, 'out'))]).toEqual([1, false]);
  expect(stderr).toContain('my.yml:1: status.hang_timeout');
});
