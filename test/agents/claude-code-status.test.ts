import { describe, expect, test } from 'vitest';
import { claudeCode } from '../../src/agents/claude-code/index.ts';
import { replay, replayLines } from '../support/replay.ts';
import {
  answer,
  at,
  claudeFixture,
  homeWith,
  MINUTE,
  printed,
  prompt,
  registryEntry,
  response,
  row,
  toolCall,
  toolUse,
} from './claude-code-support.ts';

const verdictOf = ({ sessions: [{ status, stall_reason }] }) => stall_reason ?? status;
const verdictAt = async (rows, seconds) => verdictOf(await replayLines(rows, { at: at(seconds) }));
/** Begun, woken and abandoned. */
const parksOf = (result, kind) =>
  ['', '_woken', '_abandoned'].map((end) => result.sum(`parked_spans${end}_total`, { kind }));

describe('turns', () => {
  // https://github.com/anthropics/claude-code/issues/79610 and https://github.com/anthropics/claude-code/issues/83859
  test('a prompt and then nothing is hung after ten minutes, and not after 405 seconds', async () => {
    expect(await verdictAt([prompt(0)], 405)).toBe('working');
    expect(await verdictAt([prompt(0)], 11 * MINUTE)).toBe('hung');
  });

  test('an API error fails the turn', async () => {
    expect(verdictOf(await replay(claudeFixture('api-error.jsonl')))).toBe('failed');
  });

  test('an interrupt marker ends the turn', async () => {
    const result = await replay(claudeFixture('interrupt.jsonl'));
    expect(result.sum('agent_turns_total', { outcome: 'interrupted' })).toBe(2);
  });

  test('/compact and its summary start no turn in an older version', async () => {
    const result = await replay(claudeFixture('older-compact-manual.jsonl'));
    expect(result.sum('agent_turns_total', { outcome: 'completed' })).toBe(3);
    expect(result.sum('agent_turns_total')).toBe(3);
  });

  // https://github.com/anthropics/claude-code/issues/59908
  test('an open question needs input however long it waits', async () => {
    expect(await verdictAt([prompt(0), toolUse(1, 'AskUserQuestion')], 600 * MINUTE)).toBe('needs_input');
    expect(verdictOf(await replay(claudeFixture('ask-user-question.jsonl')))).toBe('needs_input');
  });

  // https://github.com/WalshyDev/oc-orchestrator/pull/192
  test("a subagent's progress keeps its silent parent working, until it stops too", async () => {
    const home = homeWith({
      'projects/p/s.jsonl': [prompt(0), toolUse(1, 'Agent')],
      'projects/p/s/subagents/agent-x.jsonl': [response(30 * MINUTE)],
    });
    expect(verdictOf(await replay(home, { at: at(35 * MINUTE) }))).toBe('working');
    expect(verdictOf(await replay(home, { at: at(41 * MINUTE) }))).toBe('hung');
  });

  // https://github.com/WalshyDev/oc-orchestrator/pull/206
  test('a call left open by an earlier turn excuses nothing', async () => {
    expect(await verdictAt([prompt(0), toolUse(1, 'Agent'), prompt(5)], 11 * MINUTE)).toBe('hung');
  });

  test('a pull request is linked to its session', async () => {
    const { sessions } = await replay(claudeFixture('pr-link.jsonl'));
    expect(sessions[0].pull_requests).toMatchObject([{ repo: 'example/shop', number: '42' }]);
  });

  test.each([
    [{ subtype: 'success' }, 'idle'],
    [{ subtype: 'success', is_error: true }, 'failed'],
    [{ subtype: 'error_max_turns', is_error: false }, 'failed'],
    [{ subtype: 'error_during_execution', is_error: true, terminal_reason: 'aborted_streaming' }, 'idle'],
  ])('a stream whose result is %j is %s', async (fields, verdict) => {
    const rows = [printed('system', 0, { subtype: 'init' }), printed('result', 1, fields)];
    expect(await verdictAt(rows, 20 * MINUTE)).toBe(verdict);
  });
});

describe('the registry', () => {
  test.each([
    [{ status: 'busy' }, 'hung'],
    [{ status: 'waiting', waitingFor: 'permission prompt' }, 'needs_input'],
    [{ status: 'waiting', waitingFor: 'approve Bash' }, 'needs_input'],
    [{ status: 'waiting', waitingFor: 'input needed' }, 'needs_input'],
    // Esc before the first byte: https://github.com/hoangsonww/Claude-Code-Agent-Monitor/pull/196
    [{ status: 'idle' }, 'idle'],
  ])('a silent turn with the entry %j is %s', async (fields, verdict) => {
    const home = homeWith({ 'projects/p/s.jsonl': [prompt(0)], 'sessions/7.json': [registryEntry(2, fields)] });
    expect(verdictOf(await replay(home, { at: at(20 * MINUTE) }))).toBe(verdict);
  });

  test('the key beside an entry is not among the files to read', () => {
    expect('sessions/7.json').toMatch(claudeCode.discovery.files);
    expect('sessions/7.0a1b.key').not.toMatch(claudeCode.discovery.files);
  });

  test('CLAUDE_CONFIG_DIR adds a home', () => {
    const homes = claudeCode.discovery.homes('/home/dev', { CLAUDE_CONFIG_DIR: '~/work' });
    expect(homes).toEqual(expect.arrayContaining(['/home/dev/work', '/home/dev/.claude']));
  });
});

