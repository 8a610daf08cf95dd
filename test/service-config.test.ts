import { cpSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from 'vitest';
import { defaultConfig, loadConfig } from '../src/config/load.ts';
import { configuredRoots } from '../src/ingest/files/roots.ts';
import { runCli } from './support/cli.ts';
import { startCollector } from './support/collector.ts';
import { append, scratchFolder } from './support/files.ts';
import { fixture } from './support/recordings.ts';

const prefixed = (variables) =>
  Object.fromEntries(Object.entries<string>(variables).map(([name, value]) => [`AGENT_STATE_METRICS_${name}`, value]));
const load = (variables) => loadConfig(undefined, {}, prefixed(variables));

describe('environment variables', () => {
  test('win over the file and lose to flags, key by key', () => {
    const text = 'listen: 1\ndetails: false\nstatus: {hang_timeout: 1s, boot_grace: 2s}';
    const file = append(join(scratchFolder(), 'config.yml'), text);
    expect(loadConfig(file, { listen: '3' }, prefixed({ LISTEN: '2', STATUS__HANG_TIMEOUT: '5s' }))).toMatchObject({
      listen: { port: 3 },
      details: false,
      status: { hang_timeout: 5000, boot_grace: 2000 },
    });
  });

  test.each([
    [{ LISTEN: '[::1]:9000' }, { listen: { host: '::1', port: 9000 } }],
    [{ STATE_DIR: '2024' }, { state_dir: resolve('2024') }],
    [{ STATE_DIR: '/a #b: c' }, { state_dir: '/a #b: c' }],
    [{ DISCOVER: 'false\r' }, { discover: false }],
    [{ LIMITS__SESSIONS: '50' }, { limits: { sessions: 50 } }],
    [{ HOMES: '/home/*, /srv/ci,' }, { homes: ['/home/*', '/srv/ci'] }],
    [{ HOMES: '["/home/{a,b}"]' }, { homes: ['/home/{a,b}'] }],
    [{ SOURCES: 'codex=/logs' }, { sources: [{ format: 'codex', path: '/logs' }] }],
    [{ GITHUB: '{}' }, { github: { url: 'https://github.com' } }],
    [{ GITHUB__REPOSITORIES: 'acme/app' }, { github: { repositories: ['acme/app'] } }],
    [{ 'MODELS__My-model__WINDOW': '9', MODELS: '{b: {input: 1}}' }, { models: { 'My-model': { window: 9 }, b: {} } }],
  ])('read %j', (variables, expected) => expect(load(variables)).toMatchObject(expected));

  test("are ignored when empty, meant for another command, or added by Kubernetes for a service's address", () => {
    const others = {
      URL: 'x',
      SECRET: 'x',
      GITHUB: '',
      PORT: 'tcp://10.0.0.1:9464',
      PORT_9464_TCP_ADDR: '10.0.0.1',
      SERVICE_HOST: '10.0.0.1',
      HEADLESS_SERVICE_PORT_HTTP: '9464',
    };
    expect(load(others)).toEqual(defaultConfig());
  });

  test.each([
    ['TOKENFILE', 'Did you mean AGENT_STATE_METRICS_TOKEN_FILE?'],
    ['token_file', 'Did you mean AGENT_STATE_METRICS_TOKEN_FILE?'],
    ['STATUS_HANG_TIMEOUT', 'Did you mean AGENT_STATE_METRICS_STATUS__HANG_TIMEOUT?'],
    ['STATUS__HANG_TIMOUT', 'Did you mean AGENT_STATE_METRICS_STATUS__HANG_TIMEOUT?'],
    ['HANG_TIMEOUT', 'Did you mean AGENT_STATE_METRICS_STATUS__HANG_TIMEOUT?'],
    ['MODELS__own__INPT', 'Did you mean AGENT_STATE_METRICS_MODELS__own__INPUT?'],
    ['ULR', 'Did you mean AGENT_STATE_METRICS_URL?'],
    ['PORT', 'Unset it'],
    ['CONSTRUCTOR', 'Unset it'],
  ])('refuse %s: %s', (name, remedy) => {
    expect(() => load({ [name]: '1' })).toThrow(`AGENT_STATE_METRICS_${name}: unknown variable. ${remedy}`);
  });

  test('a misspelt one stops a client command, but `run` only warns and `hook` is silent', async () => {
    const { url } = await startCollector();
    const env = prefixed({ URL: url, TOKENFILE: 'x' });
    const named = expect.stringContaining('Did you mean AGENT_STATE_METRICS_TOKEN_FILE?');
    expect(await runCli(['status'], { env })).toMatchObject({ code: 1, stderr: named });
    expect(await runCli(['run', '--', 'echo', 'up'], { env })).toMatchObject({
      code: 0,
      stdout: 'up\n',
      stderr: named,
    });
    expect(await runCli(['hook', 'codex'], { env, input: '{}' })).toMatchObject({ code: 0, stderr: '' });
  });

  test.each([
    ['STATUS__HANG_TIMEOUT', 'soon', 'expected a duration'],
    ['DETAILS', 'maybe', 'expected true or false'],
    ['LIMITS__SESSIONS', '0', 'expected a whole number'],
    ['TRUSTED_NETWORKS', '10.0.0.0/8,x', 'trusted_networks[1]: expected a network'],
    ['STATUS', '{hang: 1s}', 'status.hang: unknown key'],
    ['SOURCES', '[unclosed', 'not valid YAML'],
  ])('are named when %s is %s', (name, value, message) => {
    expect(() => load({ [name]: value })).toThrow(`AGENT_STATE_METRICS_${name}: ${message}`);
  });
});

describe('several homes', () => {
  test("are all folded, past entries that are no one's home", async () => {
    const host = scratchFolder();
    cpSync(fixture('claude-code/parallel-tools.jsonl'), join(host, 'a/.claude/projects/app/one.jsonl'));
    cpSync(fixture('recordings/codex/long-command/codex-home/sessions'), join(host, 'b/.codex/sessions'), {
      recursive: true,
    });
    append(join(host, 'notes.txt'), 'not a home');
    const { url, logs } = await startCollector({ config: { homes: [join(host, '*'), join(host, 'missing/*')] } });
    const text = await (await fetch(`${url}/metrics`)).text();
    for (const agent of ['claude-code', 'codex']) expect(text).toContain(`model_tokens_total{agent="${agent}"`);
    expect(logs.filter(({ level }) => Number(level) >= 40)).toEqual([]);
  });

  test("are each searched once, without the collector's variables, and not at all with discovery off", () => {
    const host = scratchFolder();
    for (const user of ['own', 'other']) append(join(host, user, '.profile'), '');
    symlinkSync(join(host, 'own'), join(host, 'link'));
    const profiles = (keys) =>
      configuredRoots(loadConfig(undefined, keys), join(host, 'own'), { CODEX_HOME: '/elsewhere' })
        .filter(({ format }) => format === 'codex')
        .map(({ profile }) => profile);
    const homes = [join(host, '*'), join(host, 'other')];
    expect(profiles({ homes })).toEqual(['~/.codex', '/elsewhere', join(host, 'other/.codex')]);
    expect(profiles({ homes, discover: false })).toEqual([]);
  });
});
