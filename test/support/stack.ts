// A real Prometheus and Alertmanager for tests: containers when a Docker engine answers, else native programs.
// Native ones are Debian 12's, or current ones with STACK=current.
// A stack that cannot be had fails the test. Servers still running at the end of a test file are stopped.
import { afterAll } from 'vitest';
import { parse, stringify } from 'yaml';
import { loadConfig } from '../../src/config/load.ts';
import { generatedFiles } from '../../src/generate/files.ts';
import { docker, dockerAnswers } from './stack/docker.ts';
import { native } from './stack/native.ts';
import type { Files, Server, ServerName, ToolOptions } from './stack/runtime.ts';
import { until } from './until.ts';

type Labels = Record<string, string>;

export interface Alert {
  labels: Labels;
  annotations: Labels;
}

interface PrometheusOptions {
  /** URLs on this host, scraped as the job `agent-state-metrics`. */
  targets?: string[];
  /** Labels for the first of them. */
  targetLabels?: Labels;
  alertmanager?: { url: string };
  /** The `alerts:` section as in the YAML file. `scrape_interval` is also the scrape's timeout, and 1s unless given. */
  alerts?: Record<string, unknown>;
  /** Runs Compose's config, with the one target in place of its `collector` service. */
  asInCompose?: boolean;
  /** Takes pushes at `/api/v1/otlp`, if `canReceiveOtlp`. */
  receivesOtlp?: boolean;
}

const PROMETHEUS_CONFIG = 'deploy/prometheus.yml';
const COMPOSE_CONFIG = 'deploy/compose/prometheus.yml';
const TARGETS = 'deploy/targets.yml';
const OTLP_FLAG = '--web.enable-otlp-receiver';
const hasDocker = await dockerAnswers();
const current = hasDocker ? docker : native('current');
const runtime = hasDocker || process.env.STACK === 'current' ? current : native('oldest');
process.stderr.write(`The stack's programs run as ${hasDocker ? 'containers' : 'native binaries'}.\n`);

const running = new Set<Server>();
afterAll(() => Promise.all([...running].map((server) => server.stop())));

async function serve(name: ServerName, args: string[], files: Files, where = runtime) {
  const server = await where.serve(name, args, files);
  running.add(server);
  return {
    url: server.url,
    async stop() {
      if (running.delete(server)) await server.stop();
    },
  };
}

async function getJson(url: string, parameters: Record<string, string> = {}) {
  const response = await fetch(`${url}?${new URLSearchParams(parameters)}`);
  if (!response.ok) throw new Error(`${response.url} answered ${response.status}: ${await response.text()}`);
  return response.json();
}

/** The `host:port` by which the stack reaches a URL on this host, such as a webhook. Ask before starting it. */
export const addressInStack = (url: string) => runtime.hostAddress(Number(new URL(url).port));

export const promtool = (args: string[], options: ToolOptions = {}) => runtime.run('promtool', args, options);
export const amtool = (args: string[], options: ToolOptions = {}) => runtime.run('amtool', args, options);

/** Prometheus' own builds of version 3 can. Debian's leave the receiver out. */
export const canReceiveOtlp = async () =>
  (await runtime.run('prometheus', ['--help'], {})).output.includes(OTLP_FLAG.slice(2));

/** What `generate` writes for an `alerts:` section, by path. */
export function generated(alerts: Record<string, unknown> = {}): Files {
  const files = generatedFiles(loadConfig(undefined, { alerts }).alerts);
  return Object.fromEntries(files.map(({ path, content }) => [path, content]));
}

async function prometheusFiles({
  targets = [],
  targetLabels,
  alertmanager,
  alerts,
}: PrometheusOptions): Promise<Files> {
  const files = generated({
    scrape_interval: '1s',
    targets: await Promise.all(targets.map(addressInStack)),
    alertmanager: alertmanager && (await addressInStack(alertmanager.url)),
    ...alerts,
  });
  if (targetLabels) {
    const [first, ...rest] = parse(files[TARGETS])[0].targets;
    files[TARGETS] = stringify([{ targets: [first], labels: targetLabels }, { targets: rest }]);
  }
  if (alertmanager) return files;
  // The default address may be someone's real Alertmanager.
  return { ...files, [PROMETHEUS_CONFIG]: stringify({ ...parse(files[PROMETHEUS_CONFIG]), alerting: undefined }) };
}

