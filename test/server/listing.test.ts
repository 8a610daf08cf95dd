import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { until } from '../support/until.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const PULL = { type: 'pull_request', url: 'https://github.com/acme/app/pull/7', state: 'open', merge: 'ready' };

test.each([
  ['idle', 1, { type: 'turn_ended' }],
  ['needs_input', 12, { type: 'input_requested' }],
  ['stalled', 12, { type: 'turn_started' }],
  ['ready', 7 * 24, PULL],
])('a session that is %s is listed for %i h, and its counts stay', async (status, hours, event) => {
  const clock = testClock();
  const { post, sessions, metrics } = await startCollector({ clock });
  await post([{ type: 'model_call' }, event].map((each) => ({ ...each, session: 's' })));
  clock.advance(hours * HOUR - MINUTE);
  expect(await sessions()).toMatchObject([{ status }]);
  clock.advance(2 * MINUTE);
  const after = await metrics();
  expect([after.find('agent_session_status'), after.sum('model_calls_total')]).toEqual([[], 1]);
});

test('a pending park keeps its session for days', async () => {
  const clock = testClock();
  const { post, sessions } = await startCollector({ clock });
  await post([{ type: 'parked', session: 's', kind: 'cron', deadline_seconds: 72 * 3600 }]);
  clock.advance(71 * HOUR);
  expect(await sessions()).toMatchObject([{ status: 'working' }]);
});

test('a live process keeps its idle session', async () => {
  const clock = testClock();
  const { post, sessions } = await startCollector({ clock });
  await post([{ type: 'session_started', session: 's', pid: process.pid }]);
  clock.advance(MINUTE);
  await until(async () => expect(await sessions()).toMatchObject([{ process: 'alive' }]), 10_000);
  clock.advance(48 * HOUR);
  expect(await sessions()).toMatchObject([{ status: 'idle' }]);
});

test('only the very first start takes an hour of silence for history', async () => {
  const clock = testClock();
  const home = scratchFolder();
  const log = join(home, 'events.jsonl');
  const openTurn = (session: string, age: number) =>
    ['turn_started', 'model_call'].map((type) => ({ type, session, time: clock() - age }));
  const options = { home, clock, config: { sources: [`native=${log}`] } };
  const ids = async ({ sessions }) => (await sessions()).map(({ id }) => id).sort();

  append(log, [...openTurn('history', 2 * HOUR), ...openTurn('recent', 30 * MINUTE)]);
  const first = await startCollector(options);
  expect(await ids(first)).toEqual(['recent']);
  const metrics = await first.metrics();
  expect([metrics.sum('model_calls_total'), metrics.sum('agent_stalls_total')]).toEqual([2, 1]);
  await first.stop();

  clock.advance(3 * HOUR);
  append(log, openTurn('while-down', 2 * HOUR));
  expect(await ids(await startCollector(options))).toEqual(['recent', 'while-down']);
});
