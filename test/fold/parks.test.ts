import { describe, expect, test } from 'vitest';
import { call, DAY, fleet, HOUR, type Line, parked, START, sessionEnded, turnEnded } from './support.ts';

const T = 'turn_started';

describe.each([
  [undefined, true, false, true],
  ['poll', true, false, true],
  ['sleep', true, false, true],
  ['rate_limit', true, false, true],
  ['condition', true, true, true],
  ['wakeup', false, true, true],
  ['cron', false, true, true],
  ['quota', false, true, true],
  ['background', false, true, false],
])('a park of kind %s', (kind, excuses, outlives, promises) => {
  const park = parked({ kind, deadline_seconds: 1800 });

  test(`${excuses ? 'excuses' : 'does not excuse'} silence`, () => {
    expect(fleet(T, park).statusAt(900)).toBe(excuses ? 'working:parked' : 'stalled:hung');
  });

  test(`${outlives ? 'outlives' : 'ends with'} its turn`, () => {
    const world = fleet(T, park, 'turn_ended');
    expect(world.statusAt(900)).toBe(outlives ? 'working' : 'idle');
    expect(world.total('parked_spans_abandoned_total', { kind: kind ?? 'poll' })).toBe(outlives ? undefined : 1);
  });

  test(`${promises ? 'is overdue' : 'lapses'} when no wake comes`, () => {
    const world = fleet(park);
    expect(world.statusAt(1860)).toBe(promises ? 'stalled:park_overdue' : 'idle');
    expect(world.spans.abandoned).toBe(promises ? 0 : 1);
  });
});

test('a parked turn and a wedged turn with the same progress differ in counters and status', () => {
  const waiting = fleet(T, call({ input: 10 }), parked({ deadline_seconds: 1800 }));
  const wedged = fleet(T, call({ input: 10 }));
  expect([waiting.statusAt(900), wedged.statusAt(900)]).toEqual(['working:parked', 'stalled:hung']);
  const both = (name) => [waiting.total(name), wedged.total(name)];
  expect(both('model_calls_total')).toEqual([1, 1]);
  expect(both('parked_spans_total')).toEqual([1, undefined]);
  expect(both('parked_deadline_secs_total')).toEqual([1800, undefined]);
  expect(both('agent_stalls_total')).toEqual([undefined, 1]);
});

test('a wake counts its polls, and the time allowed rather than spent', () => {
  const world = fleet(T, parked({ deadline_seconds: 1800 }), { type: 'woken', at: 20, polls: 4 });
  expect([world.total('parked_polls_total'), world.total('parked_deadline_secs_total')]).toEqual([4, 1800]);
  expect(world.statusAt(620)).toBe('stalled:hung');
});

test.each<[string, Line[], number[]]>([
  ['a retry or text ends no park', [T, parked(), 'model_retry', 'heartbeat'], [1, 0, 0]],
  ['a wake with no park counts nothing', [T, 'woken'], [0, 0, 0]],
  ['a wake for another park counts nothing', [parked({ park: 'a' }), { type: 'woken', park: 'b' }], [1, 0, 0]],
  ['a second wake counts nothing', [parked(), 'woken', 'woken'], [1, 1, 0]],
  ['an unnamed park replaces the last of its kind', [parked(), parked(), 'woken'], [2, 1, 1]],
  ['a cancelled park is abandoned', [parked({ kind: 'cron' }), 'park_cancelled'], [1, 0, 1]],
  ['the end of a session abandons every park', [parked(), parked({ kind: 'cron' }), sessionEnded()], [2, 0, 2]],
  ['a new turn abandons the waits of the last', [T, parked(), T], [1, 0, 1]],
  ['a park read after the end of its turn is abandoned', [T, turnEnded({ at: 9 }), parked({ at: 5 })], [1, 0, 1]],
])('%s', (_name, lines, expected) => {
  expect(Object.values(fleet(...lines).at(10).spans)).toEqual(expected);
});

test('repeating a named park only moves its deadline', () => {
  const world = fleet(parked({ park: 'p', kind: 'cron', deadline_seconds: 60 }));
  world.post(parked({ park: 'p', deadline_seconds: 600, at: 50 }));
  expect(world.view.park).toMatchObject({ kind: 'cron', start: START, deadline: START + 650 });
  expect(world.spans.begun).toBe(1);
});

test('a wake that names only a kind ends the park of that kind', () => {
  const world = fleet(T, parked({ kind: 'sleep' }), parked({ kind: 'cron' }), { type: 'woken', kind: 'sleep' });
  expect(world.total('parked_spans_woken_total', { kind: 'sleep' })).toBe(1);
  expect(world.view.park.kind).toBe('cron');
});

test('the park on show is the one that ends last', () => {
  const world = fleet(parked({ kind: 'cron', deadline_seconds: DAY }), parked({ deadline_seconds: 5 }));
  expect(world.view.park).toMatchObject({ kind: 'cron', deadline: START + DAY });
});

test('a scheduled wake waits for a turn that has moved on, and is abandoned if it never comes', () => {
  const world = fleet(T, parked({ kind: 'wakeup', deadline_seconds: 60 }), call({ at: 10 }));
  expect(world.statusAt(300)).toBe('working');
  expect(world.post(turnEnded({ at: 400 })).statusAt(460)).toBe('idle');
  expect(world.spans.abandoned).toBe(1);
});

test('a late wake clears the stall and still counts', () => {
  const world = fleet(parked({ kind: 'wakeup', deadline_seconds: 60 })).at(500);
  expect(world.post('woken').statusAt(500)).toBe('idle');
  expect(world.spans).toEqual({ begun: 1, woken: 1, abandoned: 0 });
});

test("a subagent's events keep the wait for it from lapsing", () => {
  const world = fleet(parked({ kind: 'background', park: 'a' }), call({ subagent: 'a', at: HOUR }));
  expect([world.statusAt(2 * HOUR - 1), world.statusAt(2 * HOUR + 60)]).toEqual(['working', 'unlisted']);
});
