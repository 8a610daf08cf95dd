import { describe, expect, test } from 'vitest';
import { call, Fleet, fleet, type Line, tool } from './support.ts';

const tokens = (world: Fleet) =>
  ['input', 'cache_read', 'cache_write', 'output'].map((type) => world.total('model_tokens_total', { type }));
const listed = (fields = {}) => call({ model: 'listed', ...fields });

describe('calls and tokens', () => {
  test('are counted by project, model, role and type', () => {
    const world = fleet({ type: 'session_started', project: 'shop' });
    world.post(listed({ input: 1, cache_read: 2, cache_write: 3, output: 4 }), call({ subagent: 'a', output: 5 }));
    expect(tokens(world)).toEqual([1, 2, 3, 9]);
    expect(world.total('model_calls_total', { project: 'shop', model: 'listed', role: 'main' })).toBe(1);
    expect(world.total('model_calls_total', { model: 'unknown', role: 'subagent' })).toBe(1);
  });

  test('a call with no counts leaves tokens unknown', () => {
    const world = fleet(call(), call());
    expect([world.total('model_calls_total'), world.total('model_tokens_total')]).toEqual([2, undefined]);
  });

  // https://github.com/ccusage/ccusage/issues/901
  test('rows that share an id are one call, at its highest counts', () => {
    const world = fleet(...[9, 9, 159, 9].map((output) => call({ id: 'm', input: 10, output })));
    expect([world.total('model_calls_total'), ...tokens(world)]).toEqual([1, 10, 0, 0, 159]);
  });

  test('an alias joins two ids', () => {
    const world = fleet(call({ id: 'a', alias: 'b', output: 5 }), call({ id: 'b', output: 7 }));
    expect([world.total('model_calls_total'), world.total('model_tokens_total')]).toEqual([1, 7]);
  });

  test('the same id in two sessions is two calls', () => {
    expect(fleet(call({ id: 1 }), call({ id: 1, session: 'other' })).total('model_calls_total')).toBe(2);
  });

  test('channels that no id joins follow whichever reported more', () => {
    const world = fleet(call({ channel: 'a', output: 5 }), call({ channel: 'b', output: 5 }));
    world.post(call({ channel: 'b', output: 7 }));
    expect([world.total('model_calls_total'), world.total('model_tokens_total')]).toEqual([2, 12]);
  });

  test('a repeat is not a sign of life', () => {
    expect(fleet('turn_started', call({ id: 1 }), call({ id: 1, at: 500 })).statusAt(600)).toBe('stalled:hung');
  });
});

describe('cost', () => {
  test.each<[string, Line[], number | undefined, number | undefined]>([
    ["the agent's own figure comes first", [listed({ input: 1024, cost_usd: 0.25 })], 0.25, undefined],
    ['the table comes next', [listed({ input: 1024 })], 1, undefined],
    // https://github.com/ccusage/ccusage/issues/948
    ['an unknown model is unpriced, not free', [call({ model: 'new', input: 5 })], undefined, 1],
    // https://github.com/ccusage/ccusage/issues/1348
    ['a zero beside real tokens is no price', [call({ input: 5, cost_usd: 0 })], undefined, 1],
    ['an unpriced call that grows counts once', [call({ id: 1, output: 1 }), call({ id: 1, output: 2 })], undefined, 1],
    ['growth is priced', [listed({ id: 1, output: 512 }), listed({ id: 1, output: 1024 })], 1, undefined],
    [
      'a row with only output is priced',
      [listed({ id: 1, input: 1024 }), listed({ id: 1, output: 512 })],
      1.5,
      undefined,
    ],
    [
      "a repeat does not trade the agent's figure for the table's",
      [listed({ id: 1, input: 1024, cost_usd: 0.25 }), listed({ id: 1, input: 1024 })],
      0.25,
      undefined,
    ],
  ])('%s', (_name, lines, cost, unpriced) => {
    const world = fleet(...lines);
    expect([world.total('model_cost_usd_total'), world.view.cost_usd]).toEqual([cost, cost]);
    expect(world.total('model_unpriced_calls_total')).toBe(unpriced);
  });
});

