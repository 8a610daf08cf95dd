// Prometheus, VictoriaMetrics and vmalert on loopback, set up as docs/fleet.md describes.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { obtain } from '../../test/support/stack/obtain.ts';
import { Child, ROOT, scratchHome } from '../speed/processes.ts';

export const INTERVAL_SECONDS = 15;
const INTERVAL = `${INTERVAL_SECONDS}s`;
const RULES = join(ROOT, 'alerts/*.yml');

export interface Server {
  name: string;
  url: string;
  child: Child;
}

/** Accepts every request. vmalert will not run alerting rules with nowhere to send them. */
async function sink() {
  const server = createServer((request, response) => request.resume().on('end', () => response.end()));
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { server, address: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

/** VictoriaMetrics' programs do not say which port they got for port 0. */
async function freeAddress(): Promise<string> {
  const { server, address } = await sink();
  await once(server.close(), 'close');
  return address;
}

async function serve(name: string, debianPackage: string, listenFlag: string, args: string[]): Promise<Server> {
  const { path } = await obtain({ names: [name], packages: [debianPackage] });
  const address = await freeAddress();
  const child = new Child(path, [`${listenFlag}=${address}`, ...args]);
  const url = `http://${address}`;
  const probe = `${url}${name === 'prometheus' ? '/-/ready' : '/health'}`;
  while (!(await fetch(probe).catch(() => undefined))?.ok) {
    if (child.process.exitCode !== null || child.seconds > 60)
      throw new Error(`${name} did not start:\n${child.stderr}`);
    await sleep(100);
  }
  return { name, url, child };
}

function prometheusConfig(targets: string[], store: string, alertmanager: string): string {
  return stringify({
    global: { scrape_interval: INTERVAL, evaluation_interval: INTERVAL },
    rule_files: [RULES],
    alerting: { alertmanagers: [{ static_configs: [{ targets: [alertmanager] }] }] },
    scrape_configs: [{ job_name: 'agent-state-metrics', static_configs: [{ targets }] }],
    remote_write: [
      {
        url: `${store}/api/v1/write`,
        queue_config: { batch_send_deadline: '1s', max_samples_per_send: 5000, capacity: 20_000 },
        // vmalert has to work these out for itself.
        write_relabel_configs: [{ source_labels: ['__name__'], regex: '.+:.+|ALERTS.*', action: 'drop' }],
      },
    ],
  });
}

export async function startStack(targets: string[]): Promise<Record<'prometheus' | 'store' | 'vmalert', Server>> {
  const alertmanager = (await sink()).address;
  const store = await serve('victoria-metrics', 'victoria-metrics', '-httpListenAddr', [
    '-storageDataPath=data',
    '-search.latencyOffset=5s',
  ]);
  const config = join(scratchHome(), 'prometheus.yml');
  writeFileSync(config, prometheusConfig(targets, store.url, alertmanager));
  const [prometheus, vmalert] = await Promise.all([
    serve('prometheus', 'prometheus', '--web.listen-address', [`--config.file=${config}`, '--storage.tsdb.path=data']),
    serve('vmalert', 'victoria-metrics', '-httpListenAddr', [
      `-rule=${RULES}`,
      `-evaluationInterval=${INTERVAL}`,
      `-datasource.url=${store.url}`,
      `-remoteWrite.url=${store.url}`,
      '-remoteWrite.flushInterval=1s',
      `-remoteRead.url=${store.url}`,
      `-notifier.url=http://${alertmanager}`,
    ]),
  ]);
  return { prometheus, store, vmalert };
}

export async function read({ name, url }: Server, path: string): Promise<string> {
  const response = await fetch(url + path);
  const text = await response.text();
  if (!response.ok) throw new Error(`${name} answered ${path} with ${response.status}: ${text}`);
  return text;
}

export async function api<Data>(server: Server, path: string): Promise<Data> {
  return JSON.parse(await read(server, `/api/v1/${path}`)).data;
}

/** The value of a query that gives one series. */
export async function queryValue(server: Server, query: string): Promise<number> {
  const path = `query?${new URLSearchParams({ query })}`;
  const [series] = (await api<{ result: { value: [number, string] }[] }>(server, path)).result;
  if (!series) throw new Error(`${server.name} has no result for ${query}`);
  return Number(series.value[1]);
}
