import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import * as claude from '../agents/claude-code-support.ts';
import * as codex from '../agents/codex-support.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { append } from '../support/files.ts';

async function hooked(agent: string, session: string, start: number) {
  const clock = testClock(start);
  const running = await startCollector({ clock });
  const send = (body, to = agent) => fetch(`${running.url}/api/v1/hooks/${to}`, { method: 'POST', body });
  const moveTo = (seconds) => clock.advance(start + seconds * 1000 - clock());
  return {
    ...running,
    clock,
    send,
    moveTo,
    status: async () => (await running.session(session))?.status,
    async hook(seconds, event, fields = {}) {
      moveTo(seconds);
      const response = await send(JSON.stringify({ session_id: session, hook_event_name: event, ...fields }, null, 2));
      expect([response.status, await response.text()]).toEqual([200, '']);
    },
    async write(path, rows) {
      append(join(running.home, path), rows);
      await running.catchUp();
    },
  };
}

const bash = (id) => ({ tool_name: 'Bash', tool_use_id: id, tool_input: { command: 'deploy --secret' } });

describe('the hook route', () => {
  test.each([
    ['nope', '{}', 404, 'claude-code, codex'],
    ['codex', '{"session_id":', 400, 'not one JSON object'],
    ['codex', '{}', 400, 'names no session'],
    ['claude-code', '{"session_id":"s"}', 400, 'hook_event_name'],
  ])('refuses %s with the body %s', async (agent, body, status, cause) => {
    const c = await hooked(agent, 's', claude.at(0));
    const response = await c.send(body);
    expect([response.status, (await response.json()).error]).toEqual([status, expect.stringContaining(cause)]);
    expect(await c.sessions()).toEqual([]);
  });

  test("keeps a wait over a restart, and none of the agent's text", async () => {
    const c = await hooked('claude-code', 's', claude.at(0));
    await c.hook(1, 'PreToolUse', bash('a'));
    await c.hook(2, 'PermissionRequest', bash(undefined));
    expect(readFileSync(join(c.stateDir, 'checkpoint'), 'latin1')).not.toContain('secret');
    await c.stop();
    const again = await startCollector({ home: c.home, clock: c.clock });
    expect(await again.session('s')).toMatchObject({ status: 'needs_input' });
  });
});

describe('a Codex approval', () => {
  const ROLLOUT = '.codex/sessions/2026/03/01/rollout-root.jsonl';
  async function asking() {
    const c = await hooked('codex', 'root', codex.at(0));
    const policy = codex.row(0, 'turn_context', { approval_policy: 'on-request' });
    await c.write(ROLLOUT, [...codex.opening(), policy]);
    await c.hook(5, 'PreToolUse', bash('exec-2'));
    await c.hook(5, 'PermissionRequest', bash(undefined));
    // The rows of an earlier call, read after the hook.
    await c.write(ROLLOUT, [codex.script(1, 'a', ''), codex.output(2, 'a'), codex.script(4, 'b', '')]);
    c.moveTo(7200);
    expect(await c.status()).toBe('needs_input');
    return c;
  }

  test.each([
    ['its call returns', codex.output(7200, 'b'), 'working'],
    ['the turn is interrupted', codex.message(7200, 'turn_aborted'), 'idle'],
  ])('is closed by the rollout when %s', async (_, row, status) => {
    const c = await asking();
    await c.write(ROLLOUT, [row]);
    expect(await c.status()).toBe(status);
  });

  test('is closed by the hook of its own command and of no other', async () => {
    const c = await asking();
    await c.hook(7200, 'PostToolUse', bash('exec-1'));
    expect(await c.status()).toBe('needs_input');
    await c.hook(7201, 'PostToolUse', bash('exec-2'));
    expect(await c.status()).toBe('working');
  });

  test('is closed when the automatic reviewer takes it', async () => {
    const c = await asking();
    const reviewer = codex.meta(7200, { id: 'guard', parent_thread_id: 'root', thread_source: 'guardian_review' });
    await c.write(ROLLOUT.replace('root', 'guard'), [reviewer, ...codex.turn(7200, 'review')]);
    expect(await c.status()).toBe('working');
  });
});

