// What Qwen Code's recordings do not reach. The rows are written from its source.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { matcher } from '../../src/agents/qwen/process.ts';
import { runCli } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { filesBelow, fixture } from '../support/recordings.ts';
import { replay, replayLines } from '../support/replay.ts';

const SESSION = '11111111-2222-4333-8444-555555555555';
const CHAT = `projects/-shop/chats/${SESSION}.jsonl`;
const START = Date.UTC(2027, 0, 1);
const MINUTE = 60_000;

const user = (subtype?: string, text = 'Go on.') => ({ type: 'user', subtype, message: { parts: [{ text }] } });
const system = (subtype: string, systemPayload = {}) => ({ type: 'system', subtype, systemPayload });
const telemetry = (name: string, fields: object) =>
  system('ui_telemetry', {
    uiEvent: { 'event.name': `qwen-code.${name}`, prompt_id: `${SESSION}########0`, ...fields },
  });
const response = (fields = {}) =>
  telemetry('api_response', { model: 'shop-large', input_token_count: 100, output_token_count: 10, ...fields });
const error = (status_code: number, error_message = 'No.') => telemetry('api_error', { status_code, error_message });
const answer = { type: 'assistant', message: { parts: [{ text: 'Done.' }] } };
const calls = (...list: [id: string, name: string, args?: object][]) => ({
  type: 'assistant',
  message: { parts: list.map(([id, name, args = {}]) => ({ functionCall: { id, name, args } })) },
});
const result = (id: string, status = 'success', output = '') => ({
  type: 'tool_result',
  message: { parts: [{ functionResponse: { id, response: { output } } }] },
  toolCallResult: { callId: id, status },
});
const inTerminal = system('file_history_snapshot');

const dated = (rows: object[], start = START) =>
  rows.map((row, i) => ({
    uuid: `row-${i}`,
    sessionId: SESSION,
    timestamp: new Date(start + i * 100).toISOString(),
    cwd: '/shop',
    ...row,
  }));

const read = (rows: object[], minutes = 1) => replayLines(dated(rows), { at: START + minutes * MINUTE });

async function statusOf(rows: object[], minutes: number) {
  const { sessions, stats } = await read(rows, minutes);
  expect(stats).toMatchObject({ badLines: 0, unknownRecords: 0 });
  return [sessions[0].status, sessions[0].stall_reason].filter(Boolean).join(':');
}

