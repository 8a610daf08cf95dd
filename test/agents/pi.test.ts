// What pi's recordings do not reach: older versions, extensions, and a person's timing.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { pi } from '../../src/agents/pi/index.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { RECORDINGS } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';

const START = Date.UTC(2026, 0, 5, 10);
const MINUTE = 60;
const HOUR = 3600;
const at = (seconds: number) => START + seconds * 1000;
const stamp = (seconds: number) => new Date(at(seconds)).toISOString();
const usage = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0, cost: { total: 0.5 } };

const header = (id = 's', seconds = 0, rest = {}) => ({
  type: 'session',
  id,
  timestamp: stamp(seconds),
  cwd: '/shop',
  ...rest,
});
const entry = (seconds: number, type: string, rest = {}) => ({
  type,
  id: `e${seconds}`,
  parentId: null,
  timestamp: stamp(seconds),
  ...rest,
});
const message = (seconds: number, role: string, rest = {}) =>
  entry(seconds, 'message', { message: { role, timestamp: at(seconds), ...rest } });
const prompt = (seconds: number) => message(seconds, 'user', { content: 'Do the job.' });
const answer = (seconds: number, rest = {}) =>
  message(seconds, 'assistant', { model: 'm', content: [], usage, stopReason: 'stop', ...rest });
const failure = (seconds: number, errorMessage: string) =>
  answer(seconds, { stopReason: 'error', errorMessage, usage: {} });
const calls = (seconds: number, names: string[], input = {}) =>
  answer(seconds, {
    stopReason: 'toolUse',
    content: names.map((name) => ({ type: 'toolCall', id: name, name, arguments: input })),
  });
const result = (seconds: number, name: string, rest = {}) =>
  message(seconds, 'toolResult', { toolCallId: name, toolName: name, isError: false, ...rest });
const dropped = (seconds: number) => entry(seconds, 'context_edit', { targetId: 'e2', replacement: null });
const read = (rows: object[], seconds: number) => replayLines([header(), prompt(1), ...rows], { at: at(seconds) });

const IDLE = { status: 'idle' };
const WORKING = { status: 'working' };
const HUNG = { stall_reason: 'hung' };
const FAILED = { stall_reason: 'failed' };
const LIMIT = 'You have hit your ChatGPT usage limit (plus plan). Try again in ~90 min.';
const warmed = (seconds: number) => entry(seconds, 'usage', { kind: 'cache_warm', model: 'm', usage });
const repeats = (input: (i: number) => object) =>
  Array.from({ length: 10 }, (_, i) => [
    calls(2 + 2 * i, ['bash'], input(i)),
    result(3 + 2 * i, 'bash', { isError: true }),
  ]).flat();

