// No container is started here. These tests tie docker-compose.yml and the Dockerfile to the files that they name.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { devNull } from 'node:os';
import { join, posix } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { AGENTS } from '../src/agents/index.ts';
import { loadConfig } from '../src/config/load.ts';
import { spawnCollector } from './support/cli.ts';
import { append, scratchFolder } from './support/files.ts';
import { inRepository } from './support/generated.ts';
import { hostHas } from './support/host.ts';
import { services, volumes } from './support/stack/compose.ts';
import { composeCommand } from './support/stack/obtain.ts';
import { startAlertmanager, startPrometheus } from './support/stack.ts';
import { until } from './support/until.ts';

const exec = promisify(execFile);
const read = (path: string) => readFileSync(inRepository(path), 'utf8');
const dockerfile = read('Dockerfile');
const compose = await composeCommand();

const mountsOf = (name: string) =>
  services[name].volumes.map((mount) => mount.split(':')).map(([source, target, mode]) => ({ source, target, mode }));
const flagOf = (name: string, flag: string) =>
  new RegExp(`${flag}[= ](\\S+)`).exec(services[name].command.join(' '))[1];
const portOf = (name: string) => services[name].ports[0].split(':')[2];
const addressOf = (name: string) => `${name}:${portOf(name)}`;

/** The file in the repository, or the named volume, that a service sees at `path`. */
function behind(name: string, path: string) {
  const mount = mountsOf(name).find(({ target }) => `${path}/`.startsWith(`${target}/`));
  if (!mount) throw new Error(`${name} mounts nothing at ${path}`);
  return posix.join(mount.source, path.slice(mount.target.length));
}

describe.runIf(process.env.CI || hostHas('Docker Compose', Boolean(compose)))('Compose itself', () => {
  async function config(...flags: string[]) {
    if (!compose) throw new Error('CI needs "docker compose", docker-compose or micromamba on PATH.');
    const [program, ...words] = compose;
    const args = [...words, '--env-file', devNull, '-f', inRepository('docker-compose.yml'), ...flags, 'config'];
    const run = (...more: string[]) => exec(program, [...args, ...more]);
    expect((await run()).stderr).toBe('');
    return (await run('--services')).stdout.trim().split('\n').sort();
  }

  test('accepts the file with no .env, and leaves the demo out', async () => {
    expect(await config()).toEqual(['alertmanager', 'collector', 'folders', 'grafana', 'prometheus']);
  });

  test('accepts the demo profile', async () => {
    expect(await config('--profile', 'demo')).toContain('demo');
  });
});

describe.each(Object.keys(services))('the %s service', (name) => {
  test("mounts only declared volumes, the user's folders, and read-only files that exist", () => {
    for (const { source, mode } of mountsOf(name)) {
      if (source.startsWith('./'))
        expect([source, existsSync(inRepository(source)), mode]).toEqual([source, true, 'ro']);
      else if (!source.startsWith('~/')) expect(volumes).toHaveProperty(source);
    }
  });

  test('has no network, or else one port on loopback that its health check asks', () => {
    const service = services[name];
    if (!service.ports) return expect(service).toMatchObject({ network_mode: 'none' });
    expect(service.ports).toEqual([`127.0.0.1:${portOf(name)}:${portOf(name)}`]);
    expect(service.healthcheck?.test?.join(' ') ?? dockerfile).toContain(`http://127.0.0.1:${portOf(name)}/`);
  });
});

test('every image is pinned to a release', () => {
  const pulled = Object.values(services).flatMap(({ image }) => image ?? []);
  for (const image of [...pulled, ...dockerfile.match(/(?<=^FROM )\S+/gm)]) expect(image).toMatch(/:v?\d+\.\d+\.\d+/);
});

test('the Dockerfile copies only files that exist and that .dockerignore lets through, and does not run as root', () => {
  const sources = dockerfile.match(/(?<=^COPY )(?!--from).+/gm).flatMap((line) => line.split(' ').slice(0, -1));
  for (const source of sources) {
    expect(existsSync(inRepository(source)), source).toBe(true);
    expect(read('.dockerignore').split('\n')).toContain(`!${source.split('/')[0]}`);
  }
  expect(dockerfile).toMatch(/^USER [1-9]/m);
});

test.each(['collector', 'demo'])("the %s's config fits its port and its container", (name) => {
  const config = loadConfig(inRepository(behind(name, flagOf(name, '--config'))), {});
  expect(config).toMatchObject({
    listen: { host: '0.0.0.0', port: Number(portOf(name)) },
    prometheus_url: `http://${addressOf('prometheus')}`,
    watch_processes: false,
  });
  expect(behind('collector', config.state_dir)).toBe('collector-state/collector');
});