describe('status', () => {
  const shell = [calls(['a', 'run_shell_command']), result('a', 'success', 'Background shell started.\nid: bg_1\n')];
  const notice = (task: string) => user('notification', `<task-notification>\n<task-id>${task}</task-id>`);
  const wakeup = [calls(['a', 'tool_call', { name: 'loop_wakeup', arguments: { delaySeconds: 300 } }]), result('a')];
  const failures = Array.from({ length: 10 }, (_, i) => [
    calls([`c${i}`, 'run_shell_command', { command: 'make', description: `Try ${i}` }]),
    result(`c${i}`, 'error'),
  ]).flat();
  const monitor = [calls(['a', 'monitor']), result('a', 'success', 'Monitor started.\nid: mon_1\n'), answer];
  const watched = (status: string) =>
    user(
      'notification',
      `<task-notification>\n<task-id>mon_1</task-id>\n<kind>monitor</kind>\n<status>${status}</status>`,
    );
  const job = (kind: string, schedule: string) => [
    calls(['a', 'cron_create']),
    result('a', 'success', `Scheduled ${kind} j1 (${schedule}). Session-only`),
    answer,
  ];
  const nextWeek = job('one-shot task', '0 9 8 1 *');
  const two = calls(['a', 'edit'], ['b', 'edit']);

  test.each<[string, object[], string, string]>([
    ['silence in a headless run', [], 'working', 'stalled:hung'],
    ['silence in a terminal', [inTerminal], 'working', 'idle'],
    ['silence in a headless resume', [inTerminal, answer, user()], 'working', 'stalled:hung'],
    ['a rate limit', [inTerminal, error(429)], 'working', 'stalled:failed'],
    ['a rate limit that passes', [error(429), response(), answer], 'idle', 'idle'],
    ['a refusal', [error(403)], 'stalled:failed', 'stalled:failed'],
    ['an overflow, which it compacts', [error(400, 'maximum context length')], 'working', 'stalled:failed'],
    ["a subagent's error", [answer, telemetry('api_error', { subagent_id: 's', status_code: 403 })], 'idle', 'idle'],
    ['an open edit', [calls(['a', 'edit'])], 'working', 'needs_input'],
    ['calls that were all refused', [two, result('a', 'cancelled'), result('b', 'cancelled')], 'idle', 'idle'],
    ['one refused call of two', [two, result('a'), result('b', 'cancelled')], 'working', 'idle'],
    ['/quit', [calls(['a', 'edit']), system('slash_command', { rawCommand: '/quit' })], 'idle', 'idle'],
    ["a server's word on the turn", [system('turn_result', { state: 'cancelled' })], 'idle', 'idle'],
    ['a voice conversation', [answer, user('realtime_message')], 'idle', 'idle'],
    ['work after a Stop hook', [answer, response(), calls(['a', 'edit']), result('a')], 'working', 'stalled:hung'],
    ['a background shell', [...shell, answer, notice('other'), answer], 'working', 'idle'],
    ['a background shell that ended', [...shell, answer, notice('bg_1'), answer], 'idle', 'idle'],
    [
      'a stopped shell',
      [...shell, calls(['b', 'task_stop', { task_id: 'bg_1' }]), result('b'), answer],
      'idle',
      'idle',
    ],
    ['a monitor that has reported an event', [...monitor, watched('running'), answer], 'working', 'idle'],
    ['a monitor that has ended', [...monitor, watched('completed'), answer], 'idle', 'idle'],
    ['a cron job for next week', nextWeek, 'working', 'working'],
    ['a deleted job', [...nextWeek, calls(['b', 'cron_delete', { id: 'j1' }]), result('b'), answer], 'idle', 'idle'],
    ['a single job that fired', [...job('one-shot task', '* * * * *'), user('cron'), answer], 'idle', 'idle'],
    ['a recurring job that fired', [...job('recurring job', '* * * * *'), user('cron'), answer], 'working', 'idle'],
    ['a wake-up', [...wakeup, answer], 'working', 'idle'],
    ['a wake-up that fired', [...wakeup, answer, user('cron'), answer], 'idle', 'idle'],
    ['a command that keeps failing', failures, 'stalled:looping', 'stalled:hung'],
  ])('after %s', async (_name, rows, soon, later) => {
    expect([await statusOf([user(), ...rows], 1), await statusOf([user(), ...rows], 600)]).toEqual([soon, later]);
  });

  const permission = { hook_event_name: 'Notification', notification_type: 'permission_prompt' };
  const atRest = { hook_event_name: 'Notification', notification_type: 'idle_prompt' };

  test.each<[string, object[], object[], number, string]>([
    ['a dialog', [calls(['a', 'edit'])], [permission], 1, 'needs_input'],
    ['an approval', [calls(['a', 'edit'])], [permission, { hook_event_name: 'PreToolUse' }], 1, 'working'],
    ['Esc in a model call', [inTerminal], [atRest], 1, 'idle'],
    ['no Esc', [inTerminal], [{ hook_event_name: 'UserPromptSubmit', prompt: '' }], 11, 'stalled'],
    ['an answer that is not yet written', [response()], [{ hook_event_name: 'Stop' }], 1, 'idle'],
    ['the last retry', [error(429)], [{ hook_event_name: 'StopFailure' }, atRest], 11, 'stalled'],
  ])('with hooks, after %s', async (_name, rows, payloads, minutes, status) => {
    const folder = scratchFolder();
    const hooks = dated(payloads, START + 5000).map(({ sessionId, uuid: _, ...payload }) => ({
      ...payload,
      session_id: sessionId,
      transcript_path: CHAT,
    }));
    const paths = [append(join(folder, CHAT), dated([user(), ...rows])), append(join(folder, 'hooks.jsonl'), hooks)];
    expect((await replay(paths, { at: START + minutes * MINUTE })).sessions).toMatchObject([{ status }]);
  });

  test('a process that leaves after its last retry has failed', async () => {
    const clock = testClock(START + 1000);
    const home = scratchFolder();
    append(join(home, '.qwen', CHAT), dated([user(), error(500)]));
    const collector = await startCollector({ home, clock, config: { watch_processes: false } });
    await collector.catchUp();
    await collector.post([{ type: 'session_ended', agent: 'qwen', session: SESSION, killed: true }]);
    expect(await collector.session(SESSION)).toMatchObject({ status: 'stalled', stall_reason: 'failed' });
  });
});

describe('counts', () => {
  test('an error is a retry only once another attempt follows', async () => {
    const metrics = await read([user(), error(500), error(500), error(403)]);
    expect(metrics.sum('model_retries_total')).toBe(2);
  });

  test.each([
    ['subagent', { prompt_id: `${SESSION}#general-purpose-x1y2z3#0` }],
    ['auxiliary', { prompt_id: 'compress-1798502668231' }],
  ])('a %s call is known by its prompt id alone', async (role, fields) => {
    expect((await read([user(), response(fields)])).sum('model_calls_total', { role })).toBe(1);
  });

  test.each([
    ['openai', 10],
    ['gemini', 15],
  ])('reasoning counts once through %s', async (auth_type, output) => {
    const metrics = await read([user(), response({ auth_type, thoughts_token_count: 5 })]);
    expect(metrics.sum('model_tokens_total', { type: 'output' })).toBe(output);
  });

  test('a tool behind `tool_call` has its own name', async () => {
    const metrics = await read([user(), calls(['a', 'tool_call', { name: 'mcp__notes__find', arguments: {} }])]);
    expect(metrics.sum('agent_tool_calls_total', { tool: 'mcp__notes__find' })).toBe(1);
  });
});