async function composeFiles({ targets = [], alertmanager, alerts }: PrometheusOptions): Promise<Files> {
  const files = generated({ scrape_interval: '1s', ...alerts });
  const config = files[COMPOSE_CONFIG]
    .replace('collector:9464', await addressInStack(targets[0]))
    .replace('- alertmanager:9093', alertmanager ? `- ${await addressInStack(alertmanager.url)}` : '[]');
  return { ...files, [COMPOSE_CONFIG]: config };
}

function queriesAt(url: string, always: Record<string, string> = {}) {
  const api = async (route: string, parameters?: Record<string, string>) =>
    (await getJson(`${url}/api/v1/${route}`, { ...always, ...parameters })).data;

  async function query(expression: string): Promise<{ labels: Labels; value: number }[]> {
    const { resultType, result } = await api('query', { query: expression });
    const series = resultType === 'scalar' ? [{ metric: {}, value: result }] : result;
    return series.map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
  }

  /** Times and the step are in seconds. */
  async function queryRange(
    expression: string,
    { start, end = Date.now() / 1000, step = 1 }: { start: number; end?: number; step?: number },
  ): Promise<{ labels: Labels; points: { time: number; value: number }[] }[]> {
    const { result } = await api('query_range', {
      query: expression,
      start: `${start}`,
      end: `${end}`,
      step: `${step}`,
    });
    return result.map(({ metric, values }) => ({
      labels: metric,
      points: values.map(([time, value]) => ({ time, value: Number(value) })),
    }));
  }

  return { api, query, queryRange };
}

/**
 * Runs the generated config and rules, and resolves once every target has been tried. Prometheus takes 5 s to hand out
 * targets, so share one where you can.
 */
export async function startPrometheus(options: PrometheusOptions = {}) {
  const [config, filesFor] = options.asInCompose
    ? [COMPOSE_CONFIG, composeFiles]
    : [PROMETHEUS_CONFIG, prometheusFiles];
  const args = [`--config.file=${config}`, '--storage.tsdb.path=data', '--rules.alert.resend-delay=1s'];
  if (options.receivesOtlp) args.push(OTLP_FLAG);
  const server = await serve('prometheus', args, await filesFor(options));
  const { api, query, queryRange } = queriesAt(server.url);
  const alerts = async (): Promise<(Alert & { state: 'pending' | 'firing' })[]> => (await api('alerts')).alerts;

  await until(async () => {
    if ((await query('up')).length < (options.targets?.length ?? 0)) throw new Error('a target was never scraped');
  });
  return { ...server, api, query, queryRange, alerts };
}

/** A current release, since Debian 12's has no OTLP, with its default flags. It takes pushes at `/opentelemetry`. */
export async function startVictoriaMetrics() {
  const server = await serve('victoria-metrics', ['-storageDataPath=data'], {}, current);
  // By default the newest 30 s are hidden from queries, and new points wait in a buffer.
  const { api, query, queryRange } = queriesAt(server.url, { latency_offset: '1ms', nocache: '1' });
  const flushed =
    <Args extends unknown[], Result>(ask: (...args: Args) => Promise<Result>) =>
    (...args: Args) =>
      fetch(`${server.url}/internal/force_flush`).then(() => ask(...args));
  return { ...server, api, query: flushed(query), queryRange: flushed(queryRange) };
}

/** `config` is YAML text or its value, and `files` are those that it names by relative path. */
export async function startAlertmanager(config: string | object, files: Files = {}) {
  const args = ['--config.file=alertmanager.yml', '--storage.path=data', '--cluster.listen-address='];
  const text = typeof config === 'string' ? config : stringify(config);
  const server = await serve('alertmanager', args, { ...files, 'alertmanager.yml': text });
  const alerts = (): Promise<(Alert & { status: { state: string; inhibitedBy: string[] } })[]> =>
    getJson(`${server.url}/api/v2/alerts`);
  return { ...server, alerts };
}
