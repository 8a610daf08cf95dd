import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MAX_POINTS } from '../../src/fold/timeline.ts';
import { spawnCollector } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { jsonLines, scratchFolder } from '../support/files.ts';

const MINUTE = 60_000;
const event = (type: string, fields = {}) => ({ type, session: 'job-1', ...fields });
const one = async ({ url }, id = 'job') => (await fetch(`${url}/api/v1/sessions/${id}`)).json();
const steps = ({ timeline }) => timeline.map((entry) => entry.stall_reason ?? entry.status);
const lines = ({ logs }) =>
  logs.filter((line) => line.event).map(({ event, from, to }) => (to ? `${from}>${to}` : event));

test('the route gives the rule, the evidence and a timeline that no short turn escapes', async () => {
  const clock = testClock();
  const collector = await startCollector({ clock });
  await collector.post([event('turn_started'), event('turn_ended')]);
  await one(collector);
  clock.advance(1000);
  await collector.post([event('turn_started'), event('turn_ended'), event('turn_started')]);
  await collector.post([event('tool_started', { call: 'c', tool: 'Bash', detail: 'SECRET' })]);
  clock.advance(16 * MINUTE);
  const session = await one(collector);
  expect(session).toMatchObject({ id: 'job-1', tool: { detail: 'SECRET' }, why: { rule: 8 } });
  expect(session.why.evidence).toContainEqual({
    text: 'Bash is open. Its grace of 15 min ran out 1 min ago',
    at: (clock() - 16 * MINUTE) / 1000,
    age_seconds: 960,
  });
  expect(steps(session)).toEqual(['working', 'idle', 'working', 'idle', 'working', 'hung']);
  expect(JSON.stringify([session.why, session.timeline, collector.logs])).not.toContain('SECRET');
});

test('it refuses an unknown or ambiguous id, and obeys details: false', async () => {
  const collector = await startCollector({ config: { details: false } });
  const started = event('session_started', { cwd: '/home/SECRET/shop', branch: 'SECRET' });
  await collector.post([
    started,
    event('input_requested', { detail: 'SECRET' }),
    event('heartbeat', { session: 'job-2' }),
  ]);
  const code = async (id) => (await fetch(`${collector.url}/api/v1/sessions/${id}`)).status;
  expect(await Promise.all(['job', 'nope', 'job-1?agent=codex', 'job-1'].map(code))).toEqual([409, 404, 404, 200]);
  expect(JSON.stringify(await one(collector, 'job-1'))).not.toContain('SECRET');
});

test('a long turn shows context and cost moving, from its start, within the bound', async () => {
  const clock = testClock();
  const collector = await startCollector({ clock });
  const start = clock();
  const calls = Array.from({ length: 300 }, (_, i) =>
    event('model_call', { time: start + (i + 1) * MINUTE, input: 100 * (i + 1), cost_usd: 1 }),
  );
  await collector.post([event('turn_started'), event('context', { window: 60_000 })]);
  await one(collector);
  clock.advance(300 * MINUTE);
  await collector.post(calls);
  const { timeline } = await one(collector);
  expect(timeline).toHaveLength(MAX_POINTS);
  expect(timeline[0].at).toBe(new Date(start).toISOString());
  expect(timeline.at(-1)).toMatchObject({
    status: 'working',
    context_tokens: 30_000,
    context_ratio: 0.5,
    cost_usd: 300,
  });
  expect(Math.max(...timeline.slice(1).map((entry, i) => entry.cost_usd - (timeline[i].cost_usd ?? 0)))).toBeLessThan(
    9,
  );
});

test('the timeline survives a restart with the clock set back, and no line is logged again', async () => {
  const clock = testClock();
  const first = await startCollector({ clock });
  await first.post([event('turn_started')]);
  clock.advance(11 * MINUTE);
  const before = await one(first);
  await first.stop();
  clock.advance(-60 * MINUTE);
  const second = await startCollector({ clock, home: first.home });
  const after = await one(second);
  expect(steps(after)).toEqual(['working', 'hung']);
  expect(after.timeline.map(({ at }) => Date.parse(at) + 60 * MINUTE)).toEqual(
    before.timeline.map(({ at }) => Date.parse(at)),
  );
  expect(lines(second)).toEqual([]);
});

test('a session that is first seen in a catch-up has the stall that nobody watched', async () => {
  const start = Date.now() - 50 * MINUTE;
  const at = (minute, type) => event(type, { time: start + minute * MINUTE });
  const file = join(scratchFolder(), 'events.jsonl');
  writeFileSync(file, jsonLines([at(0, 'turn_started'), at(30, 'model_call'), at(31, 'turn_ended')]));
  const session = await one(await startCollector({ config: { sources: [`native=${file}`] } }));
  expect(steps(session)).toEqual(['working', 'hung', 'working', 'idle']);
  expect(session.timeline.map(({ at }) => (Date.parse(at) - start) / MINUTE)).toEqual([0, 10, 30, 31]);
});

test('each change into or out of needing attention is one line, as is each dismissal', async () => {
  const clock = testClock();
  const collector = await startCollector({ clock });
  const send = async (type, fields?) => {
    clock.advance(1000);
    await collector.post([event(type, fields)]);
    await collector.sessions();
  };
  for (const type of ['turn_started', 'input_requested', 'input_resolved']) await send(type);
  clock.advance(11 * MINUTE);
  await collector.sessions();
  await send('session_ended', { killed: true });
  await fetch(`${collector.url}/api/v1/sessions/job/dismiss`, { method: 'POST' });
  await send('session_dismissed');
  expect(lines(collector).join(' ')).toBe(
    'working>needs_input needs_input>working working>stalled dismissed stalled>idle dismissed',
  );
  expect(collector.logs).toContainEqual(
    expect.objectContaining({ agent: 'native', session: 'job-1', to: 'stalled', stall_reason: 'hung', rule: 8 }),
  );
});

test('a crash straight after a line does not repeat it', async () => {
  const first = await spawnCollector();
  await first.post([event('input_requested'), event('session_dismissed', { session: 'other' })]);
  await first.sessions();
  first.child.kill('SIGKILL');
  await once(first.child, 'close');
  const second = await spawnCollector([], { home: first.home });
  expect(steps(await one(second))).toEqual(['needs_input']);
  expect(first.output.stderr + first.output.stdout).toMatch(/A session needs input.*A session was dismissed/s);
  expect(second.output.stderr + second.output.stdout).not.toContain('A session');
});
