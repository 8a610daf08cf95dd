import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rollout } from '../../src/agents/codex/rollout.ts';
import { append, scratchFolder } from '../support/files.ts';
import { fixture } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';
import {
  at,
  call,
  complete,
  item,
  message,
  meta,
  opening,
  output,
  response,
  row,
  script,
  turn,
  usage,
  verdict,
} from './codex-support.ts';

const MINUTE = 60;

describe('a turn', () => {
  // https://github.com/anthropics/claude-code/issues/79610
  test('is hung after a long silence, but not after a slow call', async () => {
    expect(await verdict(opening(), 405)).toBe('working');
    expect(await verdict(opening(), 11 * MINUTE)).toBe('hung');
  });

  test.each([
    ['completes', complete(1), 'idle'],
    ['fails', complete(1, { error: { codex_error_info: 'other' } }), 'failed'],
    ['is interrupted', message(1, 'turn_aborted'), 'idle'],
  ])('that %s is never hung', async (_, end, expected) => {
    expect(await verdict([...opening(), script(0.5, 'c', 'run()'), end], 30 * MINUTE)).toBe(expected);
  });

  test.each([
    ['completed', complete(1)],
    ['failed', complete(1, { error: { codex_error_info: 'other' } })],
    ['was interrupted', message(1, 'turn_aborted')],
  ])('can hang after one that %s', async (_, end) => {
    expect(await verdict([...opening(), end, ...turn(60, 'turn-2')], 30 * MINUTE)).toBe('hung');
  });

  test.each([
    ['reasoning', message(60, 'agent_reasoning')],
    ['a reasoning item', message(60, 'item_completed', { turn_id: 'turn-1', item: { type: 'Reasoning' } })],
    ['commentary', item(60, 'AgentMessage', { phase: 'commentary' })],
    ['a call', call(60, 'c', 'exec_command')],
  ])('opens again for %s after its end, until it ends once more', async (_, work) => {
    const end = (time) => complete(time, { turn_id: 'turn-1' });
    const rows = [...opening(), end(1), work];
    expect(await verdict(rows, 30 * MINUTE)).toBe('hung');
    expect(await verdict([...rows, end(70)], 71)).toBe('idle');
    expect(await verdict([...rows, output(65, 'c'), ...response(70, 'r', usage(9))], 30 * MINUTE)).toBe('idle');
  });

  test.each([
    ["a command's late result", [complete(1), item(60, 'CommandExecution'), output(60, 'c')]],
    ['input that starts no task', [complete(1), message(60, 'user_message')]],
    ['output that was in flight at Esc', [message(1, 'turn_aborted'), message(1, 'agent_reasoning')]],
  ])('stays over after %s', async (_, rows) => {
    expect(await verdict([...opening(), ...rows], 30 * MINUTE)).toBe('idle');
  });

  test('that has a marked start is not ended by text', async () => {
    const text = [message(5, 'agent_message'), row(5, 'response_item', { type: 'message', role: 'assistant' })];
    expect(await verdict([...opening(), complete(1), ...turn(2, 'turn-2'), ...text], 30 * MINUTE)).toBe('hung');
  });

  test.each([
    ['called directly', call(1, 'c', 'exec_command', { cmd: 'make', yield_time_ms: 1_800_000 })],
    ['in a script', script(1, 'c', 'await tools.exec_command({cmd: "make", yield_time_ms: 1_800_000})')],
  ])('is excused for as long as a command %s was allowed', async (_, command) => {
    expect(await verdict([...opening(), command], 29 * MINUTE)).toBe('working');
    expect(await verdict([...opening(), command], 32 * MINUTE)).toBe('hung');
  });
});

