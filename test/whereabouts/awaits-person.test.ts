import { expect, test } from 'vitest';
import { Bell } from '../../src/cli/status/bell.ts';
import { board } from '../../src/cli/status/board.ts';
import { runCli, spawnCli } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { until } from '../support/until.ts';

const START = { type: 'turn_started' };
const END = { type: 'turn_ended', outcome: 'completed' };
const BACKGROUND = { type: 'parked', park: 'p', kind: 'background' };
const ASK = { type: 'input_requested', kind: 'question' };
const of = (session, ...events) => events.map((event) => ({ ...event, session }));

test('a session awaits its person once its turn is done, even with a dev server running', async () => {
  const cases = {
    finished: [START, END],
    'dev server': [START, BACKGROUND, END],
    unprompted: [],
    working: [START, END, START],
    headless: [{ type: 'session_info', mode: 'headless' }, START, END],
    interrupted: [START, { ...END, outcome: 'interrupted' }],
    failed: [START, { ...END, outcome: 'failed' }],
    ended: [START, END, { type: 'session_ended' }],
    killed: [START, END, { type: 'session_ended', killed: true }],
    dismissed: [START, END, { type: 'session_dismissed' }],
    subagent: [START, { ...BACKGROUND, awaited: true }, END],
    'wake-up': [START, { type: 'parked', kind: 'wakeup', deadline_seconds: 600 }, END],
    notice: [START, END, { type: 'wake_queued' }],
  };
  const { url, post, sessions } = await startCollector();
  const launch = { type: 'session_started', mode: 'interactive' };
  await post(Object.entries(cases).flatMap(([name, events]) => of(name, launch, ...events)));
  const awaiting = (await sessions()).filter((session) => session.awaits_person);
  expect(awaiting.map(({ id }) => id).sort()).toEqual(['dev server', 'finished']);
  const sections = (await runCli(['status', '--url', url])).stdout.split('\n\n');
  expect(sections.filter((text) => /dev server|finished/.test(text))).toEqual([expect.stringMatching(/^Awaits you\n/)]);
});

test('--watch rings for a change, and not for what it finds at first', async () => {
  const { url, post } = await startCollector();
  await post([...of('old', START, ASK), ...of('a', START), ...of('b', START)]);
  const { output } = spawnCli(['status', '--watch', '--url', url]);
  await until(() => expect(output.stdout).toContain('1 Needs input'));
  await post([...of('a', ASK), ...of('b', END)]);
  await until(() => expect(output.stdout.split('Awaits you').length).toBeGreaterThan(2));
  expect(output.stdout.split('\x07').length - 1).toBe(2);
});

test('the bell keeps still for a catch-up, a reconnection and a need that lasts', () => {
  const bell = new Bell();
  const fleet = (status, ready = true) => ({ now: 0, fleet: { ready, sessions: [{ agent: 'a', id: 'a', status }] } });
  const readings = [
    [fleet('working', false), 0],
    [fleet('stalled', false), 0],
    [fleet('needs_input'), 0],
    [fleet('stalled'), 1],
    [fleet('stalled'), 0],
    [fleet('working'), 0],
    [undefined, 0],
    [fleet('stalled'), 0],
    [fleet('needs_input'), 1],
  ];
  expect(readings.map(([reading]) => bell.ring(reading).length)).toEqual(readings.map(([, rings]) => rings));
});

test('each finished turn rings once, however short, and the end of a dev server does not', async () => {
  const clock = testClock();
  const { post, sessions } = await startCollector({ clock });
  const bell = new Bell();
  const steps = [
    [[{ type: 'session_started', mode: 'interactive' }, START], 0],
    [[END], 1],
    [[START, END], 1],
    [[START, BACKGROUND, END], 1],
    [[START, END], 1],
    [[{ type: 'park_cancelled', park: 'p' }], 0],
    [[], 0],
  ];
  const rings = [];
  for (const [events] of steps) {
    clock.advance(5000);
    if (events.length > 0) await post(of('a', ...events));
    rings.push(bell.ring({ now: clock() / 1000, fleet: { sessions: await sessions() } }).length);
  }
  expect(rings).toEqual(steps.map(([, count]) => count));
});

test('status says that the collector is catching up, and not that there are no sessions', () => {
  const lines = board({ sessions: [], ready: false }, 0, { width: 100, hasColour: false, isLive: false });
  expect(lines).toEqual([expect.stringContaining('Catching up')]);
});
