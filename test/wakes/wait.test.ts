import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { runCli, spawnCli } from '../support/cli.ts';
import { type CollectorOptions, startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { startGitHub } from '../support/github.ts';
import { startPrometheus } from '../support/stack.ts';
import { until } from '../support/until.ts';

const MINUTE = 60_000;
const repo = 'acme/app';
let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
let listen: string;

// Each test's collector takes the one address that the shared Prometheus scrapes.
beforeAll(async () => {
  const { url, stop } = await startCollector({ isShared: true });
  listen = new URL(url).host;
  prometheus = await startPrometheus({ targets: [url], alerts: { wake_ci_for: '4s', needs_input: { for: '1s' } } });
  await stop();
});

async function start({ config, ...options }: CollectorOptions = {}) {
  const host = { load: [20, 20, 20], disks: [] };
  const collector = await startCollector({
    readHost: async () => ({ ...host }),
    ...options,
    config: { listen, prometheus_url: prometheus.url, ...config },
  });
  // Connections to the last collector on this address may still be in the pool.
  await until(() => fetch(`${collector.url}/-/ready`));
  const api = async (path = '', init?: RequestInit) =>
    (await fetch(`${collector.url}/api/v1/wakes${path}`, init)).json();
  return {
    ...collector,
    api,
    arm: (request: object) => api('', { method: 'POST', body: JSON.stringify(request) }),
    run: (...args: string[]) => runCli(['wait', ...args, '--url', collector.url]),
    async wait(...args: string[]) {
      const before = (await api()).wakes.length;
      const command = spawnCli(['wait', ...args, '--url', collector.url]);
      await until(async () => expect((await api()).wakes.length, command.output.stderr).toBe(before + 1));
      return command;
    },
    async setLoad(...load: number[]) {
      host.load = load;
      await until(async () => {
        await collector.collector.probes.run(Date.now(), true);
        expect((await collector.metrics()).value('agent_host_load1')).toBe(load[0]);
      });
    },
  };
}

describe('with a real Prometheus', () => {
  test('load fires once after its hold, across a restart, with the calling session parked meanwhile', async () => {
    const first = await start({ config: { status: { hang_timeout: '1s' } } });
    // This test is the command's parent, as an agent would be.
    await first.post([
      { type: 'session_started', session: 'caller', pid: process.pid },
      { type: 'turn_started', session: 'caller' },
    ]);
    const command = await first.wait('load', '--below', '8', '--for', '2s');
    const longer = await first.arm({ kind: 'load', for_seconds: 3600 });
    await until(async () =>
      expect(await first.session('caller')).toMatchObject({ status: 'working', excuse: 'parked' }),
    );
    await first.stop();

    const second = await start({ home: first.home });
    await second.setLoad(2, 15, 18);
    expect(await command.finished).toMatchObject({ code: 0, stdout: expect.stringMatching(/^The load is 2.00.*\n$/) });
    const metrics = await second.metrics();
    expect(metrics.find('agent_wake_info').map(({ labels }) => labels.wake)).toEqual([longer.id]);
    const parks = ['spans', 'spans_woken', 'deadline_secs'].map((name) => metrics.sum(`parked_${name}_total`));
    expect(parks).toEqual([1, 1, 1800]);
  });

  test('disk fires when the volume really fills', async () => {
    const { wait } = await start();
    const folder = scratchFolder();
    const { bavail, bsize } = statfsSync(folder);
    const command = await wait('disk', '--below-gb', `${(bavail * bsize) / 1e9 - 0.15}`, '--path', folder, '--json');
    // Other tests free space as they end, so it takes as many files as it takes.
    for (let n = 0; statfsSync(folder).bavail * bsize > bavail * bsize - 0.25e9; n++) {
      writeFileSync(join(folder, `filler-${n}`), Buffer.alloc(64e6, n + 1));
    }
    const { code, stdout } = await command.finished;
    rmSync(folder, { recursive: true });
    expect([code, JSON.parse(stdout)]).toMatchObject([
      0,
      { state: 'fired', facts: { free_bytes: expect.any(Number) } },
    ]);
  });

  test('alert fires for the labels asked for, and not for others', async () => {
    const { wait, post, api } = await start();
    const command = await wait('alert', 'AgentNeedsInput', '--label', 'session=a"b');
    await wait('alert', 'AgentNeedsInput', '--label', 'session=other');
    await post([{ type: 'input_requested', session: 'a"b' }]);
    expect(await command.finished).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('AgentNeedsInput is firing'),
    });
    expect((await api()).wakes).toMatchObject([{ labels: { session: 'other' } }]);
  });

  test('ci fires for a job with no runner and for a held run, and not for a job picked up inside the debounce', async () => {
    const gh = await startGitHub();
    const { wait, post, api } = await start({ config: { github: gh.config } });
    gh.setPull({ repo, number: 7 });
    gh.setPull({ repo, number: 8 });
    gh.setRun({ repo, id: 3, status: 'in_progress', jobs: [] });
    await post([{ type: 'pull_request', session: 's', url: `${gh.url}/${repo}/pull/7` }]);
    const stuck = await wait('ci', '--session', 's');
    const held = await wait('ci', '--repo', repo, '--pr', '8');
    const pickedUp = await wait('ci', '--repo', repo, '--run', '3');
    const { id } = (await api()).wakes.find((wake) => wake.run === 3);

    const created_at = Date.now() - 27 * MINUTE;
    gh.setRun({ repo, id: 3, jobs: [{ id: 30, created_at }] });
    await until(async () => expect((await prometheus.alerts()).map((alert) => alert.labels.wake)).toContain(id));
    gh.setRun({ repo, id: 3, status: 'in_progress', jobs: [{ id: 30, created_at, status: 'in_progress' }] });
    gh.setRun({ repo, id: 1, head_sha: 'sha-7', jobs: [{ id: 10, name: 'test\x1b[2J', created_at }, { id: 11 }] });
    gh.setRun({ repo, id: 2, head_sha: 'sha-8', status: 'completed', conclusion: 'action_required' });

    const facts = /"test\?\[2J".*27 min, no runner\. http\S+ \(1 more is queued\)/;
    expect(await stuck.finished).toMatchObject({ code: 0, stdout: expect.stringMatching(facts) });
    expect(await held.finished).toMatchObject({ code: 0, stdout: expect.stringContaining('approval') });
    expect((await api(`/${id}`)).state).toBe('pending');
    gh.setRun({ repo, id: 3, status: 'completed', conclusion: 'success', jobs: [] });
    expect(await pickedUp.finished).toMatchObject({ code: 3, stdout: expect.stringContaining('has finished') });
  });
});