describe('waits', () => {
  test.each([
    ['a sleep', call(1, 'c', 'sleep', { duration_ms: 1_800_000 })],
    ['a wait for agents', call(1, 'c', 'wait_agent', { timeout_ms: 1_800_000 })],
    ['a wait for a code cell', call(1, 'c', 'wait', { yield_time_ms: 1_800_000 })],
    ['a poll', call(1, 'c', 'write_stdin', { chars: '', yield_time_ms: 1_800_000 })],
    ['a poll in a script', script(1, 'c', 'await tools.write_stdin({chars: "", yield_time_ms: 1800000})')],
  ])('%s is a park until its deadline', async (_, wait) => {
    const r = await replayLines([...opening(), wait], { at: at(29 * MINUTE) });
    expect(r.sessions).toMatchObject([{ status: 'working', excuse: 'parked' }]);
    expect(r.sum('parked_deadline_secs_total')).toBe(1800);
    expect(await verdict([...opening(), wait], 32 * MINUTE)).toBe('park_overdue');
  });

  test('typing into a command is no wait', async () => {
    const typing = [call(1, 'c', 'write_stdin', { chars: 'y' }), script(2, 'd', 'tools.write_stdin({"chars": "y"})')];
    expect((await replayLines([...opening(), ...typing])).sum('parked_spans_total')).toBe(0);
  });

  test('the recorded waits are all woken', async () => {
    const r = await replay(fixture('recordings/codex/long-command/codex-home'));
    expect(['poll', 'sleep'].map((kind) => r.sum('parked_spans_woken_total', { kind }))).toEqual([2, 1]);
    expect(r.sum('parked_deadline_secs_total')).toBe(96);
  });

  test('a sleep that the person breaks off is abandoned', async () => {
    const r = await replayLines([...opening(), call(1, 'c', 'sleep'), output(4, 'c', 'aborted by user after 3.0s')]);
    expect([r.sum('parked_spans_woken_total'), r.sum('parked_spans_abandoned_total')]).toEqual([0, 1]);
  });

  // https://github.com/vanillagreencom/kendex/issues/1443
  test('a usage limit is a wait until the reset, unless the process exits on it', async () => {
    const limited = [
      message(1, 'token_count', { rate_limits: { primary: { used_percent: 100, resets_in_seconds: 7200 } } }),
      message(1, 'token_count', { rate_limits: { limit_id: 'other', primary: { used_percent: 3 } } }),
      complete(2, { error: { codex_error_info: 'usage_limit_exceeded' } }),
    ];
    expect(await verdict([...opening(), ...limited], 100 * MINUTE)).toBe('working');
    expect(await verdict([...opening(), ...limited], 130 * MINUTE)).toBe('needs_input');
    expect(await verdict([...opening(), ...limited, ...turn(9000, 'next'), complete(9001)], 9100)).toBe('idle');
    expect(await verdict([...opening({ source: 'exec' }), ...limited], 100 * MINUTE)).toBe('failed');
  });
});

// https://github.com/WalshyDev/oc-orchestrator/pull/192
describe('a subagent', () => {
  async function statusWith(parent: object[], child: object[], seconds: number) {
    const folder = scratchFolder();
    const described = meta(1, { id: 'child', parent_thread_id: 'root' });
    const files = [
      append(join(folder, 'parent.jsonl'), [...opening(), ...parent]),
      append(join(folder, 'child.jsonl'), [described, ...turn(1, 'child-turn'), ...child]),
    ];
    return (await replay(files, { at: at(seconds) })).sessions.map((session) => session.status);
  }

  test('keeps its silent parent working', async () => {
    expect(await statusWith([], response(20 * MINUTE, 'a', usage(5)), 25 * MINUTE)).toEqual(['working']);
  });

  test("hides no hang with a tool that its own turn's end left open", async () => {
    const child = [call(2, 'c', 'sleep', { duration_ms: 3_600_000 }), message(3, 'turn_aborted')];
    expect(await statusWith([], child, 11 * MINUTE)).toEqual(['stalled']);
  });

  test("does not end its parent's turn with its own", async () => {
    expect(await statusWith([], [complete(3)], 11 * MINUTE)).toEqual(['stalled']);
  });

  test("that outlives its parent's turn is background work until it finishes", async () => {
    const parent = [item(1, 'SubAgentActivity', { kind: 'started', agent_thread_id: 'child' }), complete(2)];
    expect(await statusWith(parent, [complete(60)], 30)).toEqual(['working']);
    expect(await statusWith(parent, [complete(60)], 90)).toEqual(['idle']);
  });
});