test.each([
  ['an error that may be retried with no mark', [failure(2, '529 overloaded')], MINUTE, WORKING],
  ['such an error that nothing follows', [failure(2, '529 overloaded')], HOUR, FAILED],
  ['an error that is never retried', [failure(2, '401 invalid key')], 3, FAILED],
  ['a 429 for lack of credit', [failure(2, '429 insufficient_quota')], 3, FAILED],
  ['a retry that nothing follows', [failure(2, '529 overloaded'), dropped(2)], HOUR, FAILED],
  ["silence after an extension's look-up", [calls(2, ['web_search']), result(3, 'web_search')], HOUR, HUNG],
  [
    'silence after a tool that ended no turn before',
    [calls(2, ['deploy']), result(3, 'deploy'), calls(4, ['deploy']), result(5, 'deploy')],
    HOUR,
    HUNG,
  ],
  [
    'a tool that ends each turn',
    [calls(2, ['report']), result(3, 'report'), prompt(9), calls(10, ['report']), result(11, 'report')],
    HOUR,
    IDLE,
  ],
  [
    "silence after an extension's tool beside a command",
    [calls(2, ['bash', 'report']), result(3, 'bash'), result(4, 'report')],
    HOUR,
    HUNG,
  ],
  ['a cut answer that is tried again', [answer(2, { stopReason: 'length' }), dropped(2)], MINUTE, WORKING],
  ['a cut answer that is not', [answer(2, { stopReason: 'length' })], MINUTE, IDLE],
  ['a usage limit before its reset', [failure(2, LIMIT)], HOUR, WORKING],
  ['a usage limit after its reset', [failure(2, LIMIT)], 2 * HOUR, { status: 'needs_input', cause: 'usage_limit' }],
  ['an answer after a usage limit', [failure(2, LIMIT), prompt(60), answer(61)], HOUR, IDLE],
  ["an extension's tool that ends the turn", [calls(2, ['report']), result(3, 'report')], HOUR, IDLE],
  ['a command with no response after it', [calls(2, ['bash']), result(3, 'bash')], HOUR, HUNG],
  ['an edit that stays open', [calls(2, ['edit'])], HOUR, { status: 'needs_input', inferred: true }],
  ['an edit that waits for a frozen command', [calls(2, ['edit', 'bash'])], HOUR, HUNG],
  ['a command within its own timeout', [calls(2, ['bash'], { timeout: 2 * HOUR })], HOUR, WORKING],
  ['a long subagent', [calls(2, ['subagent'])], 50 * MINUTE, WORKING],
  ['a frozen command while the cache is kept warm', [calls(2, ['bash']), warmed(19 * MINUTE)], 20 * MINUTE, HUNG],
  ["a person's own command", [answer(2), message(9, 'bashExecution', { command: 'ls' })], HOUR, IDLE],
  ["an extension's turn with no prompt", [answer(2), entry(8, 'custom_message'), calls(9, ['bash'])], MINUTE, WORKING],
  ['one command that fails ten times', repeats(() => ({ command: 'make' })), MINUTE, { stall_reason: 'looping' }],
  ['ten that differ in any argument', repeats((i) => ({ command: 'make', other: i })), MINUTE, WORKING],
])('status: %s', async (_, rows, seconds, expected) => {
  const { sessions, stats } = await read(rows, seconds);
  expect(sessions).toMatchObject([expected]);
  expect(stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
});

describe('turns', () => {
  const turns = ({ sum }) =>
    ['completed', 'interrupted', 'failed'].map((outcome) => sum('agent_turns_total', { outcome }));

  test('a prompt that steers a turn starts no other, and one after a kill does', async () => {
    expect(turns(await read([calls(2, ['bash']), result(9, 'bash'), prompt(9.01), answer(10)], HOUR))).toEqual([
      1, 0, 0,
    ]);
    expect(turns(await read([calls(2, ['bash']), prompt(60), answer(61)], HOUR))).toEqual([1, 1, 0]);
  });

  test('retries with no mark count, within one turn', async () => {
    const metrics = await read([failure(2, '500'), failure(5, '500'), answer(10)], HOUR);
    expect(turns(metrics)).toEqual([1, 0, 0]);
    expect(metrics.sum('model_retries_total')).toBe(2);
  });
});

test("a fork counts its parent's calls once, and inherits no open question", async () => {
  const folder = scratchFolder();
  const history = [prompt(1), calls(2, ['question']), warmed(5)];
  append(join(folder, 'a.jsonl'), [header('fork', 60, { parentSession: 'b.jsonl' }), ...history]);
  append(join(folder, 'b.jsonl'), [header(), ...history]);
  const { sum, sessions } = await replay(folder, { at: at(HOUR) });
  expect([sum('model_calls_total'), sum('model_cost_usd_total'), sum('agent_tool_calls_total')]).toEqual([2, 1, 1]);
  expect(Object.fromEntries(sessions.map(({ id, status }) => [id, status]))).toEqual({
    fork: 'idle',
    s: 'needs_input',
  });
});

test("a cancelled call's tokens and a tool's own usage count, also with no entry ids", async () => {
  const rows = [calls(2, ['search']), result(3, 'search', { usage }), answer(4, { stopReason: 'aborted' })];
  const { sum } = await read(
    rows.map(({ id, parentId, ...row }) => row),
    HOUR,
  );
  expect(sum('model_tokens_total', { type: 'input', role: 'main' })).toBe(200);
  expect(sum('model_tokens_total', { type: 'input', role: 'auxiliary' })).toBe(100);
  expect(sum('model_cost_usd_total')).toBe(1.5);
});

test('sessions are found in every place, and nothing beside them is read', async () => {
  const home = scratchFolder();
  const homes = ['.pi/agent', '.pi-work/agent', '.pi/agent-work', 'elsewhere'];
  const folders = [...homes.map((each) => `${each}/sessions/--shop--`), 'moved', 'set'];
  append(join(home, '.pi/agent/settings.json'), [{ sessionDir: '~/set' }]);
  append(join(home, 'elsewhere/settings.json'), '{ not JSON');
  for (const [i, folder] of folders.entries()) {
    append(join(home, folder, `2026-01-05T10-00-00-000Z_s${i}.jsonl`), [header(`s${i}`), answer(i + 1)]);
    append(join(home, folder, 'other.jsonl'), [header(`other${i}`), answer(i + 100)]);
  }
  const env = { PI_CODING_AGENT_DIR: '~/elsewhere', PI_CODING_AGENT_SESSION_DIR: join(home, 'moved') };
  const collector = await startCollector({ home, env });
  await collector.catchUp();
  expect((await collector.metrics()).sum('model_calls_total', { agent: 'pi' })).toBe(folders.length);
});

test.each([
  ['api-error', FAILED],
  ['retries', IDLE],
])('the run of %s, which exits with 0, is %o', async (scenario, expected) => {
  const now = Date.UTC(2100, 0);
  const collector = await startCollector({ clock: () => now });
  const run = JSON.stringify({ started_at: 0, exit: { at: now, ending: 'completed' } });
  const output = readFileSync(join(RECORDINGS, 'pi', scenario, 'stream-1.jsonl'), 'utf8');
  await collector.post([output], String(new URLSearchParams({ stream: 'job', offset: '0', run })));
  expect(await collector.sessions()).toMatchObject([{ agent: 'pi', mode: 'headless', ...expected }]);
});

test('its processes are told from others', () => {
  const commands = [['pi', ''], ['node', '/usr/bin/pi', '-p'], ['pip'], ['vim', 'pi'], ['node', 'api']];
  expect(commands.map((command) => pi.process?.roleOf(command) !== undefined)).toEqual([
    true,
    true,
    false,
    false,
    false,
  ]);
});
