// The limits on label values, series and listed sessions.
import { join } from 'node:path';
import { pino } from 'pino';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Random } from '../../bench/support/random.ts';
import { Ledger } from '../../src/collector/ledger.ts';
import { replay } from '../../src/collector/replay/replay.ts';
import { loadConfig } from '../../src/config/load.ts';
import { prometheusText } from '../../src/metrics/text.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { parseMetrics } from '../support/metrics.ts';
import { startPrometheus } from '../support/stack.ts';
import { until } from '../support/until.ts';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const HITS = 'agent_exporter_limit_hits_total';
const COST = 'model_cost_usd_total';
const SCRAPER = { 'X-Prometheus-Scrape-Timeout-Seconds': '10' };

/** Work in which every open label has this value. */
const work = (name: string, time?: number) =>
  [
    { type: 'session_started', project: name },
    { type: 'model_call', model: name, input: 1, cost_usd: 1, duration_seconds: 2 },
    { type: 'tool_started', call: 'c', tool: name },
    { type: 'quota', profile: name, window: name, used_ratio: 0.5 },
    { type: 'session_ended' },
  ].map((event) => ({ ...event, agent: name, session: 'main', time }));

const history = (count: number, time: number) => Array.from({ length: count }, (_, i) => work(`old-${i}`, time)).flat();
const logOf = (events: object[]) => append(join(scratchFolder(), 'events.jsonl'), events);
const valuesOf = (metrics, label: string) => new Set(metrics.find(COST).map(({ labels }) => labels[label]));

function expectNamed(metrics, name: string) {
  expect(metrics.value(COST, { agent: name, project: name, model: name })).toBe(1);
  expect(metrics.value('agent_tool_calls_total', { agent: name, tool: name })).toBe(1);
  expect(metrics.value('agent_quota_used_ratio', { agent: name, profile: name, window: name })).toBe(0.5);
}