// https://github.com/rullerzhou-afk/clawd-on-desk/pull/571
describe('input', () => {
  test('an open question needs input, however old, until it is answered', async () => {
    const asked = [...opening(), call(1, 'c', 'request_user_input')];
    expect(await verdict(asked, 600 * MINUTE)).toBe('needs_input');
    expect(await verdict([...asked, output(9, 'c')], 10)).toBe('working');
  });

  test('a question that does not block needs input, except in a headless run', async () => {
    const question = item(1, 'AgentMessage', { id: 'q', delivery: 'async', questions: [{ title: 'Which?' }] });
    expect(await verdict([...opening(), question], 5)).toBe('needs_input');
    expect(await verdict([...opening(), question, item(3, 'UserMessage')], 5)).toBe('working');
    expect(await verdict([...opening({ source: 'exec' }), question], 5)).toBe('working');
  });
});

describe('an approval', () => {
  const under = (context = {}, source = 'cli') => [
    meta(0, { source }),
    ...turn(0, 't', { approval_policy: 'on-request', ...context }),
  ];
  const escalated = call(1, 'c', 'exec_command', { cmd: 'make', sandbox_permissions: 'require_escalated' });
  const plain = call(1, 'c', 'exec_command', { cmd: 'grep require_escalated *' });

  test.each([
    ['an escalated command', escalated],
    ['one in a script', script(1, 'c', 'await tools.exec_command({sandbox_permissions: "require_escalated"})')],
    ['one in the older spelling', call(1, 'c', 'shell', { with_escalated_permissions: true })],
    ['a patch', call(1, 'c', 'apply_patch')],
  ])('is inferred for %s, until it returns', async (_, held) => {
    expect(await verdict([...under(), held], 30)).toBe('working');
    const { sessions } = await replayLines([...under(), held], { at: at(2 * MINUTE) });
    expect(sessions).toMatchObject([{ status: 'needs_input', inferred: true }]);
    const returned = [...under(), held, output(5 * MINUTE, 'c')];
    expect([await verdict(returned, 7 * MINUTE), await verdict(returned, 20 * MINUTE)]).toEqual(['working', 'hung']);
  });

  test('is not inferred while an approved command could still be running', async () => {
    const long = call(1, 'c', 'shell_command', { sandbox_permissions: 'require_escalated', timeout_ms: 1_200_000 });
    expect(await verdict([...under(), long], 20 * MINUTE)).toBe('working');
    expect(await verdict([...under(), long], 22 * MINUTE)).toBe('needs_input');
  });

  test.each([
    ['any command under untrusted', [...under({ approval_policy: 'untrusted' }), plain]],
    ['any command under on-failure', [...under({ approval_policy: 'on-failure' }), plain]],
    ['an MCP call', [...under(), call(1, 'c', 'delete', {}, { namespace: 'mcp__db' })]],
    ['a patch in a script', [...under(), script(1, 'c', 'await tools.apply_patch(patch)')]],
  ])('is inferred only after the grace for %s', async (_, rows) => {
    expect([await verdict(rows, 5 * MINUTE), await verdict(rows, 90 * MINUTE)]).toEqual(['working', 'needs_input']);
  });

  test.each([
    ['the command stays in the sandbox', [...under(), plain]],
    ['the policy never asks', [...under({ approval_policy: 'never' }), escalated]],
    ['the policy refuses', [...under({ approval_policy: { granular: { sandbox_approval: false } } }), escalated]],
    ['there is no sandbox', [...under({ sandbox_policy: { type: 'danger-full-access' } }), escalated]],
    ['the automatic reviewer decides', [...under({ approvals_reviewer: 'auto_review' }), escalated]],
    ['the run is headless', [...under({}, 'exec'), escalated]],
  ])('hides no frozen tool if %s', async (_, rows) => {
    expect([await verdict(rows, 5 * MINUTE), await verdict(rows, 90 * MINUTE)]).toEqual(['working', 'hung']);
  });
});

