// Dry-runs the output of `generate --kubernetes` and deploy/kubernetes/ on a real API server, on loopback. No pod runs.
// Usage: node scripts/check-kubernetes.mjs [FILE OR FOLDER OF THE OPERATOR'S CRDS]
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import which from 'which';
import { parseAllDocuments } from 'yaml';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const CONDA = join(CHECKOUT, '.cache/conda/kubernetes');
const MODELS = join(CHECKOUT, '.cache/operator-models');
const PATH = [process.env.PATH, join(CONDA, 'bin')].join(delimiter);
const NAMESPACE = 'monitoring';
const GROUP = 'monitoring.coreos.com';
const OPERATOR_KINDS = ['ServiceMonitor', 'PrometheusRule'];
const CHANGED_CONFIG = `
status: { hang_timeout: 20m }
alerts:
  job: ci/agents
  selector: env="no",region=~"eu.*"
  scrape_interval: 90s
  budgets: [{ match: { project: shop }, usd: 500, period: month }]
`;

const has = (program) => which.sync(program, { path: PATH, nothrow: true }) !== null;
const install = (program, args) => execFileSync(program, args, { stdio: ['ignore', 'ignore', 'inherit'] });

if (!['kube-apiserver', 'kubectl', 'etcd'].every(has)) {
  if (!has('micromamba')) {
    console.error(
      '!!! NOT CHECKED: the Kubernetes manifests. Put kube-apiserver, kubectl and etcd, or micromamba, on PATH.',
    );
    process.exit(0);
  }
  const packages = ['kubernetes-server', 'kubernetes-client', 'etcd'];
  install('micromamba', ['create', '-y', '-p', CONDA, '-c', 'conda-forge', ...packages]);
}
// Both are generated from the Operator's published schemas. Version 4.0.0 has those of Operator 0.57 as plain data, which
// an API server can load. Later ones have only compiled validators, which overlook a misspelt field.
if (!existsSync(join(MODELS, 'package.json'))) {
  const models = 'npm:@kubernetes-models/prometheus-operator';
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  install('npm', ['install', '--prefix', MODELS, ...flags, `schemas@${models}@4.0.0`, `validators@${models}@6.0.0`]);
}

const scratch = mkdtempSync(join(tmpdir(), 'kubernetes-'));
// With a HOME of its own, kubectl cannot find a real cluster.
const options = { cwd: scratch, env: { PATH, HOME: scratch }, encoding: 'utf8', maxBuffer: 2 ** 26 };
const servers = [];

async function freePorts(count) {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(listeners.map((listener) => once(listener, 'listening')));
  const ports = listeners.map((listener) => listener.address().port);
  await Promise.all(listeners.map((listener) => once(listener.close(), 'close')));
  return ports;
}

function serve(program, flags) {
  const log = openSync(join(scratch, 'log'), 'a');
  const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
  const child = spawn(program, args, { ...options, stdio: ['ignore', log, log] });
  servers.push({ child, closed: once(child, 'close') });
}

/** Resolves to a function that runs kubectl against the server. */
async function startApiServer() {
  const [client, peer, port] = await freePorts(3);
  const [etcd, peers] = [client, peer].map((each) => `http://127.0.0.1:${each}`);
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(join(scratch, 'key.pem'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
  writeFileSync(join(scratch, 'tokens.csv'), `${token},admin,admin,system:masters\n`);
  serve('etcd', {
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': peers,
    'initial-advertise-peer-urls': peers,
    'initial-cluster': `default=${peers}`,
  });
  serve('kube-apiserver', {
    'etcd-servers': etcd,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'secure-port': port,
    'cert-dir': 'certs',
    'token-auth-file': 'tokens.csv',
    'service-account-issuer': 'check',
    'service-account-key-file': 'key.pem',
    'service-account-signing-key-file': 'key.pem',
    'service-cluster-ip-range': '10.96.0.0/24',
  });
  const access = [
    `--server=https://127.0.0.1:${port}`,
    `--token=${token}`,
    '--certificate-authority=certs/apiserver.crt',
  ];
  const kubectl = (args, input) => execFileSync('kubectl', [...access, ...args], { ...options, input, stdio: 'pipe' });
  const deadline = Date.now() + 120_000;
  while (spawnSync('kubectl', [...access, 'get', '--raw=/readyz'], options).status !== 0) {
    if (Date.now() > deadline || servers.some(({ child }) => child.exitCode !== null)) {
      throw new Error(`The API server did not start:\n${readFileSync(join(scratch, 'log'), 'utf8').slice(-4000)}`);
    }
    await delay(500);
  }
  return kubectl;
}

/** The package marks optional fields nullable and spells out "integer or string". A CRD does neither. */
function asInCrd(key, value) {
  if (key === 'nullable') return undefined;
  return value?.oneOf || value?.anyOf ? { 'x-kubernetes-int-or-string': true } : value;
}

function crdOf(kind) {
  const source = readFileSync(join(MODELS, `node_modules/schemas/${GROUP}/v1/${kind}.mjs`), 'utf8');
  const { properties, required } = JSON.parse(/^const schema = (\{.*?^\});/ms.exec(source)[1], asInCrd);
  const openAPIV3Schema = { type: 'object', properties: { spec: properties.spec } };
  if (required.includes('spec')) openAPIV3Schema.required = ['spec'];
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }],
    },
  };
}

