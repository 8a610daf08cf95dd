// What the database's rows mean for a session's status, in cases that the recordings lack.
import { expect, test } from 'vitest';
import { matcher } from '../../src/agents/opencode/process.ts';
import { databaseAt, write } from '../fixtures/recordings/opencode/database.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { replay } from '../support/replay.ts';
import { part, prompt, reply, session, T0, turn, usualPath } from './opencode-database-support.ts';

const HOUR = 3_600_000;
const first = reply('a', 'r1', 'p1', T0 + 100);
const begun = [session('a'), prompt('a', 'p1', T0 + 50), ...first.start];
const running = (more = {}) => ({ status: 'running', input: { command: 'make' }, ...more });

async function judged(writes, afterMs = HOUR) {
  const { sessions, sum } = await replay(write(usualPath(scratchFolder()), writes), { at: T0 + afterMs });
  return { status: sessions[0]?.status, turns: sum('agent_turns_total'), calls: sum('model_calls_total') };
}

test.each([
  ['bash', 3000],
  ['read', 31_000],
])('%s with no sign of running waits for approval, but not in its first moments', async (tool, laterMs) => {
  const home = scratchFolder();
  const clock = testClock(T0 + 500);
  write(usualPath(home), [...begun, first.tool(tool, running())]);
  const c = await startCollector({ home, clock });
  const status = async () => {
    await c.catchUp();
    return (await c.session('a')).status;
  };
  expect(await status()).toBe('working');
  clock.advance(laterMs);
  expect(await status()).toBe('needs_input');
  write(usualPath(home), [first.tool(tool, running({ metadata: { output: '' } }), clock())]);
  expect(await status()).toBe('working');
});

test("a subagent's approval is its session's", async () => {
  const child = reply('b', 'r2', 'p2', T0 + 300);
  const task = first.tool('task', running({ metadata: { sessionId: 'b' } }));
  const asking = [session('b', T0 + 200, { parent_id: 'a' }), ...child.start, child.tool('bash', running())];
  expect(await judged([...begun, task, ...asking])).toMatchObject({ status: 'needs_input' });
});

test('a command that the user runs asks nobody', async () => {
  const writes = [...begun.slice(0, -1), first.tool('bash', running())];
  expect(await judged(writes, 60_000)).toMatchObject({ status: 'working' });
});

test('a refusal ends the turn', async () => {
  const error = 'The user rejected permission to use this specific tool call.';
  const writes = [...begun, first.tool('bash', { status: 'error', error }), ...first.end('tool-calls')];
  expect(await judged(writes, 1000)).toMatchObject({ status: 'idle', turns: 1 });
});

test('a prompt that gets no reply, or a reply that nothing follows, is no hang', async () => {
  expect(await judged([session('a'), ...turn('a', 'p1'), prompt('a', 'p2', T0 + 500)])).toMatchObject({
    status: 'idle',
  });
  expect(await judged([...begun, ...first.end('tool-calls')])).toMatchObject({ status: 'idle' });
});

test('a request that gets no answer is a hang', async () => {
  expect(await judged(begun)).toMatchObject({ status: 'stalled' });
});

test('a queued prompt is part of the turn, as it is for the server', async () => {
  const second = reply('a', 'r2', 'p2', T0 + 200);
  const writes = [...begun, prompt('a', 'p2', T0 + 105), ...first.end(), ...second.start, ...second.end()];
  expect(await judged(writes)).toEqual({ status: 'idle', turns: 1, calls: 2 });
});

test('a session that is resumed after a kill starts a new turn', async () => {
  const writes = [...begun, first.tool('bash', running()), ...turn('a', 'p2', T0 + 5000)];
  expect(await judged(writes)).toEqual({ status: 'idle', turns: 2, calls: 1 });
});

test('a compaction that the user asks for is a whole turn', async () => {
  const summary = reply('a', 'r1', 'p1', T0 + 100, { summary: true });
  const asked = part('a', 'p1', 'c', T0 + 50, { type: 'compaction', auto: false });
  const writes = [session('a'), prompt('a', 'p1', T0 + 50), asked, ...summary.start, ...summary.end()];
  expect(await judged(writes, 1000)).toMatchObject({ status: 'idle', turns: 1 });
});

test('messages that are not in the order of their times all count', async () => {
  const writes = [session('a'), ...turn('a', 'p2', T0 + 500), ...turn('a', 'p1')];
  expect(await judged(writes)).toEqual({ status: 'idle', turns: 2, calls: 2 });
});

test.each([
  ['opencode', 'interactive'],
  ['/usr/lib/node_modules/opencode-ai/bin/opencode.exe --continue', 'interactive'],
  ['node /usr/bin/opencode run fix the db', 'headless'],
  ['opencode serve --port 4096', 'server'],
  ['opencode run --attach http://localhost:4096 hello', undefined],
  ['opencode attach http://localhost:4096', undefined],
  ['vim opencode', undefined],
])('the process "%s" is %s', (command, role) => {
  expect(matcher.roleOf(command.split(' '))).toBe(role);
});

test.each([
  ['simple', 'headless'],
  ['db-approval-waiting', 'interactive'],
])('the session of the recording %s is %s', async (name, mode) => {
  const { sessions } = await replay(databaseAt(fixture(`recordings/opencode/${name}`), scratchFolder()));
  expect(sessions[0].mode).toBe(mode);
});
