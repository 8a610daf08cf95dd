import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/cli.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { parseMetrics } from '../support/metrics.ts';
import { native } from '../support/stack/native.ts';
import { until } from '../support/until.ts';

const [HOUR, DAY] = [3_600_000, 86_400_000];
const DAYS = 40;
// Both programs work on one data folder, so they run natively even where Docker answers.
const stack = native(process.env.STACK === 'current' ? 'current' : 'oldest');
/** A zone in which it is about noon, so that no day ends during a test. */
const OFFSET = 12 - new Date().getUTCHours();
const ZONE = `Etc/GMT${OFFSET > 0 ? '-' : '+'}${Math.abs(OFFSET)}`;
const TODAY = Math.floor((Date.now() + OFFSET * HOUR) / DAY) * DAY - OFFSET * HOUR;

const callsOf = (project, times, session = project) => [
  { type: 'session_started', session, project, time: times[0] },
  ...times.map((time, i) => ({
    type: 'model_call',
    session,
    time,
    model: 'm',
    input: 100 + i,
    output: 7,
    cost_usd: 0.1 + i / 7,
  })),
];
/** The first and the last millisecond of each day, which a coarse history gives to the wrong day or to none. */
const edgesOf = (from, to) =>
  Array.from({ length: from - to }, (_, i) => TODAY - (from - i) * DAY).flatMap((start) => [start, start + DAY - 1]);

function host(config = {}) {
  const home = scratchFolder();
  const file = append(join(home, 'config.yml'), [{ sources: [`native=${home}/logs`], ...config }]);
  const write = (name, records) => append(join(home, 'logs', `${name}.jsonl`), records);
  async function run(...args: string[]) {
    const result = await runCli([...args, '--config', file], { home });
    expect(result.code, result.stderr).toBe(0);
    return result.stdout;
  }
  return { home, file, write, run };
}

const lastValues = (text) =>
  new Map([...text.matchAll(/^(\w+\{.*\}) (\S+) \d+$/gm)].map(([, series, value]) => [series, Number(value)]));

