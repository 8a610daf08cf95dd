import { execFile, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { MAIN, spawnCollector } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { hostHas } from '../support/host.ts';
import { until } from '../support/until.ts';

const SUCCEEDED = 'agent_exporter_config_last_reload_successful';
const call = { type: 'model_call', session: 's', model: 'own', input: 1_000_000 };

async function reloadable(first = '', options = {}) {
  const file = append(join(scratchFolder(), 'config.yml'), first);
  const collector = await startCollector({ file, ...options });
  const reload = (text: string, headers = {}) => {
    writeFileSync(file, text);
    return fetch(`${collector.url}/-/reload`, { method: 'POST', headers });
  };
  return { ...collector, file, reload };
}

test('thresholds, prices and sources change, and counts and what a session is doing stay', async () => {
  const clock = testClock();
  const kept = append(join(scratchFolder(), 'kept.jsonl'), jsonLines([call]));
  const added = append(join(scratchFolder(), 'added.jsonl'), jsonLines([call]));
  const { post, reload, session, metrics, catchUp } = await reloadable(`sources: [native=${kept}]`, { clock });
  await post([
    { type: 'turn_started', session: 'quiet' },
    { type: 'input_requested', session: 'asks', detail: 'Deploy now?' },
  ]);
  clock.advance(120_000);
  expect((await session('quiet')).status).toBe('working');

  const config = `sources: [native=${kept}, native=${added}]\nstatus: {hang_timeout: 1m}\nmodels: {own: {input: 2}}`;
  expect((await reload(config)).status).toBe(200);
  expect((await session('quiet')).stall_reason).toBe('hung');
  expect(JSON.stringify(await session('asks'))).toContain('Deploy now?');
  append(kept, jsonLines([call]));
  await catchUp();
  expect((await metrics()).sum('model_calls_total')).toBe(3);
  expect((await metrics()).sum('model_cost_usd_total')).toBe(4);

  await reload('details: false');
  expect(JSON.stringify(await session('asks'))).not.toContain('Deploy now?');
});

test.each([
  ['status: {hang_timout: 1m}', /config.yml:1: status.hang_timout: unknown key/],
  ['token_file: /nowhere', /cannot read the token file/],
  ['push: true', /OTEL_EXPORTER_OTLP/],
  ['sources: [native=-]', /standard input as a source: a reload cannot change this/],
])('"%s" is refused with a log line and a metric, and the old config stays', async (bad, cause) => {
  const clock = testClock();
  const { post, reload, session, metrics, logs } = await reloadable('status: {hang_timeout: 1m}', { clock });
  const answer = await reload(bad);
  expect([answer.status, (await answer.json()).error]).toEqual([500, expect.stringMatching(cause)]);
  expect(logs).toContainEqual(expect.objectContaining({ level: 50, cause: expect.stringMatching(cause) }));
  expect((await metrics()).sum(SUCCEEDED)).toBe(0);
  await post([{ type: 'turn_started', session: 's' }]);
  clock.advance(120_000);
  expect((await session('s')).stall_reason).toBe('hung');

  await reload('');
  expect((await metrics()).sum(SUCCEEDED)).toBe(1);
  expect((await metrics()).sum('agent_exporter_config_last_reload_success_timestamp_seconds')).toBe(clock() / 1000);
});

test('a new token takes the place of the old one', async () => {
  const token = append(join(scratchFolder(), 'token'), 'old');
  const { url, reload } = await reloadable(`token_file: ${token}`);
  writeFileSync(token, 'new');
  await reload(`token_file: ${token}`, { authorization: 'Bearer old' });
  const statusWith = async (secret: string) =>
    (await fetch(`${url}/metrics`, { headers: { authorization: `Bearer ${secret}` } })).status;
  expect([await statusWith('old'), await statusWith('new')]).toEqual([401, 200]);
});

test('through many reloads, every post and line counts once, and no scrape lacks the counters', async () => {
  const log = append(join(scratchFolder(), 'events.jsonl'), jsonLines([call]));
  const config = `sources: [native=${log}]`;
  const { post, reload, metrics, catchUp } = await reloadable(config);
  let isReloading = true;
  const reloads = Promise.all(Array.from({ length: 8 }, () => reload(config))).finally(() => (isReloading = false));
  let [sent, seen] = [1, 1];
  for (; isReloading; sent += 2) {
    append(log, jsonLines([call]));
    const [answer, scrape] = await Promise.all([post([call]), metrics()]);
    expect(answer.status).toBe(200);
    expect(scrape.sum('model_calls_total')).toBeGreaterThanOrEqual(seen);
    seen = scrape.sum('model_calls_total');
  }
  expect((await reloads).map(({ status }) => status)).toEqual(Array(8).fill(200));
  await catchUp();
  expect((await metrics()).sum('model_calls_total')).toBe(sent);
});

test('SIGHUP reloads, standard input is still read, and a change of address is refused', async () => {
  const file = append(join(scratchFolder(), 'config.yml'), '');
  const { child, output, metrics } = await spawnCollector(['--config', file, '--source', 'native=-']);
  writeFileSync(file, 'models: {own: {input: 2}}');
  child.kill('SIGHUP');
  await until(() => expect(output.stderr).toContain('The config was reloaded'));
  child.stdin.write(jsonLines([call]));
  await until(async () => expect((await metrics()).sum('model_cost_usd_total')).toBe(2));

  writeFileSync(file, 'state_dir: elsewhere');
  child.kill('SIGHUP');
  await until(() => expect(output.stderr).toContain('state_dir: a reload cannot change this'));
  expect((await metrics()).sum('model_calls_total')).toBe(1);
});

/** Starts the collector on a terminal, hangs that up, and prints what the collector does after each step. */
const ON_A_TERMINAL = `
import os, pty, signal, sys, time
pid, terminal = pty.fork()
if pid == 0:
    os.execvp('sh', ['sh', '-c', sys.argv[1], 'sh'] + sys.argv[2:])
def outcome(words, count):
    while not os.path.exists('log') or open('log').read().count(words) < count:
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            print('ended with', status)
            sys.exit()
        time.sleep(0.05)
    print(words)
outcome('Ready', 1)
os.kill(pid, signal.SIGHUP)
outcome('was reloaded', 1)
os.close(terminal)
outcome('was reloaded', 2)
os.kill(pid, signal.SIGKILL)`;

describe.runIf(hostHas('python3', spawnSync('python3', ['--version']).status === 0))('when its terminal closes', () => {
  test.each([
    ['a collector stops', 'exec "$@" >log 2>&1', 'ended with 0'],
    ['one under nohup goes on', 'exec nohup "$@" >log 2>&1', 'was reloaded'],
  ])('%s', async (_, line, outcome) => {
    const home = scratchFolder();
    const args = ['-c', ON_A_TERMINAL, line, process.execPath, MAIN, 'serve', '--listen', '127.0.0.1:0'];
    const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home } };
    const { stdout } = await promisify(execFile)('python3', args, options);
    expect(stdout.trim().split('\n')).toEqual(['Ready', 'was reloaded', outcome]);
  });
});