async function validateWithCurrentSchema(object) {
  const name = `ComGithubPrometheusOperatorPrometheusOperatorPkgApisMonitoringV1${object.kind}`;
  const { validate } = await import(pathToFileURL(join(MODELS, `node_modules/validators/_schemas/${name}.js`)));
  assert.ok(validate(object), JSON.stringify(validate.errors));
}

async function check(kubectl) {
  const crds = process.argv[2];
  if (crds) kubectl(['create', '-f', resolve(crds)]);
  else for (const kind of OPERATOR_KINDS) kubectl(['create', '-f', '-'], JSON.stringify(crdOf(kind)));
  kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
  kubectl(['create', 'namespace', NAMESPACE]);
  // For a workload, Pod Security only warns. The dry run takes a warning as an error.
  kubectl(['label', 'namespace', '--all', 'pod-security.kubernetes.io/warn=restricted']);
  const dryRun = (args, input) =>
    kubectl(['apply', '--dry-run=server', '--validate=strict', '--warnings-as-errors', ...args], input);

  writeFileSync(join(scratch, 'changed.yml'), CHANGED_CONFIG);
  for (const [out, flags] of Object.entries({ default: [], changed: ['--config', 'changed.yml'] })) {
    const generate = [join(CHECKOUT, 'dist/cli/main.js'), 'generate', '--kubernetes', '--out', out, ...flags];
    execFileSync(process.execPath, generate, options);
    process.stdout.write(`With the ${out} config:\n${dryRun(['-k', out])}`);
    const objects = parseAllDocuments(kubectl(['kustomize', out])).map((document) => document.toJS());
    for (const kind of OPERATOR_KINDS) await validateWithCurrentSchema(objects.find((each) => each.kind === kind));
    const { spec } = objects.find(({ kind }) => kind === 'StatefulSet').spec.template;
    assert.equal(spec.containers[0].image, 'registry.example.com/agent-state-metrics:1');
    assert.ok(
      objects.some(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === spec.volumes[0].configMap.name),
    );
  }

  // A server that accepted anything would prove nothing.
  const manifests = kubectl(['kustomize', 'default']);
  for (const [right, wrong, refusal] of [
    ['honorLabels:', 'honourLabels:', /unknown field/],
    ['action: labeldrop', 'action: forget', /Unsupported value/],
    [' expr:', ' query:', /unknown field|Required value/],
    ['runAsNonRoot: true', 'runAsNonRoot: false', /would violate PodSecurity/],
  ]) {
    assert.throws(() => dryRun(['-f', '-'], manifests.replace(right, wrong)), refusal);
  }

  const recipes = join(CHECKOUT, 'deploy/kubernetes');
  for (const name of readdirSync(recipes).filter((each) => /\.ya?ml$/.test(each))) {
    process.stdout.write(`deploy/kubernetes/${name}:\n${dryRun(['-f', join(recipes, name)])}`);
  }
  console.log(`Passed on ${execFileSync('kube-apiserver', ['--version'], options).trim()}. No pod was run.`);
}

try {
  await check(await startApiServer());
} finally {
  for (const { child } of servers) child.kill('SIGKILL');
  await Promise.all(servers.map(({ closed }) => closed));
  rmSync(scratch, { recursive: true, force: true });
}
