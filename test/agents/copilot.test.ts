// What the recordings do not reach. The samples are real sessions of 1.0.102, and one of 1.0.40.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { copilot } from '../../src/agents/copilot/index.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, jsonLines, scratchFolder } from '../support/files.ts';
import { filesBelow, fixture } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';

const T0 = Date.parse('2026-01-05T10:00:00Z');
const HOUR = 3_600_000;

const rowsOf = (path) =>
  readFileSync(fixture(path), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const sample = (name) => rowsOf(`samples/copilot/${name}.jsonl`);

/** A session's file, from `[type, data, agentId]`, with a record a second. */
const written = (...rows) =>
  [['session.start', { sessionId: 's' }], ...rows].map(([type, data = {}, agentId], i) => ({
    type,
    data,
    agentId,
    id: `e${i}`,
    timestamp: new Date(T0 + i * 1000).toISOString(),
  }));
const PROMPT = [['user.message'], ['assistant.turn_start']];
const ANSWER = [['assistant.message', { model: 'm', toolRequests: [] }], ['assistant.turn_end']];
const calling = (toolName, more = {}) => [
  ['assistant.message', { model: 'm', toolRequests: [{ toolCallId: 'c' }] }],
  ['tool.execution_start', { toolCallId: 'c', toolName, ...more }],
];

async function statusOf(rows, delay = HOUR) {
  const { sessions, stats } = await replayLines(rows, { at: Date.parse(rows.at(-1).timestamp) + delay });
  expect(stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
  return [sessions[0].status, sessions[0].stall_reason].filter(Boolean).join(':');
}

describe('status', () => {
  const failure = [...PROMPT, ['assistant.turn_end'], ['session.error']];
  const limit = (reset) => [
    ...PROMPT,
    ['assistant.turn_end'],
    [
      'session.error',
      { message: `You've hit your rate limit. Please wait for your limit to reset ${reset} or switch.` },
    ],
  ];
  test.each([
    ['a rate limit before its reset', limit('in 1 hour 20 minutes'), 'working'],
    ['a rate limit after its reset', limit('in under a minute'), 'needs_input'],
    [
      'an older wording',
      [...PROMPT, ['session.error', { message: 'You have been rate-limited. Please wait 2 hours before trying.' }]],
      'working',
    ],
    ['a weekly limit', limit('on January 9, 2026 at 3:00 PM'), 'working'],
    ['an answer after a rate limit', [...limit('in 5 hours'), ...PROMPT, ...ANSWER], 'idle'],
    ['a headless run that a rate limit ends', [...limit('in 5 hours'), ['session.shutdown']], 'stalled:failed'],
    ['a plan that awaits approval', [...PROMPT, ...calling('exit_plan_mode')], 'needs_input'],
    [
      'a step that no other follows',
      [...PROMPT, ...calling('bash'), ['tool.execution_complete', { toolCallId: 'c' }], ['assistant.turn_end']],
      'idle',
    ],
    [
      'a command within its own wait',
      [...PROMPT, ...calling('bash', { arguments: { initial_wait: 7200 } })],
      'working',
    ],
    ['a killed turn whose session was resumed', [...PROMPT, ['session.resume']], 'idle'],
    ['a hang that a second client joins', [...PROMPT, ['session.resume', { alreadyInUse: true }]], 'stalled:hung'],
    ['an error that belongs to no prompt', [...PROMPT, ...ANSWER, ['session.error']], 'idle'],
    ['a prompt that fails before it is written', [['session.error', { originatingMessageId: 'm' }]], 'stalled:failed'],
    [
      'a failure that a person saw, and quit',
      [['session.model_change', { source: 'startup' }], ...failure, ['session.shutdown']],
      'idle',
    ],
    ['a crash', [...PROMPT, ['session.shutdown', { shutdownType: 'error' }]], 'stalled:failed'],
  ])('%s', async (_name, rows, status) => {
    expect(await statusOf(written(...rows))).toBe(status);
  });

  test("a background subagent's request outlasts the main turn, until it is answered", async () => {
    const asking = [
      ...PROMPT,
      ['subagent.started', { executionMode: 'background' }, 'a'],
      ['permission.requested', { requestId: 'r' }, 'a'],
      ...ANSWER,
    ];
    expect(await statusOf(written(...asking))).toBe('needs_input');
    expect(await statusOf(written(...asking, ['permission.completed', { requestId: 'r' }, 'a']), 0)).toBe('working');
  });

  test('autopilot ends its turn with a tool', async () => {
    expect(await statusOf(sample('autopilot').slice(0, -1), 0)).toBe('idle');
  });

  test('a schedule is a wait until its next tick, and one that is missed pages nobody', async () => {
    const rows = sample('schedule').slice(0, -1);
    expect(await statusOf(rows, 5000)).toBe('working');
    expect(await statusOf(rows)).toBe('idle');
  });

  test("background shells are parks, and the CLI's own reads of them are no calls", async () => {
    const { sum } = await replayLines(sample('shells'));
    expect(sum('model_calls_total')).toBe(8);
    expect(sum('agent_tool_calls_total')).toBe(7);
    expect(sum('agent_turns_total')).toBe(1);
    // Of the others, one was stopped and one ran on until the session was interrupted.
    expect([sum('parked_spans_total'), sum('parked_spans_woken_total')]).toEqual([4, 2]);
  });
});

describe('usage', () => {
  const tokens = ({ sum }) => ['input', 'cache_read', 'output'].map((type) => sum('model_tokens_total', { type }));

  test("an older version's tokens come from each shutdown", async () => {
    const result = await replayLines(sample('1.0.40-resumed'));
    expect(tokens(result)).toEqual([3600, 2400, 60]);
    expect(result.sum('model_calls_total')).toBe(6);
    expect(result.sum('agent_tool_failures_total')).toBe(1);
  });

  test('totals that run on over a resume count once', async () => {
    const run = (count) => [
      ...PROMPT,
      ...ANSWER,
      ['session.shutdown', { modelMetrics: { m: { requests: { count }, usage: { inputTokens: 100 * count } } } }],
    ];
    expect(tokens(await replayLines(written(...run(1), ['session.resume'], ...run(2))))).toEqual([200, 0, 0]);
  });

  test('AI credits are the cost, and the multiplier is not', async () => {
    const quotaSnapshots = {
      premium_interactions: { entitlementRequests: 300, remainingPercentage: 25 },
      chat: { isUnlimitedEntitlement: true, remainingPercentage: 100 },
    };
    const usage = { model: 'm', inputTokens: 9, cost: 3, copilotUsage: { totalNanoAiu: 5e9 }, quotaSnapshots };
    const { sum, samples } = await replayLines(written(...PROMPT, ['session.usage_record', { usage }]));
    expect(sum('model_cost_usd_total')).toBe(0.05);
    expect(samples.filter(({ name }) => name === 'agent_quota_used_ratio').map(({ value }) => value)).toEqual([0.75]);
  });
});

describe('in its default folder', () => {
  test('a lock file names the process, and its removal ends the session', async () => {
    const home = scratchFolder();
    const folder = join(home, '.copilot/session-state/s');
    append(
      join(folder, 'events.jsonl'),
      written(...PROMPT).map((row) => ({ ...row, timestamp: undefined })),
    );
    const lock = append(join(folder, `inuse.${process.pid}.lock`), `${process.pid}\n`);
    const c = await startCollector({ home });
    await c.catchUp();
    expect(await c.sessions()).toMatchObject([{ id: 's', status: 'working' }]);
    expect([...c.collector.ledger.state.sessions.values()]).toMatchObject([{ process: { pid: process.pid } }]);
    rmSync(lock);
    await expect
      .poll(() => c.catchUp().then(() => c.sessions()), { timeout: 10_000 })
      .toMatchObject([{ status: 'idle' }]);
  });

  test('a run whose output names no session until it ends is one session with its file', async () => {
    const scenario = 'recordings/copilot/retries';
    const file = filesBelow(fixture(scenario)).find((path) => path.endsWith('events.jsonl'));
    const [rows, output] = [file, 'stream-1.jsonl'].map((path) => rowsOf(`${scenario}/${path}`));
    const startedAt = Date.parse(rows[0].timestamp);
    const home = scratchFolder();
    const path = join(home, file.replace('copilot-home', '.copilot'));
    append(path, rows.slice(0, 4));
    const c = await startCollector({ home, clock: testClock(startedAt + 60_000), config: { watch_processes: false } });
    await c.catchUp();
    const run = JSON.stringify({ started_at: startedAt });
    const post = (records) =>
      fetch(`${c.url}/api/v1/events?${new URLSearchParams({ stream: 'r', run })}`, {
        method: 'POST',
        body: jsonLines(records),
      });
    const ids = async () => (await c.sessions()).map(({ id }) => id);

    await post(output.slice(0, 5));
    await post(output.slice(5, -1));
    expect(await ids()).toEqual([rows[0].data.sessionId]);
    await post(output.slice(-1));
    append(path, rows.slice(4));
    await c.catchUp();
    expect(await ids()).toEqual([rows[0].data.sessionId]);
    const { sum } = await c.metrics();
    expect(['model_calls_total', 'model_retries_total', 'agent_turns_total'].map((name) => sum(name))).toEqual([
      2, 3, 1,
    ]);
  });
});

test.each([
  ['node /usr/lib/node_modules/@github/copilot/npm-loader.js --resume', 'interactive'],
  ['/usr/local/bin/copilot --yolo -p Go.', 'headless'],
  ['copilot --acp', 'server'],
  ['node /opt/copilot-language-server --stdio', undefined],
])('%s is %s', (command, role) => {
  expect(copilot.process.roleOf(command.split(' '))).toBe(role);
});

test('output that was cut off before it named its session is replayed as one session with its file', async () => {
  const { sessions } = await replay(fixture('recordings/copilot/killed'));
  expect(sessions).toMatchObject([{ id: expect.stringMatching(/^[0-9a-f-]{36}$/) }]);
});
