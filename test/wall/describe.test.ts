import { expect, test } from 'vitest';
import { costText, describe, elapsed } from '../../src/wall/describe.ts';
import { replayLines } from '../support/replay.ts';

const START = Date.UTC(2026, 4, 4);
const TURN = { type: 'turn_started' };
const BUILD = { type: 'tool_started', call: 'c', tool: 'Bash', detail: 'npm run build' };
const WAKEUP = { type: 'parked', kind: 'wakeup', deadline_seconds: 600 };
const END = { type: 'turn_ended' };
const LIMIT = { type: 'parked', kind: 'quota', deadline_seconds: 600, needs_resume: true };
const failure = (call: number) => [
  { ...BUILD, call },
  { type: 'tool_ended', call, outcome: 'error' },
];

test.each([
  ['Bash · 7m 12s · npm run build', 432, [TURN, BUILD]],
  ['Bash · 7m 12s · npm run build', 432, [TURN, WAKEUP, BUILD]],
  [
    'parked 4:12 / 30:00 · CI for main settles',
    252,
    [TURN, { type: 'parked', deadline_seconds: 1800, detail: 'CI for main settles' }],
  ],
  ['parked 1:04:12 / 2:00:00', 3852, [TURN, BUILD, { type: 'parked', kind: 'condition', deadline_seconds: 7200 }]],
  ['parked 0:05', 5, [TURN, { type: 'parked' }]],
  ['wakes in 4m 12s', 348, [TURN, WAKEUP, { type: 'turn_ended' }]],
  ['wake is due', 610, [TURN, WAKEUP, { type: 'turn_ended' }]],
  ['Thinking · 9s', 9, [TURN]],
  [
    'Wants permission · 1m 00s · Bash · npm run build',
    60,
    [TURN, BUILD, { type: 'input_requested', kind: 'permission' }],
  ],
  ['Probably wants permission · 16m 00s · inferred', 960, [TURN, { ...BUILD, may_ask: true }]],
  ['Finished, awaits you · 12m 00s · inferred', 720, [TURN, { type: 'turn_may_be_over' }]],
  ['Idle · 9s', 9, [TURN, { ...END, outcome: 'interrupted' }]],
  ['limit resets in 4m 12s · then needs resuming', 348, [TURN, LIMIT, END]],
  ['Its usage limit has reset · 1m 00s', 720, [TURN, LIMIT, END]],
  ['Its usage limit has reset · 2m 00s', 780, [{ type: 'session_info', mode: 'headless' }, TURN, LIMIT, END]],
  ['wakes for a notice · 9s', 9, [TURN, END, { type: 'wake_queued' }]],
  ['A notice has not been delivered · 30s', 90, [TURN, WAKEUP, END, { type: 'wake_queued' }]],
  ['Looping: one call fails again and again · 5s', 5, [TURN, ...[...Array(10).keys()].flatMap(failure)]],
  ['Hung: silent in mid-turn · 12m 00s', 720, [TURN]],
  [
    'acme/app#7 is ready · 30s',
    30,
    [{ type: 'pull_request', url: 'https://github.com/acme/app/pull/7', merge: 'ready' }],
  ],
])('%s', async (headline, seconds, events) => {
  const at = START + seconds * 1000;
  const [session] = (
    await replayLines(
      events.map((event) => ({ ...event, session: 's', time: START })),
      { at },
    )
  ).sessions;
  // A replay keeps no details.
  if (session.tool) session.tool.detail = BUILD.detail;
  if (session.park) session.park.detail = events.at(-1)?.detail;
  expect(describe(session, at / 1000).headline).toBe(headline);
});

test.each([
  ['', [{}]],
  ['$0.00', [{ cost_usd: 0 }]],
  ['1 unpriced call', [{ unpriced_calls: 1 }]],
  ['2 unpriced calls', [{ cost_usd: 0, unpriced_calls: 2 }]],
  ['$1.75 + 5 unpriced calls', [{ cost_usd: 1.5, unpriced_calls: 2 }, { cost_usd: 0.25 }, { unpriced_calls: 3 }]],
])('a cost reads "%s"', (text, sessions) => {
  expect(costText(sessions)).toBe(text);
});

test('clocks roll past an hour and a day, and never run backwards', () => {
  expect([-5, 59.9, 3599, 3723, 190_000].map(elapsed)).toEqual(['0s', '59s', '59m 59s', '1h 02m 03s', '2d 4h']);
});
