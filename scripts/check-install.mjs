// Installs the last commit outside the checkout, from `npm pack` and from a git URL, and uses each as a user would.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';

const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));
const FIXTURE = join(CHECKOUT, 'test/fixtures/claude-code/parallel-tools.jsonl');
const DATABASE = join(CHECKOUT, 'test/fixtures/recordings/opencode/db-finished/opencode.db.gz');
const { name, version, devDependencies } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));
const SHIPPED = ['alerts', 'dashboards', 'deploy/service', 'runbooks', 'schema', 'dist/ingest/scan.wasm'];
const NOT_SHIPPED = ['src', 'test', 'bench'];
const TOKENS = /^model_tokens_total\{.*agent="claude-code".*\} [1-9]/m;

const scratch = mkdtempSync(join(tmpdir(), 'install-'));
const run = async (file, args, options) =>
  (await promisify(execFile)(file, args, { timeout: 600_000, ...options })).stdout;

/** Packs a clone, which has no dist/ yet. It borrows the checkout's compiler to save an install. */
async function pack() {
  const clone = join(scratch, 'clone');
  await run('git', ['clone', '--quiet', CHECKOUT, clone]);
  symlinkSync(join(CHECKOUT, 'node_modules'), join(clone, 'node_modules'));
  await run('npm', ['pack', '--pack-destination', scratch], { cwd: clone });
  return join(scratch, `${name}-${version}.tgz`);
}

function checkContents(modules) {
  for (const path of SHIPPED) assert(existsSync(join(modules, name, path)), `${path} is missing`);
  for (const path of NOT_SHIPPED) assert(!existsSync(join(modules, name, path)), `${path} was shipped`);
  // Bundled libraries are among these. Type declarations are let through, since a dependency may need them itself.
  for (const tool of Object.keys(devDependencies).filter((each) => !each.startsWith('@types/'))) {
    for (const folder of [modules, join(modules, name, 'node_modules')]) {
      assert(!existsSync(join(folder, tool)), `the development dependency ${tool} was installed`);
    }
  }
}

async function addressOnceReady(collector) {
  let url;
  for await (const line of createInterface(collector.stdout)) {
    url ??= /http:\S+/.exec(line)?.[0];
    if (line.startsWith('Ready')) return url;
  }
  assert.fail('the collector ended before it was ready');
}

async function checkServing(command, options) {
  const stdio = ['ignore', 'pipe', 'inherit'];
  const collector = spawn(command, ['serve', '--listen', '127.0.0.1:0'], { ...options, stdio, timeout: 60_000 });
  const exited = once(collector, 'exit');
  try {
    const url = await addressOnceReady(collector);
    const get = async (path) => {
      const response = await fetch(new URL(path, url));
      assert.equal(response.status, 200, `${path} answered ${response.status}`);
      return response.text();
    };
    assert.match(await get('/metrics'), TOKENS);
    assert.match(await get('/runbooks/AgentStalled'), /Mitigation/);
    const assets = (await get('/')).match(/[^"]*assets\/[^"]+/g);
    assert(assets, 'the wall names no script or style');
    await Promise.all(assets.map(get));
  } finally {
    collector.kill();
    await exited;
  }
}

async function check(label, obtain) {
  const started = Date.now();
  const prefix = mkdtempSync(join(scratch, 'prefix-'));
  await run('npm', ['install', '--prefer-offline', '--no-audit', '--prefix', prefix, await obtain()], { cwd: prefix });
  checkContents(join(prefix, 'node_modules'));

  const home = join(prefix, 'home');
  mkdirSync(home);
  cpSync(FIXTURE, join(home, '.claude/projects/app/session.jsonl'));
  const command = join(prefix, 'node_modules/.bin', name);
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home } };
  assert.match(await run(command, ['replay', '.claude'], options), TOKENS);
  writeFileSync(join(prefix, 'opencode.db'), gunzipSync(readFileSync(DATABASE)));
  assert.match(await run(command, ['replay', '../opencode.db'], options), /^model_calls_total\{agent="opencode"/m);
  await run(command, ['generate', '--out', 'generated'], options);
  await checkServing(command, options);
  console.log(`${label}: installed, folded and served in ${Math.round((Date.now() - started) / 1000)} s`);
}

const results = await Promise.allSettled([
  check('npm pack', pack),
  check('git URL', () => `git+${pathToFileURL(CHECKOUT).href.replace(/\/$/, '')}`),
]);
rmSync(scratch, { recursive: true, force: true });
for (const { reason } of results.filter(({ status }) => status === 'rejected')) {
  console.error(reason);
  process.exitCode = 1;
}
