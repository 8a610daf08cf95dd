import { expect, onTestFinished, test, vi } from 'vitest';
import { BadRecord } from '../../src/agents/kit/agent.ts';
import { native } from '../../src/agents/native/index.ts';
import { runCli } from '../support/cli.ts';
import { jsonLines } from '../support/files.ts';
import { replayLines } from '../support/replay.ts';

const [channel] = native.channels;

function decode(fields: object) {
  const events = [];
  channel.decode({ type: 'heartbeat', session: 's', ...fields }, null, (event) => events.push(event));
  return events[0];
}

test.each([
  [{ type: 7 }, /"type": missing, or not a string/],
  [{ session: undefined }, /heartbeat: "session": missing/],
  [{ session: {} }, /"session": expected a non-empty string or an integer/],
  [{ session: 'x'.repeat(2000) }, /"session": .*1024/],
  [{ type: 'tool_started' }, /tool_started: "call": missing/],
  [{ type: 'pull_request' }, /"url": missing/],
  [{ type: 'quota' }, /"window": missing/],
  [{ type: 'model_call', input: -1 }, /"input": .*>=0/],
  [{ type: 'model_call', input: 1.5 }, /"input": .*expected int/],
  [{ type: 'model_call', output: true }, /"output": .*expected number/],
  [{ type: 'model_call', input: '-1' }, /"input": .*>=0/],
  [{ type: 'model_call', input: '1.5' }, /"input": .*expected int/],
  [{ type: 'model_call', input: '1,200' }, /"input": .*thousands separator/],
  [{ type: 'model_call', input: '1.000' }, /"input": .*thousands separator/],
  [{ type: 'model_call', input: '12k' }, /"input": .*no unit/],
  [{ type: 'model_call', input: '0x10' }, /"input": expected a number/],
  [{ type: 'model_call', input: ' ' }, /"input": expected a number/],
  [{ type: 'model_call', cost_usd: '0,5' }, /"cost_usd": .*decimal comma/],
  [{ type: 'model_call', cost_usd: '1e999' }, /"cost_usd"/],
  [{ type: 'model_call', cost_usd: Number.POSITIVE_INFINITY }, /"cost_usd"/],
  [{ type: 'parked', kind: 'nap' }, /"kind": .*"poll"/],
  [{ type: 'parked', deadline_seconds: -5 }, /"deadline_seconds"/],
])('bad record %# is refused with its field and the cause', (fields, message) => {
  expect(() => decode(fields)).toThrow(BadRecord);
  expect(() => decode(fields)).toThrow(message);
});

test.each(['outcome', 'time', 'fallback'])('an error about %s does not quote its value', (field) => {
  expect(() => decode({ type: 'turn_ended', [field]: 'secret' })).toThrow(/^(?!.*secret)/);
});

const NOON = Date.UTC(2026, 2, 1, 12);

test.each([
  '2026-03-01T12:00:00.000Z',
  '2026-03-01T12:00:00Z',
  '2026-03-01t12:00:00z',
  '2026-03-01T12:00Z',
  '2026-03-01T12:00:00.000123456Z',
  '2026-03-01T12:00:00,000Z',
  '2026-03-01T14:00:00+02:00',
  '2026-03-01T14:00:00+0200',
  '2026-03-01T07:00:00-05',
  '2026-03-01 12:00:00Z',
  NOON,
  NOON / 1000,
  NOON / 1000 + 0.0001,
  String(NOON / 1000),
])('%s is a time', (time) => {
  expect(decode({ time }).time).toBe(NOON);
});

test.each([
  ['2026-03-01T04:00:00', '2026-03-01T12:00Z'],
  ['2026-03-01 04:00', '2026-03-01T12:00Z'],
  ['2026-03-01t04:00:00.000123', '2026-03-01T12:00Z'],
  ['2026-07-01T05:00:00', '2026-07-01T12:00Z'],
  ['2026-03-08T01:30:00', '2026-03-08T09:30Z'],
  // Summer time ends on this night, and 01:30 comes twice.
  ['2026-11-01T00:30:00', '2026-11-01T07:30Z'],
  ['2026-11-01T01:30:00', '2026-11-01T09:30Z'],
  ['2026-11-01T02:30:00', '2026-11-01T10:30Z'],
])('%s names no zone, and in Los Angeles is %s', (time, meant) => {
  vi.stubEnv('TZ', 'America/Los_Angeles');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(decode({ time }).time).toBe(Date.parse(meant));
});

test('`replay --at` is local time too', async () => {
  const input = jsonLines([{ type: 'turn_started', session: 's', time: NOON }]);
  const args = ['replay', '-', '--format', 'native', '--json', '--at', '2026-03-01T04:11:00'];
  const { stdout } = await runCli(args, { input, env: { TZ: 'America/Los_Angeles' } });
  expect(JSON.parse(stdout).sessions).toMatchObject([{ stall_reason: 'hung' }]);
});

test.each([
  ['model_call', { input: '1200', output: '  80\n', cache_read: '1e3', cache_write: '5.0' }, [1200, 80, 1000, 5]],
  ['model_call', { cost_usd: '.25', duration_seconds: '1.500' }, [0.25, 1.5]],
  ['session_started', { pid: '42' }, [42]],
  ['parked', { deadline_seconds: '600' }, [600]],
  ['quota', { used_ratio: '0.5', window: '5' }, [0.5, '5']],
  ['cost', { usd_by_model: { m: '2.5' } }, [{ m: 2.5 }]],
])('in %s, the quoted numbers of %j are numbers', (type, fields, values) => {
  const event = decode({ type, ...fields });
  expect(Object.keys(fields).map((field) => event[field])).toEqual(values);
});

test.each(['yesterday', '03/01/2026', '2026-13-01T00:00:00Z', -1, NOON * 1000, true])('%s is not a time', (time) => {
  expect(() => decode({ time })).toThrow(/"time": expected ISO 8601/);
});

test('null and the empty string mean absent, and unknown fields are dropped', () => {
  expect(decode({ time: null, agent: '', id: null, prompt: 'hello' })).toEqual({ type: 'heartbeat', session: 's' });
});

test('integers serve as ids', () => {
  expect(decode({ type: 'tool_started', session: 1, call: 0 })).toMatchObject({ session: '1', call: '0' });
});

test.each(['telepathy', 'constructor', '__proto__'])('the type %s is unknown, not damaged', (type) => {
  expect(channel.decode({ type, session: 's' }, null, () => expect.unreachable())).toBe(false);
});

test('__proto__ is an ordinary name, and as a field it sets nothing', async () => {
  const { sessions, value } = await replayLines([
    '{"type":"model_call","session":"__proto__","agent":"__proto__","model":"constructor","id":"__proto__"}',
    '{"type":"model_call","session":"s","time":null,"__proto__":{"output":5}}',
  ]);
  expect(sessions.map(({ id }) => id)).toEqual(['__proto__', 's']);
  expect(value('model_calls_total', { agent: '__proto__', model: 'constructor' })).toBe(1);
  expect(value('model_tokens_total')).toBeUndefined();
  expect({}.output).toBeUndefined();
});

test('events with only a type and a session are enough', async () => {
  const types = ['session_started', 'turn_started', 'model_call', 'parked', 'woken', 'turn_ended', 'turn_started'];
  const { sessions, sum } = await replayLines(types.map((type) => ({ type, session: 's' })));
  expect(sessions).toMatchObject([{ id: 's', agent: 'native', status: 'working', stall_reason: null }]);
  expect(['model_calls_total', 'parked_spans_woken_total', 'agent_turns_total'].map((name) => sum(name))).toEqual([
    1, 1, 1,
  ]);
});
