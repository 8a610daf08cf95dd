import { describe, expect, test } from 'vitest';
import { call, DAY, Fleet, fleet, HOUR, type Line, parked, pull, sessionEnded, tool } from './support.ts';

const T = 'turn_started';

test.each<[string, Line[], number, string]>([
  ['an idle session goes after an hour', [T, 'turn_ended'], HOUR, 'idle'],
  ['an ended session goes after an hour', [T, 'session_ended'], HOUR, 'idle'],
  ['a hung session goes after 12 hours', [T], 12 * HOUR, 'stalled:hung'],
  ['a failed session goes after 12 hours', [sessionEnded({ outcome: 'failed' })], 12 * HOUR, 'stalled:failed'],
  ['a question goes after 12 hours', ['input_requested'], 12 * HOUR, 'needs_input'],
  ['a ready session goes after a week', [pull({ merge: 'ready' })], 7 * DAY, 'ready'],
])('%s', (_name, lines, end, status) => {
  const world = fleet(...lines);
  expect([world.statusAt(end - 1), world.statusAt(end)]).toEqual([status, 'unlisted']);
});

test('a session is listed while its process lives', () => {
  expect(
    fleet(T)
      .probing({ process: 'alive' })
      .statusAt(30 * DAY),
  ).toBe('stalled:hung');
});

test('a wake that is days ahead keeps its session, which stays 12 hours more if it never comes', () => {
  const world = fleet(parked({ kind: 'cron', deadline_seconds: 3 * DAY }));
  const statuses = [2 * DAY, 3 * DAY + 60, 3.5 * DAY, 3.5 * DAY + 60].map((at) => world.statusAt(at));
  expect(statuses).toEqual(['working', 'stalled:park_overdue', 'stalled:park_overdue', 'unlisted']);
  expect(world.spans.abandoned).toBe(1);
});

test.each<[string, Line[], number, string]>([
  ['an open turn', [T], 12 * HOUR, 'stalled:hung'],
  ['a question', ['input_requested'], 12 * HOUR, 'needs_input'],
  ['a failure', [sessionEnded({ outcome: 'failed' })], 12 * HOUR, 'stalled:failed'],
  ['a pull request whose CI may have failed', [pull({ ci: 'pending' })], HOUR, 'idle'],
])("a weekend's sleep takes nothing off the time for which %s is listed", (_name, lines, end, status) => {
  const world = fleet(...lines).at(0);
  world.sleeps = [[1, 1 + 3 * DAY]];
  expect([world.statusAt(3 * DAY + end - 1), world.statusAt(3 * DAY + end)]).toEqual([status, 'unlisted']);
});

test('a forgotten session that resumes has its project and cost, and repeats still count nothing', () => {
  const paid = call({ id: 1, cost_usd: 2 });
  const world = fleet({ type: 'session_started', project: 'shop' }, paid).at(DAY);
  expect(world.post(paid).views()).toEqual([]);
  expect(world.post(T).view).toMatchObject({ project: 'shop', cost_usd: 2, status: 'working' });
});

test('a replay forgets nothing', () => {
  expect(fleet(T).at(30 * DAY, { keepAll: true }).view.stall_reason).toBe('hung');
});

describe('on the very first start', () => {
  test('an hour of silence is history: counted, but never listed or stalled', () => {
    const world = fleet(T, call()).at(HOUR, { dropHistory: true });
    expect([world.views(), world.total('model_calls_total'), world.total('agent_stalls_total')]).toEqual([
      [],
      1,
      undefined,
    ]);
  });

  test('a recent or live session is not', () => {
    expect(
      fleet(T)
        .at(HOUR - 1, { dropHistory: true })
        .views(),
    ).toHaveLength(1);
    expect(fleet(T).probing({ process: 'alive' }).at(DAY, { dropHistory: true }).views()).toHaveLength(1);
  });
});

describe("the agent's text", () => {
  const log = (detail: string): Line[] => [
    T,
    tool({ detail, input_hash: 'given' }),
    { type: 'tool_output', call: 'c', detail },
    parked({ detail }),
    { type: 'woken', reason: detail },
    parked({ detail }),
    { type: 'input_requested', detail, prompt: detail },
  ];

  test('two logs that differ only in prose give byte-identical state and views', () => {
    const [one, other] = ['npm test', 'parked, stalled and failed'].map((text) => fleet(...log(text)).at(900));
    expect(one.saved).toBe(other.saved);
    expect(JSON.stringify(one.views())).toBe(JSON.stringify(other.views()));
  });

  test('is shown on request, as one plain line', () => {
    const [view] = fleet(...log('\x1b[31mone\x1b[0m\ntwo\n')).views(true);
    expect(view).toMatchObject({ tool: { detail: 'one two' }, request: { detail: 'one two' }, output_line: 'two' });
  });

  test('is not kept when details are off', () => {
    const world = new Fleet({ keepDetails: false }).post(...log('secret'));
    expect(JSON.stringify(world.views(true))).not.toContain('secret');
  });
});