describe('label values', () => {
  const old = history(250, Date.now() - 200 * DAY);
  const today = work('shop', Date.now());

  test.each([
    ['before', [...old, ...today]],
    ['after', [...today, ...old]],
  ])("with history read %s it, today's work has its names, and the sums are whole", async (_, events) => {
    const log = logOf(events);
    const replayed = await replay([log], { config: loadConfig(undefined, {}) });
    const started = await startCollector({ config: { sources: [`native=${log}`] } });
    for (const metrics of [parseMetrics(prometheusText(replayed.snapshot)), await started.metrics(SCRAPER)]) {
      expectNamed(metrics, 'shop');
      for (const name of [COST, 'agent_tool_calls_total', 'model_call_duration_seconds_count'])
        expect(metrics.sum(name)).toBe(251);
      expect(valuesOf(metrics, 'project').size).toBe(201);
    }
  });

  test('so it has with an older checkpoint whose values are spent, and no series falls or grows', async () => {
    const stateDir = scratchFolder();
    const ledger = new Ledger(stateDir, loadConfig(undefined, {}), pino({ enabled: false }));
    const names = Array.from({ length: 200 }, (_, i) => `old-${i}`);
    const { series, labelValues } = ledger.state.tables;
    for (const label of ['agent', 'project', 'model', 'tool', 'profile', 'window']) labelValues.set(label, names);
    for (const name of [...names, 'other']) series.set([COST, name, name, name].join('\n'), 3);
    ledger.phase = 'running';
    ledger.commit();

    const collector = await startCollector({ stateDir, config: { sources: [`native=${logOf(today)}`] } });
    const metrics = await collector.metrics();
    expectNamed(metrics, 'shop');
    expect(metrics.find(COST).filter(({ value }) => value === 3)).toHaveLength(201);
  });

  test("a session's agent is its own past the cap, which holds only for counters", async () => {
    const collector = await startCollector({ config: { limits: { label_values: 1 } } });
    await collector.post([
      ...work('first'),
      { type: 'turn_started', agent: 'x', session: 'main' },
      { type: 'input_requested', agent: 'x', session: 'main' },
      { type: 'turn_started', agent: 'y', session: 'main' },
      { type: 'turn_ended', agent: 'y', session: 'main' },
    ]);
    const metrics = await collector.metrics();
    expect(metrics.value('agent_session_status', { agent: 'x', status: 'needs_input' })).toBe(1);
    expect(metrics.value('agent_session_status', { agent: 'y', status: 'idle' })).toBe(1);
    expect(metrics.sum('agent_turns_total', { agent: 'other' })).toBe(1);
  });

  test('a value that returns within a day carries on, and after it starts from 0', async () => {
    const clock = testClock();
    const collector = await startCollector({ clock, config: { limits: { label_values: 1 } } });
    const seenAfter = async (ms: number, name?: string) => {
      clock.advance(ms);
      if (name) await collector.post(work(name));
      const values = [];
      for (let i = 0; i < 5; i++) values.push((await collector.metrics(SCRAPER)).value(COST, { project: 'a' }));
      return [...new Set(values)];
    };
    expect(await seenAfter(0, 'a')).toEqual([1]);
    expect(await seenAfter(2 * HOUR, 'b')).toEqual([1]);
    expect(await seenAfter(2 * HOUR, 'a')).toEqual([2]);
    expect(await seenAfter(2 * HOUR, 'b')).toEqual([2]);
    expect(await seenAfter(DAY)).toEqual([undefined]);
    expect(await seenAfter(2 * HOUR, 'a')).toEqual([0, 1]);
    expect((await collector.metrics()).sum(COST)).toBe(5);
  });

  test.each([1, 2, 3])('seed %i: through churn and restarts, each dollar is one increase', async (seed) => {
    const random = new Random(seed);
    const pick = (count: number) => random.between(0, count - 1);
    const options = { home: scratchFolder(), clock: testClock(), config: { limits: { label_values: 3, series: 40 } } };
    let collector = await startCollector(options);
    let [spent, increase] = [0, 0];
    let last = new Map<string, number>();
    const scrape = () => {
      const totals = [...collector.collector.snapshot('scraper').totals] as [string, number][];
      const costs = new Map(totals.filter(([key]) => key.startsWith(COST)));
      for (const [key, value] of costs) {
        expect(value).toBeGreaterThanOrEqual(last.get(key) ?? 0);
        increase += value - (last.get(key) ?? value);
      }
      last = costs;
    };
    scrape();
    for (let step = 0; step < 200; step++) {
      options.clock.advance(pick(3) * HOUR);
      const fields = { agent: `a${pick(5)}`, session: `s${step}` };
      await collector.post([
        { type: 'session_started', project: `p${pick(20)}`, ...fields },
        { type: 'model_call', model: `m${pick(8)}`, input: 1, cost_usd: 1, ...fields },
      ]);
      spent++;
      if (pick(2) === 0) scrape();
      if (pick(40) > 0) continue;
      await collector.stop();
      collector = await startCollector(options);
    }
    for (let i = 0; i < 3; i++) scrape();
    const metrics = await collector.metrics();
    expect([increase, metrics.sum(COST), metrics.sum('model_calls_total')]).toEqual([spent, spent, spent]);
    expect(metrics.text).toContain('project="retired~');
    expect(valuesOf(metrics, 'project').size).toBeLessThan(10);
  });

  test('a real Prometheus sees no burst when values are retired, and loses nothing', async () => {
    const clock = testClock();
    const config = { limits: { label_values: 5 }, sources: [`native=${logOf(history(5, clock() - 9 * DAY))}`] };
    const collector = await startCollector({ clock, config });
    const prometheus = await startPrometheus({ targets: [collector.url] });
    onTestFinished(prometheus.stop);
    const reaches = (expression: string, value: number) =>
      until(async () => expect((await prometheus.query(expression))[0]?.value).toBe(value));
    await reaches(`sum(${COST})`, 5);

    await collector.post(['a', 'b', 'c'].flatMap((name) => work(name)));
    await reaches(`sum(${COST})`, 8);
    clock.advance(DAY);
    await reaches(`sum(${COST})`, 5);
    await collector.post(work('old-0'));
    await reaches(`sum(${COST})`, 6);

    await reaches(`sum(round(increase(${COST}[5m])))`, 4);
    expect((await collector.metrics()).sum(COST)).toBe(9);
  }, 120_000);
});

