import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { MAIN, runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { hostHas } from '../support/host.ts';

function certificate() {
  const [cert_file, key_file] = ['cert.pem', 'key.pem'].map((name) => join(scratchFolder(), name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test'.split(' ');
  const files = ['-addext', 'subjectAltName=IP:127.0.0.1', '-out', cert_file, '-keyout', key_file];
  execFileSync('openssl', [...request, ...files], { stdio: 'ignore' });
  return { cert_file, key_file };
}

test('with TLS and a token, a command that trusts the certificate gets in, and one that does not is told why', async () => {
  const tls = certificate();
  const token_file = append(join(scratchFolder(), 'token'), 's3cret\n');
  const { url } = await startCollector({ config: { tls, token_file } });
  const status = (env = {}) => runCli(['status', '--json', '--url', url, '--token-file', token_file], { env });
  expect(url).toMatch(/^https:/);
  expect(await status({ NODE_EXTRA_CA_CERTS: tls.cert_file })).toMatchObject({ code: 0 });
  expect(await status()).toMatchObject({ code: 1, stderr: expect.stringContaining('certificate') });
});

test('a command says whether its token was missing or wrong', async () => {
  const [token_file, wrong] = ['s3cret', 'guess'].map((token) => append(join(scratchFolder(), 'token'), token));
  const { url } = await startCollector({ config: { token_file } });
  expect((await runCli(['status', '--url', url])).stderr).toContain('needs its token');
  const { stderr } = await runCli(['status', '--url', url, '--token-file', wrong]);
  expect(stderr).toContain(`refused the token in ${wrong}`);
});

test("a key that is missing, or is not the certificate's, stops the start", async () => {
  const start = (key_file: string) => startCollector({ config: { tls: { ...certificate(), key_file } } });
  await expect(start('/nowhere.pem')).rejects.toThrow(/tls.key_file: cannot read \/nowhere.pem/);
  await expect(start(certificate().key_file)).rejects.toThrow(/tls: expected a PEM certificate and its/);
});

test('a reload serves a renewed certificate', async () => {
  const [tls, renewed] = [certificate(), certificate()];
  const { url, reload } = await startCollector({ config: { tls } });
  copyFileSync(renewed.cert_file, tls.cert_file);
  expect(await reload()).toContain('expected a PEM certificate and its');
  copyFileSync(renewed.key_file, tls.key_file);
  expect(await reload()).toBeUndefined();
  const env = { NODE_EXTRA_CA_CERTS: renewed.cert_file };
  expect(await runCli(['status', '--json', '--url', url], { env })).toMatchObject({ code: 0 });
});

test('a variable may replace one of the two TLS files that the config names', () => {
  const file = append(join(scratchFolder(), 'config.yml'), 'tls: { cert_file: /cert.pem, key_file: /old.pem }\n');
  const { tls } = loadConfig(file, {}, { AGENT_STATE_METRICS_TLS__KEY_FILE: '/new.pem' });
  expect(tls).toEqual({ cert_file: '/cert.pem', key_file: '/new.pem' });
});

test('a scrape is gzipped only for a client that takes it', async () => {
  const { url } = await startCollector();
  for (const [accepted, encoding] of [
    ['gzip', 'gzip'],
    ['identity', null],
    ['gzip;q=0', null],
  ]) {
    const response = await fetch(`${url}/metrics`, { headers: { 'Accept-Encoding': accepted } });
    expect(response.headers.get('content-encoding')).toBe(encoding);
    expect(await response.text()).toContain('agent_sessions{');
  }
});

/** Two new network namespaces and a cable between them. Nothing touches this host's own network. */
const TWO_HOSTS = `
ip link set lo up
unshare --net sleep 60 & other=$!
while [ "$(readlink /proc/$other/ns/net)" = "$(readlink /proc/$$/ns/net)" ]; do sleep 0.05; done
there() { nsenter --target $other --net "$@"; }
ip link add name here type veth peer name there netns $other
ip address add 192.0.2.1/24 dev here; ip link set dev here up
there ip address add 192.0.2.2/24 dev there; there ip link set dev there up
for name in open token trusted scoped; do "$1" "$2" serve --config $name.yml >$name.log 2>&1 & pids="$pids $!"; done
trap 'kill $other $pids' EXIT
for name in open token trusted scoped; do until grep -q 'Ready\\|error' $name.log; do sleep 0.1; done; done
there "$1" ask.mjs`;

const ASK = `
const ask = async (port, path, init) => (await fetch('http://192.0.2.1:' + port + path, init)).status;
const headers = { authorization: 'Bearer s3cret' };
const paths = ['/-/healthy', '/metrics', '/runbooks/AgentStalled', '/', '/api/v1/sessions', '/api/v1/wakes'];
const body = ['session_started', 'turn_started'].map((type) => JSON.stringify({ type, session: 's', pid: 1 })).join('\\n');
const all = (port, init) =>
  Promise.all([...paths.map((path) => ask(port, path, init)), ask(port, '/api/v1/events', { ...init, method: 'POST', body })]);
const answers = { open: await all(9001), token: await all(9002), holder: await all(9002, { headers }), trusted: await all(9003),
  scoped: await all(9004), reporter: await all(9004, { headers }) };
console.log(JSON.stringify(answers));`;

const UNSHARE = ['--user', '--map-root-user', '--net'];
const canIsolate =
  spawnSync('unshare', [...UNSHARE, 'ip', 'link', 'add', 'name', 'probe', 'type', 'veth']).status === 0;

test.runIf(hostHas('network namespaces', canIsolate))(
  'from another network namespace, only what is meant for other hosts answers',
  async () => {
    const home = scratchFolder();
    const more = {
      open: '',
      token: 'token_file: secret',
      trusted: 'trusted_networks: [192.0.2.0/24]',
      scoped: 'tokens: [{file: secret, scopes: [report]}, {file: other, scopes: [scrape]}]',
    };
    for (const [i, [name, line]] of Object.entries(more).entries()) {
      append(join(home, `${name}.yml`), `listen: ":${9001 + i}"\nstate_dir: ${name}\n${line}\n`);
    }
    append(join(home, 'secret'), 's3cret');
    append(join(home, 'other'), 'another');
    append(join(home, 'ask.mjs'), ASK);
    const args = [...UNSHARE, 'sh', '-ec', TWO_HOSTS, 'sh', process.execPath, MAIN];
    const { stdout } = await promisify(execFile)('unshare', args, { cwd: home });
    expect(JSON.parse(stdout)).toEqual({
      open: [200, 200, 200, 403, 403, 403, 403],
      token: [200, 401, 200, 401, 401, 401, 401],
      scoped: [200, 401, 200, 401, 401, 401, 401],
      reporter: [200, 403, 200, 403, 403, 403, 200],
      holder: Array(7).fill(200),
      trusted: Array(7).fill(200),
    });
  },
);
