import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

const BEGUN = [
  { type: 'turn_started', session: 'busy' },
  { type: 'turn_started', session: 'asks' },
  { type: 'input_requested', session: 'asks' },
  { type: 'parked', session: 'parked', kind: 'wakeup', deadline_seconds: 600 },
  { type: 'turn_ended', session: 'done' },
];
const STUCK = { busy: 'hung', asks: 'needs_input', parked: 'park_overdue' };

async function statuses({ sessions }) {
  return Object.fromEntries((await sessions()).map(({ id, status, stall_reason }) => [id, stall_reason ?? status]));
}

test.each([14, 64, 30 * 24])('after a sleep of %i h, what is stuck is listed long enough to page', async (hours) => {
  const clock = testClock();
  const collector = await startCollector({ clock, sleepAfterMs: 13 * HOUR });
  await collector.post(BEGUN);
  await collector.sessions();
  clock.advance(hours * HOUR);
  expect(await statuses(collector)).toEqual({ busy: 'working', asks: 'needs_input', parked: 'working' });
  clock.advance(12 * HOUR - MINUTE);
  expect(await statuses(collector)).toEqual(STUCK);
  clock.advance(HOUR);
  expect(await statuses(collector)).toEqual({});
});

test('hundreds of brief wakings in a weekend add up to no silence', async () => {
  const clock = testClock();
  const { post, collector } = await startCollector({ clock, sleepAfterMs: 10_000 });
  await post([BEGUN[0]]);
  for (let waking = 0; waking < 300; waking++) {
    clock.advance(15 * MINUTE);
    expect(collector.sessions()).toMatchObject([{ status: 'working' }]);
  }
});

test.each([14, 64])('after %i h down, what is stuck is listed for 12 h, over further restarts too', async (hours) => {
  const options = { home: scratchFolder(), clock: testClock() };
  const first = await startCollector(options);
  await first.post(BEGUN);
  await first.stop();
  options.clock.advance(hours * HOUR);
  const second = await startCollector(options);
  options.clock.advance(11 * HOUR);
  expect(await statuses(second)).toEqual(STUCK);
  await second.stop();
  const third = await startCollector(options);
  expect(await statuses(third)).toEqual(STUCK);
  options.clock.advance(2 * HOUR);
  expect(await statuses(third)).toEqual({});
});

test('a stall that began while the collector was down is listed, unless that was over a week ago', async () => {
  const [home, clock] = [scratchFolder(), testClock()];
  const log = append(join(home, 'events.jsonl'), '');
  const options = { home, clock, config: { sources: [`native=${log}`] } };
  await (await startCollector(options)).stop();
  clock.advance(30 * DAY);
  append(log, [
    { type: 'turn_started', session: 'abandoned', time: clock() - 20 * DAY },
    { type: 'turn_started', session: 'friday', time: clock() - 3 * DAY },
    { type: 'turn_ended', session: 'done', time: clock() - 3 * DAY },
  ]);
  expect(await statuses(await startCollector(options))).toEqual({ friday: 'hung' });
});

test.each(['a stop', 'a crash'])('a clock that is set back across %s freezes no status', async (end) => {
  const clock = testClock();
  const first = await startCollector({ clock });
  await first.post(BEGUN);
  if (end === 'a stop') await first.stop();
  const stateDir = scratchFolder();
  copyFileSync(join(first.stateDir, 'checkpoint'), join(stateDir, 'checkpoint'));

  const setBack = testClock(clock() - 2 * HOUR);
  const second = await startCollector({ stateDir, clock: setBack });
  await second.post([{ type: 'turn_ended', session: 'asks' }]);
  setBack.advance(12 * MINUTE);
  expect(await statuses(second)).toEqual({ ...STUCK, asks: 'idle', done: 'idle' });
});

test('a report that waits for a better one moves with the clock too', async () => {
  const clock = testClock();
  const collector = await startCollector({ clock });
  await collector.post([{ type: 'model_call', session: 'late', id: 'a', delayed: true, output: 5 }]);
  clock.advance(-2 * HOUR);
  expect(await collector.sessions()).toMatchObject([{ id: 'late', last_event: clock() / 1000 }]);
});

test('a turn that ends just after the clock was set back is over', async () => {
  const clock = testClock();
  const { collector, ...client } = await startCollector({ clock });
  const post = (type) =>
    collector.sources.post(Buffer.from(JSON.stringify({ type, session: 's' })), { format: 'native' });
  post('turn_started');
  clock.advance(-2 * HOUR);
  post('turn_ended');
  expect(await statuses(client)).toEqual({ s: 'idle' });
});