describe('context', () => {
  const first = listed({ id: 'first', at: 10, input: 100, cache_read: 800, cache_write: 100, output: 50 });

  test.each<[string, Line[], number | undefined]>([
    ['is the prompt of the latest call', [], 1000],
    ['falls with a smaller prompt', [listed({ input: 300 })], 300],
    ['ignores subagents', [listed({ role: 'subagent', input: 5 }), listed({ subagent: 'a', input: 5 })], 1000],
    ['ignores auxiliary calls', [listed({ role: 'auxiliary', input: 5 })], 1000],
    ['ignores zero rows', [listed({ input: 0, output: 0 }), { type: 'context', used: 0 }], 1000],
    ['ignores late rows', [listed({ at: 5, input: 5 })], 1000],
    ['ignores totals', [listed({ calls: 3, input: 5000 })], 1000],
    ["ignores an earlier call's growth", [listed({ input: 300 }), { ...first, output: 90 }], 300],
    ['takes a reading', [{ type: 'context', used: 70 }], 70],
    // https://github.com/senna-lang/herdr-agent-usage/pull/52
    ['drops to the size after a compaction', [{ type: 'compaction', used: 40 }], 40],
    ['is unknown after a compaction of no stated size', ['compaction'], undefined],
    ["ignores a subagent's compaction", [{ type: 'compaction', subagent: 'a' }], 1000],
  ])('%s', (_name, lines, expected) => {
    expect(fleet(first, ...lines).view.context_tokens).toBe(expected);
  });

  const reported = { type: 'context', window: 4000 };
  test.each<[string, Line[], number | undefined, number | undefined]>([
    ['the config comes first', [reported, call({ model: 'configured', input: 100 })], 500, 0.2],
    ['then the agent', [reported, listed({ input: 1000 })], 4000, 0.25],
    ['then the table', [listed({ input: 1000 })], 2000, 0.5],
    ['else it is unknown', [call({ model: 'new', input: 1000 })], undefined, undefined],
    // https://github.com/graykode/abtop/issues/109
    ['a larger prompt disproves the table', [listed({ input: 2001 }), listed({ input: 5 })], undefined, undefined],
    ['a reading needs no model', [{ type: 'context', used: 1, window: 4 }], 4, 0.25],
  ])('the window: %s', (_name, lines, window, ratio) => {
    const { view } = fleet(...lines);
    expect([view.context_window_tokens, view.context_ratio]).toEqual([window, ratio]);
  });

  test('a window that one session reported serves another on the same model', () => {
    const world = fleet(reported, call({ model: 'new', input: 1 }), call({ model: 'new', input: 1, session: 'b' }));
    expect(world.views()[1].context_window_tokens).toBe(4000);
  });
});

test('tools count at their start, and failures under the name given then', () => {
  const world = fleet(tool({ tool: 'Bash' }), tool({ tool: 'Bash' }), {
    type: 'tool_ended',
    call: 'c',
    outcome: 'error',
  });
  expect(world.total('agent_tool_calls_total', { tool: 'Bash' })).toBe(1);
  expect(world.total('agent_tool_failures_total', { tool: 'Bash' })).toBe(1);
});

test('a quota keeps its newest reading and makes no session', () => {
  const quota = (at: number, used_ratio: number) => ({ type: 'quota', window: '5h', at, used_ratio });
  const world = fleet(quota(9, 0.5), quota(5, 0.1));
  expect([...world.state.quotas.values()]).toMatchObject([{ window: '5h', usedRatio: 0.5 }]);
  expect(world.views()).toEqual([]);
});

test("a limit's latest report replaces its windows, in either order, and leaves other limits alone", () => {
  const quota = (at: number, limit: string, window: string) => ({ type: 'quota', at, limit, window });
  const reports = [quota(1, 'a', '7d'), quota(2, 'b', 'b:7d'), quota(3, 'a', '5h'), quota(3, 'a', '30d')];
  for (const events of [reports, reports.toReversed()]) {
    expect([...fleet(...events).state.quotas.values()].map(({ window }) => window).sort()).toEqual([
      '30d',
      '5h',
      'b:7d',
    ]);
  }
});

test('a window that was replaced stays gone when its successor is next reported with no limit', () => {
  const quota = (at: number, window: string, limit?: string) => ({ type: 'quota', at, limit, window });
  const world = fleet(quota(1, '5h', 'a'), quota(1, '7d', 'a'), quota(2, '5h', 'a'), quota(3, '5h'));
  expect([...world.state.quotas.values()]).toMatchObject([{ window: '5h' }]);
});

describe('labels', () => {
  test('values past the cap are counted under other, and the first ones keep theirs', () => {
    const world = new Fleet({ maxLabelValues: 2 }).post(...['a', 'b', 'c', 'd', 'a'].map((model) => call({ model })));
    const counts = ['a', 'b', 'c', 'other'].map((model) => world.total('model_calls_total', { model }));
    expect(counts).toEqual([2, 1, undefined, 2]);
    expect(world.total('agent_exporter_limit_hits_total', { limit: 'label_values' })).toBe(2);
  });

  test('long or unprintable names are made safe and stay distinct', () => {
    const names = ['a\nb', 'a\tb', `${'x'.repeat(200)}1`, `${'x'.repeat(200)}2`];
    const ids = fleet(...names.map((session) => call({ session })))
      .views()
      .map(({ id }) => id);
    expect(new Set(ids).size).toBe(4);
    for (const id of ids) expect(id).toMatch(/^[ -~]{1,128}$/);
  });
});
