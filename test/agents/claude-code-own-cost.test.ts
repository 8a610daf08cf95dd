// Claude Code's own figure, in the `result` lines of its stream.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { stream } from '../../src/agents/claude-code/stream.ts';
import { loadConfig } from '../../src/config/load.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { replay, replayLines } from '../support/replay.ts';
import { pathsOf, RECORDED } from '../support/scenarios.ts';

const COST = 'model_cost_usd_total';
const pricedAt = (usd: number, ...names: string[]) => {
  const price = { input: usd, output: usd, cache_read: usd, cache_write: usd };
  return loadConfig(undefined, { models: Object.fromEntries(names.map((name) => [name, price])) });
};

const line = (type: string, uuid: string, fields = {}) => ({ type, uuid, session_id: 's', ...fields });
const response = (id: string, model: string, input_tokens = 1000) =>
  line('assistant', id, { request_id: `r${id}`, message: { id, model, usage: { input_tokens }, content: [] } });
const share = (costUSD: number, inputTokens = 1000) => ({ costUSD, inputTokens });
const result = (id: string, modelUsage: Record<string, { costUSD: number }>, fields = {}) => {
  const total_cost_usd = Object.values(modelUsage).reduce((sum, { costUSD }) => sum + costUSD, 0);
  return line('result', `end${id}`, { total_cost_usd, modelUsage, usage: { input_tokens: 1000 }, ...fields });
};

describe('a stream alone', () => {
  test.each([
    ['no price', undefined],
    ['a lower price', pricedAt(1, 'm')],
    ['a higher price', pricedAt(9000, 'm')],
  ])('gives the figure for a model with %s', async (_name, config) => {
    const { sum, sessions } = await replayLines(
      [response('1', 'm'), result('1', { m: share(2) })],
      config && { config },
    );
    expect([sum(COST, { model: 'm' }), sessions[0].cost_usd, sum('model_unpriced_calls_total')]).toEqual([2, 2, 0]);
  });

  test.each([
    ['that run on', result('2', { m: share(5, 2000) }), 5],
    ['that restart lower', result('2', { m: share(1) }), 3],
    ['that restart higher', result('2', { m: share(5) }), 7],
    ['with no split by model', result('2', {}, { total_cost_usd: 5 }), 5],
    ['that are printed twice', result('1', { m: share(2) }), 2],
  ])('follows totals %s', async (_name, second, usd) => {
    const { sum } = await replayLines([response('1', 'm'), result('1', { m: share(2) }), response('2', 'm'), second]);
    expect(sum(COST)).toBe(usd);
  });

  test.each([
    ['an interrupt', [result('2', { m: share(3, 1500) }, { subtype: 'error_during_execution' })]],
    ['a retry', [line('system', 'retry', { subtype: 'api_retry' }), result('2', { m: share(3, 1500) })]],
  ])('does not take totals for restarted when %s leaves a response out of them', async (_name, end) => {
    const { sum } = await replayLines([response('1', 'm'), result('1', { m: share(2) }), response('2', 'm'), ...end]);
    expect(sum(COST)).toBe(3);
  });

  test("adds the price of a turn that has no figure to the earlier turns' figures", async () => {
    const lines = [response('1', 'm'), result('1', { m: share(2) }), response('2', 'm')];
    expect((await replayLines(lines, { config: pricedAt(1000, 'm') })).sum(COST)).toBe(3);
  });

  test('leaves out what a resumed or forked session carries over', async () => {
    const end = result('1', { m: share(9, 8000) }, { model_usage_since_last_result: { m: share(2) } });
    expect((await replayLines([response('1', 'm'), end])).sum(COST)).toBe(2);
  });

  test('splits it by model, under the names that responses give', async () => {
    const end = result('1', { 'big[1m]': share(2), small: share(1) });
    const { sum } = await replayLines([response('1', 'big-20260101'), end]);
    expect([sum(COST, { model: 'big-20260101' }), sum(COST, { model: 'small' })]).toEqual([2, 1]);
  });

  test('falls back on the price table when the figure is zero', async () => {
    const lines = [response('1', 'm'), result('1', { m: share(0) })];
    expect((await replayLines(lines, { config: pricedAt(1000, 'm') })).sum(COST)).toBe(1);
  });

  test('prices the calls of a turn that lasts, and then adds the rest of the figure', async () => {
    const clock = testClock();
    const { post, metrics } = await startCollector({ clock, config: { models: { m: { input: 1000, output: 1000 } } } });
    await post([response('1', 'm'), response('2', 'unlisted')], 'format=claude-code&stream=run');
    expect((await metrics()).value(COST)).toBeUndefined();
    clock.advance(300_000);
    const later = await metrics();
    expect([later.sum(COST), later.sum('model_unpriced_calls_total')]).toEqual([1, 1]);
    await post([result('1', { m: share(3) })], 'format=claude-code&stream=run');
    expect((await metrics()).sum(COST)).toBe(3);
  });

  test('follows the totals across a restart in the middle of a turn', async () => {
    const options = { clock: testClock(), config: { models: { m: { input: 9000, output: 9000 } } } };
    const query = 'format=claude-code&stream=run';
    const first = await startCollector(options);
    await first.post([response('1', 'm'), result('1', { m: share(2) }), response('2', 'm')], query);
    await first.stop();
    const { post, metrics } = await startCollector({ ...options, stateDir: first.stateDir });
    await post([result('2', { m: share(5, 2000) })], query);
    options.clock.advance(300_000);
    const { sum } = await metrics();
    expect([sum(COST), sum('model_calls_total')]).toEqual([5, 2]);
  });

  test('keeps to the price table in a state that was saved before figures were read', () => {
    const state = { session: 's', timers: [], intents: [], youngTasks: [] };
    const events = [];
    for (const row of [response('1', 'm'), result('1', { m: share(2) })])
      stream.decode(row, state, (e) => events.push(e));
    expect(events.filter(({ type }) => type === 'model_call')).toHaveLength(2);
    expect(events.filter(({ type, cost_follows }) => type === 'cost' || cost_follows)).toEqual([]);
  });
});

const MODELS = ['opus-5-6', 'sonnet-4-5', 'sonnet-4-6', 'haiku-4-5', 'haiku-4-5-20251001'].map(
  (name) => `claude-${name}`,
);
const streamed = RECORDED.find(({ agent }) => agent === 'claude-code').scenarios.filter(
  // One has no result, and the other has turns that no stream shows.
  ({ name, channels }) => channels.some((each) => each.name === 'stream') && !/server-hang|context-1m/.test(name),
);

test.each(streamed)('the figure of $name counts once beside any channel that is priced lower', async (scenario) => {
  const paths = (name: string) =>
    scenario.channels.flatMap((each) => (each.name === name ? pathsOf(scenario, each) : []));
  const figures = paths('stream').map((path) => {
    const rows = readFileSync(path, 'utf8')
      .trim()
      .split('\n')
      .map((row) => JSON.parse(row));
    return rows.findLast(({ type }) => type === 'result').total_cost_usd;
  });
  // Older versions start their total with each process, and newer ones carry it over.
  const figure = scenario.name.startsWith('older') ? figures.reduce((a, b) => a + b) : figures.at(-1);
  const config = pricedAt(0.01, ...MODELS);
  const [streams, files, logs] = [paths('stream'), paths('files'), paths('otlp')];
  for (const order of [streams, [streams, files, logs], [logs, files.toReversed(), streams]]) {
    expect((await replay(order.flat(), { config })).sum(COST)).toBeCloseTo(figure, 8);
  }
});