describe('other endings', () => {
  test('a condition that already holds returns at once, for load only as far as the averages cover the hold', async () => {
    const { run, arm, setLoad } = await start();
    expect(await run('disk', '--below-gb', '1e6')).toMatchObject({ code: 0, stdout: expect.stringMatching(/already/) });
    const stateFor = async (for_seconds: number) => (await arm({ kind: 'load', for_seconds })).state;
    await setLoad(2, 3, 9);
    expect([await stateFor(60), await stateFor(300), await stateFor(301)]).toEqual(['fired', 'fired', 'pending']);
    await setLoad(2, 3, 4);
    expect([await stateFor(900), await stateFor(901)]).toEqual(['fired', 'pending']);
  });

  test('a timeout, a cancellation and a signal each have their own exit code', async () => {
    const { run, wait, api } = await start();
    expect(await run('load', '--timeout', '1s')).toMatchObject({
      code: 124,
      stdout: expect.stringMatching(/^Timed out/),
    });
    const cancelled = await wait('load');
    await api(`/${(await api()).wakes[0].id}`, { method: 'DELETE' });
    expect((await cancelled.finished).code).toBe(4);
    const interrupted = await wait('load');
    await until(() => expect(interrupted.output.stderr).toContain('Waiting'));
    interrupted.child.kill('SIGINT');
    expect([(await interrupted.finished).code, (await api()).wakes]).toEqual([130, []]);
  });

  test('an abandoned wake expires, and stops excusing its session', async () => {
    const clock = testClock();
    const { arm, post, session, metrics } = await start({ clock });
    await post([{ type: 'turn_started', session: 's' }]);
    await arm({ kind: 'load', session: 's', lease_seconds: 60 });
    expect((await session('s'))?.park).toMatchObject({ kind: 'condition', detail: 'load below 8 for 5m' });
    clock.advance(2 * MINUTE);
    await until(async () => expect((await metrics()).sum('parked_spans_abandoned_total')).toBe(1));
    clock.advance(11 * MINUTE);
    expect((await session('s'))?.stall_reason).toBe('hung');
  });
});

describe('refusals', () => {
  test.each([
    [['ci', '--repo', repo, '--pr', '1', '--run', '2'], /--pr or --run, not both/],
    [['ci', '--repo', repo, '--pr', '1', '--queued', '30s'], /--queued: .*1m to 24h/],
    [['ci', '--repo', 'app', '--pr', '1'], /--repo: /],
    [['load', '--below', 'Infinity'], /--below: .*finite/],
    [['load', '--for', 'soon'], /--for: .*duration/],
    [['disk', '--below-gb', '1e999'], /--below-gb: .*finite/],
    [['disk', '--path', 'missing'], /--path: cannot read missing/],
    [['alert', 'AgentStalled', '--label', 'shop'], /--label: /],
  ])('wait %j is refused before anything is contacted', async (args, message) => {
    // An address that would itself be refused, if it were looked at.
    const result = await runCli(['wait', ...args, '--url', 'ftp://127.0.0.1']);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });

  test('the collector refuses what could never fire', async () => {
    const gh = await startGitHub();
    gh.setPull({ repo, number: 7 });
    const { arm, metrics } = await start({ config: { github: gh.config, limits: { wakes: 1 } } });
    expect((await arm({ kind: 'ci' })).error).toMatch(/No pull request is bound.*--pr or --run/);
    expect((await arm({ kind: 'ci', repo, run: 404 })).error).toMatch(/^--run: GitHub knows no run 404/);
    expect((await arm({ kind: 'alert', name: 'Unheard' })).error).toMatch(/Unheard is not loaded/);
    expect((await arm({ kind: 'load', session: 'nobody' })).error).toMatch(/No listed session/);
    await arm({ kind: 'load' });
    expect((await arm({ kind: 'load' })).error).toMatch(/limits.wakes/);
    expect((await metrics()).value('agent_exporter_limit_hits_total', { limit: 'wakes' })).toBe(1);
  });

  test.each([
    ['no Prometheus', { config: { prometheus_url: undefined } }, /none is configured.*--prometheus-url/],
    ['no load average', { readHost: async () => ({ disks: [] }) }, /no load average, as on Windows/],
  ])('with %s, a wake is refused', async (_, options, message) => {
    expect((await (await start(options)).arm({ kind: 'load' })).error).toMatch(message);
  });
});
