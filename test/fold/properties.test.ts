import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hash64 } from '../../src/events/hash.ts';
import { IdIndex } from '../../src/fold/dedupe/id-index.ts';
import { PARK_RULES } from '../../src/fold/parks.ts';
import { Fleet } from './support.ts';

const RUNS = { seed: 2, numRuns: 60 };
const pick = fc.constantFrom;
const name = pick('a', 'b');
const count = pick(0, 1, 700, 5000, 1e12);
const outcome = pick('completed', 'failed', 'interrupted');
const kind = pick(...Object.keys(PARK_RULES));

const FIELDS = {
  session_started: { project: name, pid: pick(1, 2), expects_signal: fc.boolean() },
  session_ended: { outcome, killed: fc.boolean() },
  turn_started: { fallback: fc.boolean() },
  turn_ended: { outcome, fallback: fc.boolean() },
  activity: { state: pick('busy', 'idle', 'permission') },
  model_call: { model: pick('listed', 'new'), input: count, output: count, cost_usd: pick(0, 0.1), channel: name },
  heartbeat: {},
  model_retry: { fallback: fc.boolean() },
  context: { used: count, window: count },
  compaction: { used: count },
  tool_started: { call: name, tool: name },
  tool_output: { call: name },
  tool_ended: { call: name, outcome: pick('ok', 'error') },
  input_requested: { request: name },
  input_resolved: { request: name },
  parked: { park: name, kind, deadline_seconds: pick(0, 90, 5000) },
  woken: { park: name, kind, polls: count },
  park_cancelled: { park: name },
  pull_request: { url: name, draft: fc.boolean(), merge: pick('ready', 'unknown') },
  quota: { window: name, used_ratio: pick(0.1, 0.9) },
};
const REQUIRED = ['type', 'session', 'call', 'url', 'state', 'window'];
const WEIGHTS = { model_call: 4, parked: 4, turn_started: 2, turn_ended: 2, woken: 2 };

const event = fc.oneof(
  ...Object.entries(FIELDS).map(([type, fields]) => {
    const model = { type: pick(type), session: name, id: fc.nat(5), subagent: pick(null, null, 'a'), ...fields };
    const requiredKeys = REQUIRED.filter((key) => key in model);
    return { arbitrary: fc.record(model, { requiredKeys }), weight: WEIGHTS[type] ?? 1 };
  }),
);
const step = fc.record({
  event,
  wait: pick(0, 0, 1, 30, 700, 4000, 50_000),
  lateBy: pick(0, 0, 0, 40),
  process: pick(undefined, undefined, 'alive', 'gone'),
});
const log = fc.array(step, { maxLength: 50, size: 'max' });

function play(steps, world = new Fleet(), afterEach = (_world: Fleet) => {}) {
  for (const { event, wait, lateBy, process } of steps) {
    world.probing({ process }).at(world.now + wait);
    afterEach(world.post({ ...event, at: world.now - lateBy }));
  }
  return world;
}

test('the same log gives the same state', () => {
  fc.assert(
    fc.property(log, (steps) => void expect(play(steps).saved).toBe(play(steps).saved)),
    RUNS,
  );
});

test('counters never fall and stay finite', () => {
  const property = fc.property(log, (steps) => {
    const highest = new Map();
    const faults = [];
    play(steps, new Fleet(), ({ state }) => {
      for (const [key, total] of state.totals.series) {
        const values = [total].flat();
        if (!values.every((value, i) => Number.isFinite(value) && value >= (highest.get(key)?.[i] ?? 0)))
          faults.push(key);
        highest.set(key, values);
      }
    });
    expect(faults).toEqual([]);
  });
  fc.assert(property, RUNS);
});

test('sending events with ids again, later, changes nothing', () => {
  const property = fc.property(log, (steps) => {
    const events = steps.map((each, id) => ({ ...each, event: { ...each.event, id } }));
    const world = play(events);
    const before = world.saved;
    world.post(...events.map((each) => ({ ...each.event, at: world.now + 60 })));
    expect(world.saved).toBe(before);
  });
  fc.assert(property, RUNS);
});

test('every park is woken, abandoned or still open', () => {
  const property = fc.property(log, (steps) => {
    const { state, spans } = play(steps);
    const open = [...state.sessions.values()].flatMap((session) => session.parks);
    expect(spans.begun).toBe(spans.woken + spans.abandoned + open.length);
  });
  fc.assert(property, RUNS);
});

test('saving and loading at any point changes nothing', () => {
  const property = fc.property(log, fc.nat(50), (steps, cut) => {
    const first = play(steps.slice(0, cut));
    const loaded = Object.assign(new Fleet(), { now: first.now, reviewedAt: first.reviewedAt, probes: first.probes });
    for (const [table, entries] of Object.entries(JSON.parse(first.saved).tables)) {
      for (const [key, value] of entries) loaded.state.tables[table].set(key, value);
    }
    loaded.state.ids.import(first.state.ids.export(true));
    const [resumed, whole] = [play(steps.slice(cut), loaded), play(steps)];
    expect(JSON.parse(resumed.saved)).toEqual(JSON.parse(whole.saved));
    expect(resumed.views()).toEqual(whole.views());
  });
  fc.assert(property, RUNS);
});

test('every change to a table is marked for saving', () => {
  const property = fc.property(log, (steps) => {
    const copy = new Map();
    const contents = ({ state }: Fleet) =>
      Object.entries(state.tables).flatMap(([name, table]) =>
        [...table].map(([key, value]) => [name + key, JSON.stringify(value)]),
      );
    const world = play(steps, new Fleet(), ({ state }) => {
      for (const [name, table] of Object.entries(state.tables)) {
        for (const key of table.changed) {
          if (table.has(key)) copy.set(name + key, JSON.stringify(table.get(key)));
          else copy.delete(name + key);
        }
        table.changed.clear();
      }
    });
    const parsed = (entries) => Object.fromEntries([...entries].map(([key, json]) => [key, JSON.parse(json)]));
    expect(parsed(copy)).toEqual(parsed(contents(world)));
  });
  fc.assert(property, RUNS);
});

test('the id index, and a copy fed only its changes, agree with a Map', () => {
  const [index, copy] = [new IdIndex(), new IdIndex()];
  const expected = new Map<string, number>();
  const save = () => {
    copy.import(index.export(false));
    index.markSaved();
  };
  const operations = fc.sample(fc.tuple(fc.nat(9000), fc.nat(1000)), { seed: 2, numRuns: 12_000, unbiased: true });
  const wrongGrowth = operations.filter(([number, amount], i) => {
    if (i % 997 === 0) save();
    const id = `id${number}`;
    if (index.get(hash64(id)) === undefined) index.add(hash64(id), index.addRow(number));
    const before = expected.get(id) ?? 0;
    expected.set(id, Math.max(before, amount));
    const amounts = { calls: amount, input: 0, cache_read: 0, cache_write: 0, output: 0, cost: 0 };
    return index.raise(index.get(hash64(id)), amounts).calls !== Math.max(0, amount - before);
  });
  save();
  expect(wrongGrowth).toEqual([]);
  const ids = Array.from({ length: 9001 }, (_, number) => `id${number}`);
  for (const each of [index, copy]) {
    const rows = ids.map((id) => each.get(hash64(id)));
    const amountOf = (row: number) => each.read(row).calls;
    expect(rows.map((row) => (row === undefined ? row : amountOf(row)))).toEqual(ids.map((id) => expected.get(id)));
    expect(each.size).toBe(expected.size);
  }
});
