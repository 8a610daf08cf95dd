import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { spawnCollector } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { hostHas } from '../support/host.ts';
import { until } from '../support/until.ts';

const call = (output: number) => ({ type: 'model_call', session: 's', output });
const AS_PROMETHEUS = { 'X-Prometheus-Scrape-Timeout-Seconds': '10' };
const tokens = async (collector, headers?) => (await collector.metrics(headers)).sum('model_tokens_total');
const writable = async (collector) => (await collector.metrics()).value('agent_exporter_state_writable');

const UNSHARE = ['--user', '--map-root-user', '--mount'];
const hasNamespaces = spawnSync('unshare', [...UNSHARE, 'mount', '-t', 'tmpfs', 'none', scratchFolder()]).status === 0;

/** A tmpfs of 1 MB in a namespace of its own, which needs no root. Other processes reach it through /proc. */
async function smallDisk() {
  const mount = scratchFolder();
  const script =
    'mount -t tmpfs -o size=1m none "$0" && echo mounted && while read -r mode; do mount -o "remount,$mode" "$0"; echo $?; done';
  const holder = spawn('unshare', [...UNSHARE, 'sh', '-c', script, mount]);
  onTestFinished(() => void holder.kill());
  await once(holder.stdout, 'data');
  const folder = `/proc/${holder.pid}/root${mount}`;
  const filler = join(folder, 'filler');
  const remount = async (mode: string) => {
    holder.stdin.write(`${mode}\n`);
    expect(String(await once(holder.stdout, 'data')).trim()).toBe('0');
  };
  const fill = () => expect(() => fs.writeFileSync(filler, Buffer.alloc(2 ** 21))).toThrow(/ENOSPC/);
  return {
    folder,
    full: { begin: fill, end: () => fs.rmSync(filler) },
    'read-only': { begin: () => remount('ro'), end: () => remount('rw') },
  };
}

describe.runIf(hostHas('mount namespaces', hasNamespaces)).each(['full', 'read-only'])(
  'on a state disk that is %s',
  (fault) => {
    const manyCalls = Array.from({ length: 100 }, () => call(10));

    async function setUp() {
      const disk = await smallDisk();
      const home = scratchFolder();
      const log = append(join(home, 'events.jsonl'), [call(1)]);
      const start = () => spawnCollector(['--source', `native=${log}`, '--state-dir', disk.folder], { home });
      return { log, start, outage: disk[fault] };
    }

    test('it keeps serving, refuses posts, says so, and recovers', async () => {
      const { log, start, outage } = await setUp();
      const collector = await start();
      await outage.begin();
      expect((await collector.post(manyCalls)).status).toBe(503);
      expect(await writable(collector)).toBe(0);
      append(log, [call(2), { type: 'input_requested', session: 's' }]);
      await until(async () => expect((await collector.session('s'))?.status).toBe('needs_input'));
      expect(await tokens(collector)).toBe(3);
      await outage.end();
      expect(await writable(collector)).toBe(1);
      expect((await collector.post(manyCalls)).status).toBe(200);
      collector.child.kill('SIGKILL');
      await collector.finished;
      expect(await tokens(await start())).toBe(1003);
    });

    test('a scraper sees no counter fall when it is killed and what it could not save is gone', async () => {
      const { log, start, outage } = await setUp();
      const first = await start();
      await outage.begin();
      const manySessions = manyCalls.map((event, i) => ({ ...event, session: `s${i}` }));
      append(log, manySessions);
      await until(async () => expect(await tokens(first)).toBe(1001));
      expect(await tokens(first, AS_PROMETHEUS)).toBe(1);
      first.child.kill('SIGKILL');
      await first.finished;
      fs.rmSync(log);
      const second = await start();
      expect(await tokens(second, AS_PROMETHEUS)).toBe(1);
      await outage.end();
      append(log, [call(5)]);
      await until(async () => expect(await tokens(second, AS_PROMETHEUS)).toBe(6));
    });

    test('a first start serves its counters, and saves them once it can', async () => {
      const { log, start, outage } = await setUp();
      await outage.begin();
      const first = await start();
      expect([await tokens(first, AS_PROMETHEUS), await writable(first)]).toEqual([1, 0]);
      await outage.end();
      expect(await writable(first)).toBe(1);
      first.child.kill('SIGKILL');
      await first.finished;
      fs.rmSync(log);
      expect(await tokens(await start())).toBe(1);
    });
  },
);

test("a scraper's counters wait at their saved values while nothing can be saved, and then catch up", async () => {
  const home = scratchFolder();
  const log = append(join(home, 'events.jsonl'), [call(1)]);
  const collector = await startCollector({ home, config: { sources: [`native=${log}`] } });
  fs.rmSync(collector.stateDir, { recursive: true });
  fs.writeFileSync(collector.stateDir, 'in the way');
  append(log, [call(10)]);
  await collector.catchUp();
  expect([await tokens(collector, AS_PROMETHEUS), await tokens(collector)]).toEqual([1, 11]);
  fs.rmSync(collector.stateDir);
  expect(await tokens(collector, AS_PROMETHEUS)).toBe(11);
});

test('a checkpoint that is deleted under a quiet collector is written again', async () => {
  const first = await startCollector();
  await first.post([call(1)]);
  first.collector.ledger.commit();
  fs.rmSync(join(first.stateDir, 'checkpoint'));
  await first.stop();
  expect(await tokens(await startCollector({ home: first.home }))).toBe(1);
});

test('SIGTERM lets a post under way finish, reads the last lines and saves', async () => {
  const home = scratchFolder();
  const log = append(join(home, 'events.jsonl'), [call(1)]);
  const first = await spawnCollector(['--source', `native=${log}`], { home });
  const post = request(`${first.url}/api/v1/events`, { method: 'POST', headers: { Expect: '100-continue' } });
  await once(post, 'continue');
  append(log, [call(10)]);
  first.child.kill('SIGTERM');
  const [response] = await once(post.end(jsonLines([call(100)])), 'response');
  expect(response.resume().statusCode).toBe(200);
  expect((await first.finished).code).toBe(0);
  fs.rmSync(log);
  expect(await tokens(await spawnCollector([], { home }))).toBe(111);
});