test("each agent's session folders are mounted read-only where the collector looks, and nothing above them", () => {
  const home = /HOME=(\S+)/.exec(dockerfile)[1];
  const mounted = mountsOf('collector').filter(({ source }) => source.startsWith('~/'));
  const searched = AGENTS.flatMap(({ discovery }) =>
    (discovery?.folders ?? [])
      .filter((folder) => !discovery.hostFolders?.includes(folder))
      .map((folder) => posix.join(discovery.homes('~', {})[0], folder)),
  );
  expect(mounted.map(({ source }) => source)).toEqual(expect.arrayContaining(searched));
  expect(mounted).toEqual(
    services.folders.command.map((folder) => ({ source: `~/${folder}`, target: `${home}/${folder}`, mode: 'ro' })),
  );
  for (const folder of services.folders.command) expect(folder).toContain('/');
  expect(behind('folders', home)).toBe('~/');
});

describe('the folders step', () => {
  const [shell, ...script] = services.folders.entrypoint.map((word) => word.replaceAll('$$', '$'));
  const run = (home: string) =>
    exec(shell, [...script, ...services.folders.command], { env: { PATH: process.env.PATH, HOME: home } });

  test('creates missing folders for their owner alone, and keeps what is there', async () => {
    const home = scratchFolder();
    const transcript = append(join(home, '.claude/projects/shop/one.jsonl'), 'kept');
    await run(home);
    expect(readFileSync(transcript, 'utf8')).toBe('kept');
    expect(statSync(join(home, '.codex/sessions')).mode & 0o777).toBe(0o700);
  });

  test('fails with the fix when it cannot', async () => {
    const home = scratchFolder();
    append(join(home, '.codex'), 'not a folder');
    await expect(run(home)).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining('HOST_UID') });
  });
});

test('Prometheus finds its rules, the one targets file, Alertmanager, and the collector or the demo', () => {
  const path = flagOf('prometheus', '--config.file');
  const config = parse(read(behind('prometheus', path)));
  const beside = (file: string) => behind('prometheus', posix.join(posix.dirname(path), file));
  const [job] = config.scrape_configs;
  expect(config.rule_files.map(beside)).toEqual(['alerts/*.yml']);
  expect(job.file_sd_configs[0].files.map(beside)).toEqual(['deploy/targets.yml']);
  expect(config.alerting.alertmanagers[0].static_configs[0].targets).toEqual([addressOf('alertmanager')]);
  expect(job.relabel_configs.at(-1).replacement).toBe(addressOf('collector'));
  expect(`${services.demo.networks.default.aliases}:${portOf('demo')}`).toBe(addressOf('collector'));
  expect(behind('prometheus', flagOf('prometheus', '--storage.tsdb.path'))).toBe('prometheus-data');
  expect(behind('alertmanager', flagOf('alertmanager', '--storage.path'))).toBe('alertmanager-data');
});

test('Prometheus keeps two months', () => {
  expect(services.prometheus.command).toContain('--storage.tsdb.retention.time=62d');
});

test('Grafana has no admin, reads Prometheus, and opens on Fleet', () => {
  const provisioned = (kind: string) => {
    const folder = behind('grafana', `/etc/grafana/provisioning/${kind}`);
    return parse(read(join(folder, readdirSync(inRepository(folder))[0])));
  };
  const { environment } = services.grafana;
  expect(environment.GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION).toBe('true');
  expect(provisioned('datasources').datasources).toMatchObject([
    { uid: 'prometheus', url: `http://${addressOf('prometheus')}` },
  ]);
  expect(behind('grafana', provisioned('dashboards').providers[0].options.path)).toBe('dashboards');
  const home = behind('grafana', environment.GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH);
  expect(JSON.parse(read(home)).title).toMatch(/fleet/i);
});

test("with Compose's config files, an alert reaches Alertmanager and links to the published port", async () => {
  const collector = await spawnCollector();
  const alertmanager = await startAlertmanager(read(behind('alertmanager', flagOf('alertmanager', '--config.file'))));
  const alerts = { down: { for: 0 } };
  const prometheus = await startPrometheus({ asInCompose: true, targets: [collector.url], alertmanager, alerts });
  const published = `127.0.0.1:${portOf('collector')}`;
  await until(async () => {
    expect(await prometheus.query('up')).toMatchObject([{ labels: { instance: published }, value: 1 }]);
  });

  collector.child.kill();

  await until(async () => {
    const links = (await alertmanager.alerts()).map(({ annotations }) => annotations.runbook_url);
    expect(links).toContain(`http://${published}/runbooks/AgentExporterDown`);
  });
});