describe('parks', () => {
  test.each([
    ['schedule-wakeup.jsonl', 'wakeup', [2, 1, 0], 'working'],
    ['streams/schedule-wakeup-print.jsonl', 'wakeup', [1, 1, 0], 'idle'],
    ['cron.jsonl', 'cron', [2, 1, 0], 'working'],
    ['background-bash-monitor.jsonl', 'background', [2, 2, 0], 'idle'],
  ])('%s parks on a %s', async (file, kind, tallies, verdict) => {
    const result = await replay(claudeFixture(file));
    expect(parksOf(result, kind)).toEqual(tallies);
    expect(verdictOf(result)).toBe(verdict);
  });

  const wakeup = [prompt(0), ...toolCall(1, 'ScheduleWakeup', {}, { scheduledFor: at(40 * MINUTE) }), answer(3)];

  // https://github.com/littlebearapps/untether/issues/507
  test('a wake-up is working until it is due, and overdue if it never fires', async () => {
    expect(await verdictAt(wakeup, 40 * MINUTE)).toBe('working');
    expect(await verdictAt(wakeup, 42 * MINUTE)).toBe('park_overdue');
  });

  test('a wake-up does not hide a hang in a later turn', async () => {
    expect(await verdictAt([...wakeup, prompt(10)], 11 * MINUTE)).toBe('hung');
  });

  test.each([
    ['wakeup', wakeup, toolCall(11, 'ScheduleWakeup', {}, { scheduledFor: 0, stopped: true })],
    [
      'cron',
      [prompt(0), ...toolCall(1, 'CronCreate', { cron: '0 * * * *' }, { id: 'job', recurring: true }), answer(3)],
      toolCall(11, 'CronDelete', { id: 'job' }, {}),
    ],
    [
      'background',
      [prompt(0), ...toolCall(1, 'Bash', {}, { backgroundTaskId: 'task' }), answer(3)],
      toolCall(11, 'TaskStop', { task_id: 'task' }, {}),
    ],
  ])('a %s that is called off is abandoned', async (kind, parked, cancel) => {
    const result = await replayLines([...parked, prompt(10), ...cancel, answer(13)]);
    expect(parksOf(result, kind)).toEqual([1, 0, 1]);
    expect(verdictOf(result)).toBe('idle');
  });

  test('a call that fails parks nothing', async () => {
    const result = await replayLines([prompt(0), ...toolCall(1, 'Bash', {}, { backgroundTaskId: 'task' }, true)]);
    expect(result.sum('parked_spans_total')).toBe(0);
  });

  const monitor = [prompt(0), ...toolCall(1, 'Monitor', {}, { taskId: 'm', timeoutMs: 30 * 60_000 }), answer(3)];

  // https://github.com/littlebearapps/untether/issues/346
  test('a quiet Monitor is working until its timeout, and then lapses with no stall', async () => {
    expect(await verdictAt(monitor, 26 * MINUTE)).toBe('working');
    expect(await verdictAt(monitor, 32 * MINUTE)).toBe('idle');
  });

  test("a Monitor's output does not end its park, even if it quotes a status", async () => {
    const text = '<task-notification><task-id>m</task-id><event><status>done</status></event></task-notification>';
    const result = await replayLines([...monitor, prompt(10, text), answer(11)]);
    expect(parksOf(result, 'background')).toEqual([1, 0, 0]);
  });

  test('on a stream, a task that ends before its tool call returns is still woken', async () => {
    const task = { task_id: 't', tool_use_id: 'call' };
    const message = { content: [{ type: 'tool_result', tool_use_id: 'call' }] };
    const result = await replayLines([
      printed('system', 0, { subtype: 'task_started', ...task }),
      printed('system', 1, { subtype: 'task_notification', status: 'completed', ...task }),
      printed('user', 2, { message, tool_use_result: { backgroundTaskId: 't' } }),
    ]);
    expect(parksOf(result, 'background')).toEqual([1, 1, 0]);
  });

  const limit = (text) => ({ model: '<synthetic>', content: [{ type: 'text', text }] });

  // https://github.com/vanillagreencom/kendex/issues/1443
  test.each([
    `Claude AI usage limit reached|${at(180 * MINUTE) / 1000}`,
    "You've hit your limit · resets 3pm (UTC)",
    "You've hit your weekly limit · resets Mar 2, 7pm (Asia/Tbilisi)",
    "You're out of extra usage · resets 3pm (UTC)",
    "You're out of usage credits · resets March 2 at 3:00pm (UTC)",
    "You've hit your weekly limit · resets Mon 3:00pm (UTC)",
    '5-hour limit reached ∙ resets 15:00 (UTC)',
    'Spending cap reached resets 3pm (UTC)',
    'Claude usage limit reached. Your limit will reset at 3 PM (Etc/UTC).',
  ])('"%s" is a wait until the reset', async (text) => {
    const rows = [prompt(0), row('assistant', 1, { isApiErrorMessage: true, message: limit(text) })];
    const { sessions } = await replayLines(rows, { at: at(170 * MINUTE) });
    expect(sessions).toMatchObject([{ status: 'working', park: { kind: 'quota', deadline: at(180 * MINUTE) / 1000 } }]);
    const resumed = await replayLines([...rows, prompt(181 * MINUTE), answer(182 * MINUTE)]);
    expect(parksOf(resumed, 'quota')).toEqual([1, 1, 0]);
  });

  test('a limit on a stream gives the quota, and is a wait until the run exits', async () => {
    const info = { status: 'rejected', rateLimitType: 'five_hour', resetsAt: at(60 * MINUTE) / 1000 };
    const result = await replayLines([
      printed('system', 0, { subtype: 'init' }),
      printed('rate_limit_event', 1, { rate_limit_info: info }),
      printed('assistant', 2, { error: 'rate_limit', message: limit('Out of usage') }),
      printed('result', 3, { is_error: true }),
    ]);
    expect(result.value('agent_quota_used_ratio', { window: 'five_hour' })).toBe(1);
    expect(result.sessions).toMatchObject([{ status: 'working', park: { kind: 'quota' } }]);
  });
});