describe('a call that is made ten times', () => {
  const tenTimes = (tool: string, input: (n: number) => object, result: unknown) => [
    ...opening(),
    ...Array.from({ length: 10 }, (_, n) => [call(n, `c${n}`, tool, input(n)), output(n, `c${n}`, result)]).flat(),
  ];
  const same = () => ({ cmd: 'make' });
  const inJson = (exit_code: number) => JSON.stringify({ output: 'x'.repeat(500), metadata: { exit_code } });
  const inScript = (exit_code: number) => [
    { text: 'Script completed\nOutput:\n' },
    { text: JSON.stringify({ chunk_id: 'a1', wall_time_seconds: 0.5, exit_code }) },
  ];

  test.each([
    ['exec_command', 'Process exited with code 2\nOutput:\n', 'looping'],
    ['shell', inJson(1), 'looping'],
    ['shell', inJson(0), 'working'],
    ['exec', inScript(1), 'looping'],
    ['exec', inScript(0), 'working'],
    ['apply_patch', 'apply_patch verification failed: no such lines', 'looping'],
    ['update_plan', 'failed to parse function arguments: missing field', 'looping'],
    ['write_stdin', 'Process running with session ID 7\nOutput:\nExit code: 1', 'working'],
  ])('as %s, case %#', async (tool, result, expected) => {
    expect(await verdict(tenTimes(tool, same, result), 20)).toBe(expected);
  });

  test('is no loop if any part of its input changes', async () => {
    const rows = tenTimes('shell_command', (n) => ({ command: 'make', workdir: `/src/${n}` }), 'Exit code: 1');
    expect(await verdict(rows, 20)).toBe('working');
  });
});

test('a legacy MCP call fails by its end row', async () => {
  const results = [{ Err: 'timeout' }, { Ok: { isError: true } }, { Ok: { isError: false } }];
  const rows = results.flatMap((result, n) => [
    call(n, `c${n}`, 'mcp__docs__search'),
    message(n, 'mcp_tool_call_end', { call_id: `c${n}`, result }),
    output(n, `c${n}`),
  ]);
  expect((await replayLines([...opening(), ...rows])).sum('agent_tool_failures_total')).toBe(2);
});

test('snapshots, tool searches, reviews and subagent notices are known, and leave nothing open', () => {
  const rows = [
    ...opening(),
    ...['entered_review_mode', 'exited_review_mode', 'sub_agent_activity'].map((type) => message(1, type)),
    row(2, 'response_item', { type: 'ghost_snapshot' }),
    ...['s', null].flatMap((call_id) =>
      ['tool_search_call', 'tool_search_output'].map((type) => row(3, 'response_item', { type, call_id })),
    ),
  ];
  const state = rollout.start({ session: 'file' });
  const types: string[] = [];
  expect(rows.filter((each) => !rollout.decode(each, state, ({ type }) => types.push(type)))).toEqual([]);
  expect(types.filter((type) => type.startsWith('tool')).join()).toBe(
    'tool_started,tool_ended,tool_started,tool_ended',
  );
});

test("a tool fails by its item or Codex's header, and never by what a program printed", async () => {
  const r = await replayLines([
    ...opening(),
    script(1, 'a', 'run()'),
    item(2, 'CommandExecution', { id: 'exec-1', status: 'failed' }),
    output(2, 'a', 'Script completed\nOutput:\n'),
    call(3, 'b', 'exec_command'),
    output(4, 'b', 'Process exited with code 2\nOutput:\n'),
    call(5, 'c', 'exec_command'),
    output(6, 'c', 'Process exited with code 0\nOutput:\nProcess exited with code 1'),
    call(7, 'd', 'search', {}, { namespace: 'mcp__docs' }),
  ]);
  expect(['exec', 'exec_command'].map((tool) => r.sum('agent_tool_failures_total', { tool }))).toEqual([1, 1]);
  expect(r.sum('agent_tool_calls_total', { tool: 'mcp__docs__search' })).toBe(1);
});

test.each([
  ['0.177.3', expect.stringMatching(/\/home\/thread-writer-locks\/root\.lock$/)],
  ['0.125.0', undefined],
])('the writer lock is named only for a version that takes one: %s', async (cli_version, lock) => {
  const { state } = await replayLines(opening({ cli_version }), { name: 'home/sessions/2026/03/01/rollout-1.jsonl' });
  expect([...state.sessions.values()].map((session) => session.lockFile)).toEqual([lock]);
});

test('an archived file is found, and counts once beside its original', async () => {
  const home = scratchFolder();
  const rows = [...opening(), ...response(1, 'a', usage(5)), complete(2)];
  append(join(home, 'archived_sessions/rollout-1.jsonl'), rows);
  expect((await replay(home)).sum('model_calls_total')).toBe(1);
  append(join(home, 'sessions/2026/03/01/rollout-1.jsonl'), rows);
  const r = await replay(home);
  expect([r.sum('model_calls_total'), r.sum('agent_turns_total')]).toEqual([1, 1]);
});
