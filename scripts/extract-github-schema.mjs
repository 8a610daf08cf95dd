// Writes test/fixtures/github/rest.json: the REST operations that the collector calls, cut from GitHub's API description.
// The whole description takes 400 MB, so it is installed only here. Run this after changing OPERATIONS or SOURCE.
import { execSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const SOURCE = '@octokit/openapi@24.0.0';
const FILE = 'generated/api.github.com.json';
const RUNS = '/repos/{owner}/{repo}/actions/runs';
const OPERATIONS = [RUNS, `${RUNS}/{run_id}`, `${RUNS}/{run_id}/jobs`];
const OUT = new URL('../test/fixtures/github/', import.meta.url);

function download() {
  const cwd = mkdtempSync(join(tmpdir(), 'github-schema-'));
  try {
    execSync(`npm install --prefix . --ignore-scripts --no-audit --no-fund ${SOURCE}`, { cwd, stdio: 'inherit' });
    const read = (path) => readFileSync(join(cwd, 'node_modules/@octokit/openapi', path), 'utf8');
    return { api: JSON.parse(read(FILE)), licence: read('LICENSE') };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

const { api, licence } = download();
const components = { parameters: {}, schemas: {} };

function copyReferenced(node) {
  if (typeof node !== 'object' || node === null) return;
  if (!node.$ref) return Object.values(node).forEach(copyReferenced);
  const [, , kind, name] = node.$ref.split('/');
  if (components[kind][name]) return;
  components[kind][name] = api.components[kind][name];
  copyReferenced(components[kind][name]);
}

const paths = {};
for (const route of OPERATIONS) {
  const { parameters, responses } = api.paths[route].get;
  const { schema } = responses[200].content['application/json'];
  paths[route] = { get: { parameters, responses: { 200: { content: { 'application/json': { schema } } } } } };
}
copyReferenced(paths);

const { title, version, license } = api.info;
const description = `Cut from ${FILE} of ${SOURCE} by scripts/extract-github-schema.mjs.`;
const extract = { openapi: api.openapi, info: { title, version, license, description }, paths, components };
writeFileSync(new URL('rest.json', OUT), `${JSON.stringify(extract, null, 1)}\n`);
writeFileSync(new URL('LICENSE', OUT), licence);