describe('series', () => {
  const pairs = (prefix: string, time?: number) =>
    Array.from({ length: 100 }, (_, i) => [
      { type: 'session_started', session: `${prefix}${i}`, project: `${prefix}${i % 10}`, time },
      { type: 'model_call', session: `${prefix}${i}`, model: `m${Math.floor(i / 10)}`, input: 1, cost_usd: 1, time },
    ]).flat();

  test('past the limit, work is counted under other, until older work has gone idle', async () => {
    const clock = testClock();
    const collector = await startCollector({ clock, config: { limits: { series: 100 } } });
    await collector.post(pairs('p'));
    const full = await collector.metrics();
    expect(full.samples.filter(({ name }) => name.startsWith('model_')).length).toBeLessThan(110);
    expect([full.sum(COST), full.sum('model_tokens_total')]).toEqual([100, 100]);
    expect(full.sum(HITS, { limit: 'series' })).toBeGreaterThanOrEqual(full.sum(COST, { project: 'other' }));

    clock.advance(2 * HOUR);
    await collector.post(work('shop'));
    const later = await collector.metrics();
    expectNamed(later, 'shop');
    expect(later.sum(COST)).toBe(101);
  });
});

describe('sessions', () => {
  const many = (count: number, type: string) =>
    Array.from({ length: count }, (_, i) => ({ type, session: `${type}-${i}` }));
  const config = { limits: { sessions: 2, listed_sessions: 10 } };

  test('all that need attention have series, past the limit too', async () => {
    const collector = await startCollector({ config });
    await collector.post([...many(3, 'turn_started'), ...many(4, 'input_requested')]);
    const metrics = await collector.metrics();
    expect(metrics.sum('agent_session_status', { status: 'needs_input' })).toBe(4);
    expect([metrics.find('agent_session_info').length, metrics.sum('agent_sessions')]).toEqual([4, 7]);
  });

  test('a flood unlists the idle and then its own newest, never one that needs attention, and is all counted', async () => {
    const collector = await startCollector({ config });
    await collector.post([
      ...many(3, 'session_started'),
      { type: 'turn_started', session: 'hung', time: Date.now() - HOUR },
      { type: 'turn_started', session: 'busy' },
      ...many(100, 'turn_started').flatMap((event) => [event, { ...event, type: 'model_call', cost_usd: 1 }]),
      { type: 'input_requested', session: 'asking' },
    ]);
    expect(collector.collector.listed().length).toBeLessThanOrEqual(12);
    const ids = (await collector.sessions()).map(({ id }) => id);
    expect(ids).toEqual(['asking', 'hung', 'busy', ...many(7, 'turn_started').map(({ session }) => session)]);
    const metrics = await collector.metrics();
    expect(metrics.sum(COST)).toBe(100);
    expect(metrics.sum(HITS, { limit: 'listed_sessions' })).toBeGreaterThanOrEqual(96);
    expect(metrics.sum(HITS, { limit: 'active_sessions' })).toBeGreaterThanOrEqual(93);
  });

  test('idle sessions that make room are not counted as active ones', async () => {
    const collector = await startCollector({ config });
    await collector.post(many(30, 'session_started'));
    const metrics = await collector.metrics();
    expect(metrics.sum(HITS, { limit: 'listed_sessions' })).toBe(20);
    expect(metrics.sum(HITS, { limit: 'active_sessions' })).toBe(0);
  });

  test('a replay lists them all', async () => {
    const { snapshot } = await replay([logOf(many(30, 'turn_started'))], { config: loadConfig(undefined, config) });
    expect(snapshot.sessions).toHaveLength(30);
  });
});
