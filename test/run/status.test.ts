import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCollector } from '../support/collector.ts';
import { append } from '../support/files.ts';
import { until } from '../support/until.ts';
import { PRINT, runScript, TURN } from './support.ts';

const THREAD = [{ type: 'thread.started', thread_id: 'thread' }, { type: 'turn.started' }];

async function collectorAhead() {
  let lead = 0;
  const collector = await startCollector({ clock: () => Date.now() + lead });
  const shows = (...sessions: object[]) =>
    until(async () => expect(await collector.sessions()).toMatchObject(sessions));
  return { ...collector, shows, skip: (minutes: number) => (lead += minutes * 60_000) };
}
const processOf = ({ collector }) => [...collector.ledger.state.sessions.values()][0].process;

test.each([
  ['exit 0', 'idle', null, { code: 0 }],
  ['exit 3', 'stalled', 'failed', { code: 3 }],
  ['exit 130', 'idle', null, { code: 130 }],
  ['exit 143', 'idle', null, { code: 143 }],
  ['exit 137', 'stalled', 'died', { code: 137 }],
  ['kill -KILL $$', 'stalled', 'died', { signal: 'SIGKILL' }],
  ['kill -SEGV $$', 'stalled', 'died', { signal: 'SIGSEGV' }],
])('"%s" in mid-turn is %s (%s)', async (ending, status, stall_reason, exit) => {
  const collector = await collectorAhead();
  expect(await runScript(collector.url, `${PRINT}; ${ending}`, THREAD).finished).toMatchObject(exit);
  await collector.shows({ id: 'thread', agent: 'codex', mode: 'headless', status, stall_reason });
});

test('an agent that answers SIGTERM with exit 1 was cancelled', async () => {
  const collector = await collectorAhead();
  const run = runScript(collector.url, `trap 'exit 1' TERM; ${PRINT}; read line`, TURN);
  await collector.shows({ id: 'job', status: 'working' });
  run.child.kill('SIGTERM');
  expect(await run.finished).toMatchObject({ code: 1 });
  await collector.shows({ status: 'idle' });
});

test("a silent command never booted, until the agent's own session takes its place", async () => {
  const collector = await collectorAhead();
  const run = runScript(collector.url, `read go; ${PRINT}; read end`, THREAD, ['--session', 'nightly']);
  await collector.shows({ id: 'nightly', mode: 'headless', stall_reason: null });
  const { pid } = processOf(collector);
  collector.skip(3);
  await collector.shows({ id: 'nightly', stall_reason: 'never_booted' });
  run.child.stdin.write('\n');
  await collector.shows({ id: 'thread', status: 'working' });
  expect(processOf(collector)).toMatchObject({ pid, start: expect.any(String), namespace: expect.any(String) });
  run.child.stdin.end('\n');
  await run.finished;
});

test.each(['printf working...', `echo '{"level":"info"}'`])('after "%s" silence is no stall', async (print) => {
  const collector = await collectorAhead();
  const run = runScript(collector.url, `${print}; read end`);
  await collector.shows({ status: 'working' });
  collector.skip(30);
  await collector.shows({ status: 'working' });
  run.child.stdin.end('\n');
  await run.finished;
  await collector.shows({ status: 'idle' });
  const metrics = await collector.metrics();
  expect(metrics.sum('agent_exporter_bad_lines_total') + metrics.sum('agent_exporter_unknown_records_total')).toBe(0);
});

test('a banner before the records leaves one session, which can hang', async () => {
  const collector = await collectorAhead();
  const run = runScript(collector.url, `echo Starting; read go; ${PRINT}; read end`, TURN);
  await collector.shows({ status: 'working' });
  run.child.stdin.write('\n');
  await collector.shows({ id: 'job' });
  collector.skip(11);
  await collector.shows({ id: 'job', stall_reason: 'hung' });
  run.child.stdin.end();
  await run.finished;
});

test("an agent that prints nothing is known by its registry's pid", async () => {
  const collector = await collectorAhead();
  const run = runScript(collector.url, 'read end; exit 1');
  await collector.shows({ agent: 'unknown' });
  const { pid } = processOf(collector);
  const entry = { pid, sessionId: 'own', startedAt: Date.now(), status: 'busy' };
  append(join(collector.home, '.claude', 'sessions', `${pid}.json`), [entry]);
  await collector.shows({ id: 'own', status: 'working' });
  run.child.stdin.end();
  await run.finished;
  await collector.shows({ id: 'own', stall_reason: 'failed' });
});

test('output that names no session takes --session, and --project outlasts the agent’s own folder', async () => {
  const collector = await startCollector();
  const stella = [{ type: 'stage', name: 'execute' }];
  await runScript(collector.url, PRINT, stella, ['--session', 'nightly']).finished;
  const native = [{ type: 'session_started', session: 'job', cwd: '/work/other' }];
  await runScript(collector.url, PRINT, native, ['--project', 'shop']).finished;
  expect(await collector.sessions()).toHaveLength(2);
  expect(await collector.session('nightly')).toMatchObject({ agent: 'stella', status: 'idle' });
  expect(await collector.session('job')).toMatchObject({ project: 'shop' });
});

test('a session that has records under the name of --session is kept when another appears', async () => {
  const collector = await startCollector();
  const records = [...TURN, { type: 'turn_started', session: 'second' }];
  await runScript(collector.url, PRINT, records, ['--session', 'job']).finished;
  expect((await collector.sessions()).map(({ id }) => id).sort()).toEqual(['job', 'second']);
});

test('Stella’s nameless output joins the session that its registry gives to the pid', async () => {
  const collector = await collectorAhead();
  const run = runScript(collector.url, `${PRINT}; read end`, [{ type: 'stage', name: 'execute' }]);
  await collector.shows({ agent: 'stella' });
  const { pid } = processOf(collector);
  const id = `ses-1-${pid}`;
  const entry = { id, pid, started_at_ms: Date.now(), status: 'in_progress' };
  append(join(collector.home, '.stella', 'sessions', `${id}.json`), [entry]);
  await collector.shows({ id });
  run.child.stdin.end();
  await run.finished;
  await collector.shows({ id, stall_reason: 'failed' });
});