describe("Claude Code's hooks", () => {
  const TRANSCRIPT = '.claude/projects/shop/s.jsonl';

  // https://github.com/hoangsonww/Claude-Code-Agent-Monitor/pull/196
  test('alone never read Esc, which fires none, as a hang', async () => {
    const c = await hooked('claude-code', 's', claude.at(0));
    await c.hook(0, 'UserPromptSubmit', { prompt_id: 'a' });
    c.moveTo(1800);
    expect(await c.status()).toBe('working');
    await c.hook(1800, 'UserPromptSubmit', { prompt_id: 'b' });
    await c.hook(1810, 'Stop');
    expect(await c.status()).toBe('idle');
    const turns = (await c.metrics()).find('agent_turns_total').filter(({ value }) => value > 0);
    expect(turns.map(({ labels }) => labels.outcome).sort()).toEqual(['completed', 'interrupted']);
  });

  test('leave a refused permission for the transcript to close', async () => {
    const c = await hooked('claude-code', 's', claude.at(0));
    await c.write(TRANSCRIPT, [claude.prompt(0)]);
    await c.hook(1, 'PreToolUse', bash('call_1'));
    await c.hook(1, 'PermissionRequest', bash(undefined));
    expect(await c.status()).toBe('needs_input');
    c.moveTo(2);
    await c.write(TRANSCRIPT, claude.toolCall(1, 'Bash', {}, 'refused', true));
    expect(await c.status()).toBe('working');
  });

  test('count a turn once beside the output stream and the transcript', async () => {
    const c = await hooked('claude-code', 's', claude.at(0));
    await c.post([claude.printed('system', 0, { subtype: 'init' })], 'format=claude-code&stream=run');
    await c.hook(1, 'UserPromptSubmit', { prompt_id: 'a' });
    await c.write(TRANSCRIPT, [claude.prompt(1)]);
    await c.hook(5, 'Stop');
    await c.write(TRANSCRIPT, [claude.answer(4)]);
    expect((await c.metrics()).sum('agent_turns_total')).toBe(1);
  });

  test('park on background work that only the end of the turn lists, until it is no longer listed', async () => {
    const c = await hooked('claude-code', 's', claude.at(0));
    await c.hook(1, 'Stop', { background_tasks: [{ id: 'b1', status: 'running' }] });
    expect(await c.session('s')).toMatchObject({ status: 'working', park: { kind: 'background' } });
    await c.hook(9, 'Stop', { background_tasks: [] });
    expect(await c.status()).toBe('idle');
  });

  test('take the window and the quota from a status line, whose redrawing hides no hang', async () => {
    const c = await hooked('claude-code', 's', claude.at(0));
    const line = {
      transcript_path: '/home/dev/.claude/projects/shop/s.jsonl',
      model: { id: 'claude-next' },
      context_window: { context_window_size: 500_000, current_usage: { input_tokens: 9 } },
      rate_limits: { five_hour: { used_percentage: 92, resets_at: claude.at(9000) / 1000 } },
    };
    await c.write(TRANSCRIPT, [claude.prompt(0)]);
    for (const seconds of [1, 300, 700]) await c.hook(seconds, undefined, line);
    expect(await c.session('s')).toMatchObject({ stall_reason: 'hung', context_window_tokens: 500_000 });
    const quota = { profile: '~/.claude', window: 'five_hour' };
    expect((await c.metrics()).value('agent_quota_used_ratio', quota)).toBe(0.92);
  });
});

describe('a wake-up that never comes', () => {
  async function asleep(rows: object[]) {
    const c = await hooked('claude-code', 's', claude.at(0));
    if (rows.length > 0) await c.write('.claude/projects/shop/s.jsonl', rows);
    const schedule = { tool_name: 'ScheduleWakeup', tool_use_id: 'w', tool_input: {} };
    await c.hook(1, 'PreToolUse', schedule);
    await c.hook(2, 'PostToolUse', { ...schedule, tool_response: { scheduledFor: claude.at(300) } });
    await c.hook(3, 'Stop');
    c.moveTo(290);
    expect(await c.status()).toBe('working');
    c.moveTo(400);
    return c;
  }

  test('is no stall with hooks alone, which cannot show that it was called off', async () => {
    expect(await (await asleep([])).status()).toBe('idle');
  });

  test('is overdue where the transcript is read too', async () => {
    const row = (seconds, fields) => ({ sessionId: 's', timestamp: new Date(claude.at(seconds)), ...fields });
    const c = await asleep([
      row(0, { type: 'user', uuid: 'u', message: { role: 'user', content: 'watch the build' } }),
      row(3, { type: 'assistant', uuid: 'a', message: { id: 'm', content: [], stop_reason: 'end_turn' } }),
    ]);
    expect(await c.session('s')).toMatchObject({ stall_reason: 'park_overdue' });
  });
});