test.each([
  ['.qwen', CHAT, undefined],
  ['.qwen', CHAT.replace('chats', 'chats/archive'), undefined],
  ['.qwen-work', CHAT, undefined],
  ['elsewhere', CHAT, { QWEN_HOME: '~/elsewhere' }],
  ['elsewhere', CHAT, { QWEN_RUNTIME_DIR: '~/elsewhere' }],
])('finds %s/%s with %o', async (folder, file, env) => {
  const home = scratchFolder();
  append(join(home, folder, file), dated([user(), response(), answer]));
  const collector = await startCollector({ home, env, clock: testClock(START + MINUTE) });
  await collector.catchUp();
  expect((await collector.metrics()).sum('model_calls_total', { agent: 'qwen' })).toBe(1);
});

test.each([
  ['node /usr/bin/qwen', 'interactive'],
  ['node --expose-gc /usr/lib/node_modules/@qwen-code/qwen-code/cli.js -p hello', 'headless'],
  ['node /usr/bin/qwen --acp', 'server'],
  ['ollama run qwen', undefined],
])('`%s` is %s', (command, role) => {
  expect(matcher.roleOf(command.split(' '))).toBe(role);
});

describe('the session registry', () => {
  const SECRET = '5ec7e7'.repeat(10);
  const entry = { pid: process.pid, sessionId: SESSION, cwd: '/shop', qwenVersion: '0.24.4', ipcToken: SECRET };
  const whole = JSON.stringify({ ...entry, startedAt: Date.now() - MINUTE }, null, 2);

  test('ends a session that is swapped out, and one whose entry is removed', async () => {
    const home = scratchFolder();
    const path = append(join(home, '.qwen/sessions/7.json'), whole);
    append(join(home, '.qwen', CHAT), dated([user()], Date.now() - 5000));
    const collector = await startCollector({ home, config: { watch_processes: false } });
    const statuses = async () => {
      await collector.catchUp();
      return Object.fromEntries((await collector.sessions()).map(({ id, status }) => [id, status]));
    };
    expect(await statuses()).toEqual({ [SESSION]: 'working' });
    writeFileSync(path, whole.replace(SESSION, 'next'));
    expect(await statuses()).toEqual({ [SESSION]: 'idle', next: 'idle' });
    append(
      join(home, '.qwen', CHAT.replace('1111', '9999')),
      dated([{ ...user(), uuid: 'u', sessionId: 'next' }], Date.now()),
    );
    expect(await statuses()).toMatchObject({ next: 'working' });
    rmSync(path);
    expect(await statuses()).toMatchObject({ next: 'idle' });
  });

  test('its token reaches no metric, answer, log line, command output or state file, even if the file is damaged', async () => {
    const home = scratchFolder();
    const texts = [
      whole,
      whole.slice(0, -3),
      whole.replace(`"${SECRET}"`, SECRET),
      `${whole}${SECRET}`,
      `"${SECRET}"`,
      JSON.stringify({ ...entry, pid: SECRET }),
      JSON.stringify({ ...entry, sessionId: { SECRET } }),
    ];
    const paths = texts.map((text, i) => append(join(home, `.qwen/sessions/${i + 1}.json`), text));
    append(join(home, '.qwen', CHAT), dated([user()], Date.now() - 5000));
    const collector = await startCollector({ home });
    await collector.catchUp();
    const metrics = await collector.metrics();
    expect(metrics.sum('agent_exporter_bad_lines_total')).toBeGreaterThan(0);
    expect(await collector.session(SESSION)).toMatchObject({ mode: 'interactive', status: 'working' });

    const routes = ['/', '/api/v1/sessions?details=true', `/api/v1/sessions/${SESSION}`];
    const answers = await Promise.all(routes.map(async (route) => (await fetch(collector.url + route)).text()));
    const commands = [
      ['doctor', '--url', collector.url],
      ['replay', ...paths],
    ];
    const runs = await Promise.all(commands.map((args) => runCli(args, { home })));
    for (const { stdout, stderr } of runs) expect(stdout + stderr).toContain('qwen');
    const state = () =>
      filesBelow(collector.stateDir).map((file) => readFileSync(join(collector.stateDir, file), 'latin1'));
    const running = state();
    await collector.stop();
    const saved = [...running, ...state()].join().replaceAll('\0', '');
    expect(saved).toContain(SESSION);
    // Part of it too, since a parser's error quotes only some characters.
    expect(JSON.stringify([metrics.text, answers, runs, collector.logs, saved])).not.toContain(SECRET.slice(0, 6));
  });

  test('is not mounted by Compose', () => {
    const mounts = readFileSync(fixture('../../docker-compose.yml'), 'utf8').match(/~\/\.qwen\S*/g);
    expect(mounts).toEqual(['~/.qwen/projects:/home/agent/.qwen/projects:ro']);
  });
});

test.each([
  ['qwen3.7-max', 'qwen/qwen3.7-max'],
  ['qwen3-coder-plus', 'qwen/qwen3-coder-plus'],
  ['qwen3-32b', undefined],
])('%s has the price of %s', async (model, listed) => {
  const cost = async (model) => (await read([user(), response({ model })])).sum('model_cost_usd_total');
  const own = await cost(model);
  expect(own > 0).toBe(listed !== undefined);
  expect(own).toBe(await cost(listed));
});
