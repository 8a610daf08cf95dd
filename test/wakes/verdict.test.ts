// A rule's word can be a scrape and an evaluation old. Here Prometheus keeps saying that every wake fires.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { WAKE_ALERTS } from '../../src/wakes/wake.ts';
import { runCli } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { startGitHub } from '../support/github.ts';

const repo = 'acme/app';

async function eagerPrometheus() {
  const alerts = [];
  const groups = [{ rules: Object.values(WAKE_ALERTS).map((name) => ({ name })) }];
  const server = createServer((_, response) => response.end(JSON.stringify({ data: { alerts, groups } })));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, alerts };
}

async function start({ prometheus, clock = testClock(), config, home } = {}) {
  prometheus ??= await eagerPrometheus();
  const host = { load: [2, 20, 20], disks: [] };
  const running = await startCollector({
    home,
    clock,
    readHost: async () => ({ ...host }),
    config: { prometheus_url: prometheus.url, ...config },
  });
  const { probes, wakes } = running.collector;
  return {
    ...running,
    prometheus,
    clock,
    host,
    async arm(request) {
      const reply = await fetch(`${running.url}/api/v1/wakes`, { method: 'POST', body: JSON.stringify(request) });
      const wake = await reply.json();
      prometheus.alerts.push({ state: 'firing', labels: { wake: wake.id, alertname: WAKE_ALERTS[request.kind] } });
      return wake;
    },
    /** Lets time pass, and returns how many wakes are still pending. */
    async pendingAfter(seconds) {
      await probes.run(clock());
      clock.advance(seconds * 1000);
      await probes.run(clock());
      await wakes.run();
      return wakes.pending().length;
    },
  };
}

test('a spike between two scrapes restarts the hold', async () => {
  const { arm, host, pendingAfter } = await start();
  await arm({ kind: 'load', for_seconds: 120 });
  host.load = [9, 20, 20];
  expect(await pendingAfter(100)).toBe(1);
  host.load = [2, 20, 20];
  expect([await pendingAfter(30), await pendingAfter(120)]).toEqual([1, 0]);
});

test("a collector's restart restarts the hold, even before the next scrape", async () => {
  const { arm, stop, home, prometheus, clock } = await start();
  await arm({ kind: 'load', for_seconds: 120 });
  await stop();
  clock.advance(130_000);
  const { pendingAfter } = await start({ home, prometheus, clock });
  expect([await pendingAfter(1), await pendingAfter(120)]).toEqual([1, 0]);
});

test('a failing GitHub is asked again at the next poll, and not every second', async () => {
  const gh = await startGitHub();
  gh.setPull({ repo, number: 7 });
  const { arm, pendingAfter } = await start({ config: { github: { ...gh.config, poll_interval: '2m' } } });
  await arm({ kind: 'ci', repo, pr: 7 });
  gh.setFault({ status: 502 });
  await pendingAfter(15);
  const before = gh.requests.length;
  for (let second = 0; second < 5; second++) await pendingAfter(1);
  expect(gh.requests.length).toBe(before);

  gh.setFault();
  gh.setRun({ repo, id: 1, head_sha: 'sha-7', status: 'completed', conclusion: 'action_required' });
  expect(await pendingAfter(120)).toBe(0);
});

test('a pull request on another host is not taken for the one of that number on GitHub', async () => {
  const gh = await startGitHub();
  gh.setPull({ repo, number: 7 });
  const { arm, post } = await start({ config: { github: gh.config } });
  await post([{ type: 'pull_request', session: 's', url: `http://127.0.0.1:1/${repo}/pull/7` }]);
  expect((await arm({ kind: 'ci', session: 's' })).error).toMatch(/No pull request.*--pr or --run/);
  expect(gh.requests).toEqual([]);
});

test('an unknown session is refused by its flag', async () => {
  expect((await (await start()).arm({ kind: 'load', session: 'nobody' })).error).toMatch(/^--session: No listed/);
});

test("a percent sign in Prometheus' password does not stop the collector", async () => {
  const prometheus = await eagerPrometheus();
  const { arm } = await start({ prometheus, config: { prometheus_url: prometheus.url.replace('//', '//me:100%@') } });
  expect((await arm({ kind: 'load' })).state).toBe('pending');
});

test('wait says at once that its timeout is shorter than the hold', async () => {
  const { url } = await start({ clock: Date.now });
  const { code, stderr } = await runCli(['wait', 'load', '--for', '1h', '--timeout', '100ms', '--url', url]);
  expect([code, stderr]).toEqual([124, expect.stringMatching(/will time out first.*--timeout.*--for/)]);
});
