import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withoutCredentials } from '../../src/events/credentials.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { replayLines } from '../support/replay.ts';

const DAY = 86_400_000;
const savedBy = ({ stateDir }) => readFileSync(join(stateDir, 'checkpoint'), 'latin1');

/** Everything that a collector shows, logs and saves. */
async function tracesOf(collector) {
  const metrics = await (await fetch(`${collector.url}/metrics`)).text();
  return metrics + savedBy(collector) + JSON.stringify([await collector.sessions('?details=true'), collector.logs]);
}

test.each([
  ['https://user:SECRET@host/a/pull/1', 'https://host/a/pull/1'],
  ['https://SECRET@host:8443/a', 'https://host:8443/a'],
  ['https://user:SE@CRET@host/a', 'https://host/a'],
  ['https://user:SE/C?R#ET@host/a', 'https://host/a'],
  ['https://user:1234@[::1]:80/@scope/a', 'https://[::1]:80/@scope/a'],
  ['https://host/a?private_token=SECRET&id=7&pin=1234', 'https://host/a?id=7'],
  ['https://host/a#access_token=SECRET', 'https://host/a'],
  ['https://host/#/c/123', 'https://host/#/c/123'],
  ['https://proxy/https://user:SECRET@host/a?next=https://b&sig=SECRET', 'https://proxy/https://host/a'],
  ['psql "postgres://me:SECRET@db/app" -c x', 'psql "postgres://db/app" -c x'],
  ['git push https://user:SECR', 'git push https://'],
  ['curl http://localhost:3000 me@example.com', 'curl http://localhost:3000 me@example.com'],
])('%s is kept as %s', (text, kept) => {
  expect(withoutCredentials(text)).toBe(kept);
});

const REMOTE = 'https://SECRET-user:SECRET@git.example/acme/app?token=SECRET';
const LEAKY = [
  { type: 'session_started', project: REMOTE, branch: REMOTE, cwd: REMOTE },
  { type: 'turn_started' },
  { type: 'model_call', id: REMOTE, model: REMOTE, output: 1 },
  { type: 'cost', usd_by_model: { [REMOTE]: 1 } },
  { type: 'tool_started', call: REMOTE, tool: REMOTE, detail: `git push ${REMOTE}` },
  { type: 'pull_request', url: REMOTE },
  { type: 'pull_request', url: 'SECRET@github.com/acme/app/pull/2' },
].map((event) => ({ ...event, session: REMOTE }));

test("the credentials in an event's URLs reach no state, answer, label, log or replay", async () => {
  const collector = await startCollector();
  expect((await (await collector.post(LEAKY, `stream=${REMOTE}`)).json()).accepted).toBe(LEAKY.length);
  const traces = await tracesOf(collector);
  expect(traces).toContain('project="https://git.example/acme/app"');
  expect(traces).not.toContain('SECRET');
  expect(JSON.stringify((await replayLines(LEAKY)).sessions)).not.toContain('SECRET');
});

test("an agent's own record of a pull request is cleaned too", async () => {
  const collector = await startCollector();
  const link = { type: 'pr-link', sessionId: 's', prUrl: REMOTE, timestamp: new Date().toISOString() };
  const prompt = {
    type: 'user',
    sessionId: 's',
    uuid: 'u',
    parentUuid: null,
    message: { role: 'user', content: 'go' },
  };
  await collector.post([prompt, link], 'format=claude-code');
  const traces = await tracesOf(collector);
  expect(traces).toContain('https://git.example/acme/app');
  expect(traces).not.toContain('SECRET');
});

test('ids that differ only in a query stay apart', async () => {
  const ids = ['a', 'b', 'a'].map((job) => `https://ci.example/run?job=${job}`);
  const { sum } = await replayLines(ids.map((id) => ({ type: 'model_call', session: 's', id })));
  expect(sum('model_calls_total')).toBe(2);
});

// Written by version 0.1.0, which was killed: two sessions are in its log of changes, and a third in its journal.
test('credentials that a release saved are gone after the first start, and its totals are whole', async () => {
  const stateDir = scratchFolder();
  copyFileSync(new URL('../fixtures/checkpoint-v1/with-credentials', import.meta.url), join(stateDir, 'checkpoint'));
  expect(savedBy({ stateDir })).toContain('SECRET');
  const collector = await startCollector({ stateDir, clock: testClock(Date.parse('2026-01-05T10:00:01Z')) });
  expect(await tracesOf(collector)).not.toContain('SECRET');
  expect((await collector.metrics()).value('model_calls_total', { project: 'https://git.example/app' })).toBe(3);
  expect((await collector.session('a'))?.pull_requests).toMatchObject([{ url: 'https://git.example/review/1' }]);
});

test("an unlisted session's places are gone a week after its last event, and it resumes whole", async () => {
  const clock = testClock();
  const collector = await startCollector({ clock, config: { watch_processes: false } });
  const paid = { type: 'model_call', session: 's', id: 'a', cost_usd: 2 };
  await collector.post([
    { type: 'session_started', session: 's', cwd: '/PLACE/shop', branch: 'PLACE', lock_file: '/PLACE/lock' },
    { type: 'pull_request', session: 's', url: 'https://github.com/acme/PLACE/pull/1', state: 'merged' },
    paid,
  ]);
  const info = { id: 'ses_1', directory: '/PLACE/server' };
  await collector.post([{ type: 'session.created', properties: { info } }], 'format=opencode&stream=server');
  const reading = { readAt: clock(), isStale: false, jobs: [], held: [] };
  collector.collector.ledger.tables.ci.set('acme/PLACE#1', reading);

  clock.advance(6 * DAY);
  await collector.metrics();
  for (const place of ['/PLACE/shop', '/PLACE/server', 'acme/PLACE#1']) expect(savedBy(collector)).toContain(place);
  const busy = { id: 'ses_2', directory: '/recent' };
  await collector.post([{ type: 'session.created', properties: { info: busy } }], 'format=opencode&stream=server');
  clock.advance(DAY);
  await collector.metrics();
  expect(savedBy(collector)).not.toContain('PLACE');
  expect(savedBy(collector)).toContain('"directory":"/recent"');

  await collector.post([paid, { type: 'turn_started', session: 's' }]);
  expect(await collector.session('s')).toMatchObject({ project: 'shop', cost_usd: 2 });
  expect((await collector.metrics()).sum('model_calls_total')).toBe(1);
});

test('what was removed from any table leaves the checkpoint within a day, though the collector restarts', async () => {
  const options = { home: scratchFolder(), clock: testClock() };
  const first = await startCollector(options);
  await first.post([{ type: 'session_started', session: 's', cwd: '/PLACE/shop' }]);
  await first.post([{ type: 'session_withdrawn', session: 's' }]);
  await first.stop();
  expect(savedBy(first)).toContain('PLACE');
  options.clock.advance(DAY);
  expect(savedBy(await startCollector(options))).not.toContain('PLACE');
});