test('each series starts at 0, and ends with the labels and the value of the live one, past a limit too', async () => {
  const { home, file, write, run } = host({ limits: { label_values: 3 }, user: 'ana', teams: { web: ['ana'] } });
  const names = ['a', 'b', 'c', 'd', 'a', 'e"\\`\n'];
  write(
    'all',
    names.flatMap((name, i) => callsOf(name, [TODAY - (12 - 2 * i) * HOUR], `s${i}`)),
  );
  const text = await run('backfill', '--label', 'job=j"');
  expect(text).toMatch(/\n# EOF\n$/);
  const firsts = lastValues(text.split('\n').reverse().join('\n'));
  expect(new Set(firsts.values())).toEqual(new Set([0]));

  const ends = parseMetrics([...lastValues(text)].map((sample) => sample.join(' ')).join('\n'));
  const live = await (await startCollector({ home, file })).metrics();
  const counters = live.samples.filter(({ name }) => /^model_.*_total$/.test(name));
  expect(counters.map(({ labels }) => labels.project)).toContain('other');
  expect(ends.samples).toHaveLength(counters.length);
  for (const { name, labels, value } of counters) {
    const end = ends.value(name, { ...labels, job: 'j"' });
    expect(end).toBeCloseTo(value, 7);
    expect(end).toBeLessThanOrEqual(value);
  }
});

test('a history that is too long to hold keeps every call in its step and its project', async () => {
  const { home, file, write, run } = host();
  const start = TODAY - 3 * DAY;
  const times = Array.from({ length: 700 }, (_, i) => start + i * 300_000);
  write('a', callsOf('first', [start]));
  // Many sessions and pages of steps, in no order of time.
  write(
    'a',
    times.flatMap((_, i) => callsOf('shop', [times[(i * 37) % times.length]], `s${i}`)),
  );
  write('b', [{ type: 'model_call', session: 'first', model: 'm', input: 1, padding: 'x'.repeat(500_000) }]);
  write('c', [{ type: 'model_call', session: 'first', time: start + DAY, model: 'm', input: 1 }]);
  const text = await run('backfill');
  const callsIn = (project) =>
    new Map(
      [...text.matchAll(new RegExp(`^model_calls_total\\{.*project="${project}".*\\} (\\d+) (\\d+)$`, 'gm'))].map(
        ([, value, time]) => [time * 1000, Number(value)],
      ),
    );
  const [shop, first] = [callsIn('shop'), callsIn('first')];
  expect(times.map((time) => shop.get(time + 299_000))).toEqual(times.map((_, i) => i + 1));
  // The call with no time takes that of its session's last event.
  expect([first.get(start + DAY - 1000), first.get(start + DAY + 299_000)]).toEqual([1, 3]);

  const refused = await runCli(['backfill', '--config', file], { home, env: { TMPDIR: join(home, 'missing') } });
  expect([refused.code, refused.stdout.length]).toEqual([1, 0]);
  expect(refused.stderr).toMatch(/^error: .*Set TMPDIR/);
});

test('--since leaves out earlier samples, and the end stays as it is', async () => {
  const { write, run } = host();
  write('all', callsOf('shop', edgesOf(9, 0)));
  const since = new Date(TODAY - 2 * DAY).toISOString().slice(0, 10);
  const [whole, recent] = await Promise.all([run('backfill'), run('backfill', '--since', since)]);
  expect(/ (\d+)$/m.exec(recent)[1]).toBe(`${Date.parse(since) / 1000 + 1}`);
  expect(lastValues(recent)).toEqual(lastValues(whole));
});

test.each([
  [['--label', 'job'], 'expected NAME=VALUE'],
  [['--label', '__name__=x'], 'expected NAME=VALUE'],
  [['--label', 'a=1', '--label', 'a=2'], 'given twice'],
  [['--label', 'project=x'], 'their own "project"'],
])('%j is refused', async (args, message) => {
  expect(await runCli(['backfill', ...args])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test("a history that would lack the collector's owners is refused", async () => {
  const { home, file, write, run } = host({ user: 'ana' });
  write('shop', callsOf('shop', [TODAY - DAY]));
  const { url } = await startCollector({ home, file });
  const instance = new URL(url).host;
  const static_configs = [{ targets: [instance] }];
  const config = { scrape_configs: [{ job_name: 'agents', scrape_interval: '1s', static_configs }] };
  const prometheus = await stack.serve('prometheus', ['--config.file=c.yml'], { 'c.yml': JSON.stringify(config) });
  onTestFinished(prometheus.stop);
  const labels = ['--label', 'job=agents', '--label', `instance=${instance}`];
  const args = ['backfill', '--prometheus-url', prometheus.url, ...labels, join(home, 'logs')];

  await until(async () =>
    expect(await runCli(args)).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('--config') }),
  );
  expect(await run(...args)).toContain('user="ana"');
}, 60_000);

test('increase() equals usage on each day and overall, whether the collector starts before or after', async () => {
  const data = scratchFolder();
  const labels = (instance) => ['--label', 'job=agents', '--label', `instance=${instance}`];
  async function addBlocks(text) {
    const args = ['tsdb', 'create-blocks-from', 'openmetrics', '--max-block-duration=744h', 'history.om', data];
    expect(await stack.run('promtool', args, { files: { 'history.om': text } })).toMatchObject({ code: 0 });
  }
  const hosts = { after: host(), before: host() };
  for (const { write } of Object.values(hosts)) {
    write('shop', callsOf('shop', [...edgesOf(DAYS, 0), ...Array.from({ length: 30 }, (_, i) => TODAY + i * 60_000)]));
    write('once', callsOf('once', [TODAY - 3 * DAY - 60_000]));
  }
  await addBlocks(await hosts.after.run('backfill', ...labels('after')));

  // The collector counts one log that is then deleted, and never sees another, which comes back from an archive.
  const deleted = hosts.before.write('deleted', callsOf('shop', edgesOf(DAYS, DAYS - 5), 'deleted'));
  hosts.before.write('api', callsOf('api', edgesOf(6, 2)));
  const archive = append(join(scratchFolder(), 'old.jsonl'), callsOf('api', edgesOf(20, 4), 'old'));
  const withArchive = ['--source', `native=${archive}`, '--source', `native=${hosts.before.home}/logs`];
  const targets = [];
  for (const [instance, { home, file }] of Object.entries(hosts)) {
    const { url } = await startCollector({ home, file });
    targets.push({ targets: [new URL(url).host], labels: { instance } });
  }
  const config = { scrape_configs: [{ job_name: 'agents', scrape_interval: '1s', static_configs: targets }] };
  async function start() {
    const args = ['--config.file=config.yml', `--storage.tsdb.path=${data}`, '--storage.tsdb.retention.time=62d'];
    const server = await stack.serve('prometheus', args, { 'config.yml': JSON.stringify(config) });
    onTestFinished(server.stop);
    return server;
  }
  let prometheus = await start();
  async function ask(query) {
    const { data } = await (await fetch(`${prometheus.url}/api/v1/query?${new URLSearchParams({ query })}`)).json();
    return Number(data.result[0]?.value[1] ?? 0);
  }
  async function workLive(project) {
    const calls = `sum(model_calls_total{project="${project}"})`;
    const before = await ask(calls);
    for (const { write } of Object.values(hosts))
      write(`live-${project}`, callsOf(project, [Date.now()], `live-${project}`));
    await until(async () => expect(await ask(calls)).toBe(before + 2));
  }
  await until(async () => expect(await ask('count(agent_exporter_lines_total{agent="native"})')).toBe(2));
  await workLive('new');
  rmSync(deleted);

  const joining = ['backfill', ...withArchive, '--prometheus-url', prometheus.url];
  const refused = await runCli([...joining, '--label', 'job=agents']);
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--label instance=before --label job=agents'),
  });
  const history = await hosts.before.run(...joining, ...labels('before'));
  await prometheus.stop();
  await addBlocks(history);
  prometheus = await start();
  await workLive('shop');

  const now = Date.now();
  for (const [instance, { run }] of Object.entries(hosts)) {
    const sources = instance === 'before' ? withArchive : [];
    const { rows, total } = JSON.parse(
      await run('usage', '--json', '--since', '2020-01-01', '--timezone', ZONE, ...sources),
    );
    expect(rows).toHaveLength(DAYS + 1);
    const ranges = rows.map((row) => [row, Date.parse(row.day) - OFFSET * HOUR, DAY]);
    for (const [row, from, length] of [...ranges, [total, TODAY - 50 * DAY, 51 * DAY]]) {
      const end = Math.min(from + length, now);
      for (const [field, name, more = ''] of [
        ['cost_usd', 'model_cost_usd_total'],
        ['calls', 'model_calls_total'],
        ['input', 'model_tokens_total', 'type="input"'],
      ]) {
        const increase = await ask(
          `sum(increase(${name}{instance="${instance}",${more}}[${end - from}ms] @ ${end / 1000}))`,
        );
        expect(Math.abs(increase / row[field] - 1), `${instance} ${row.day} ${field}`).toBeLessThan(0.01);
      }
    }
    // No moment of the history is further from a sample than the lookback.
    const present = `count(model_cost_usd_total{instance="${instance}",project="shop"})`;
    expect(await ask(`count_over_time(${present}[30d:7m] @ ${now / 1000})`)).toBeGreaterThanOrEqual(
      Math.floor((30 * 1440) / 7),
    );
  }
}, 180_000);
