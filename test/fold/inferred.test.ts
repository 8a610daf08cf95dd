// Rules that go by what is likelier. Each has a near miss in which a real stall still pages.
import { describe, expect, test } from 'vitest';
import { call, DAY, fleet, HOUR, MINUTE, parked, sessionEnded, tool, turnEnded } from './support.ts';

const T = 'turn_started';
const HUNG = 'stalled:hung';
const info = (facts: object) => ({ type: 'session_info', ...facts });
const maybeOver = { type: 'turn_may_be_over', at: 10 };
const registry = [info({ pid: 7 }), { type: 'activity', state: 'busy' }];

describe('an interrupt that leaves no trace', () => {
  const hidden = info({ hides_interrupts: true });

  test('is inferred from a silence that would be a hang', () => {
    const world = fleet(T, hidden);
    expect([world.statusAt(599), world.statusAt(600)]).toEqual(['working', 'idle']);
    expect(world.view).toMatchObject({ inferred: true });
  });

  test.each([
    ['headless', info({ mode: 'headless' })],
    ['hooked', info({ shows_prompts: true })],
    ['in a tool', tool()],
  ])('is not inferred for a session that is %s', (_name, event) => {
    expect(fleet(T, hidden, event).statusAt(2 * HOUR)).toBe(HUNG);
  });
});

describe('a turn with no marked end', () => {
  test('is over after the hang timeout, and says that this is inferred', () => {
    const world = fleet(T, maybeOver);
    expect([world.statusAt(609), world.statusAt(610)]).toEqual(['working', 'idle']);
    expect(world.view).toMatchObject({ inferred: true, in_turn: false });
  });

  test.each([
    ['a response', call({ at: 20 })],
    ['a retry', { type: 'model_retry', at: 20 }],
    ['streamed text', { type: 'heartbeat', at: 20 }],
    ['a tool call', tool({ at: 20 })],
  ])('goes on after %s, and can then hang', (_name, work) => {
    expect(fleet(T, maybeOver, work).statusAt(HOUR)).toBe(HUNG);
  });

  test('opens again for a response that comes after it was taken as over', () => {
    const world = fleet(T, maybeOver).at(20 * MINUTE);
    expect(world.post(call({ at: 21 * MINUTE })).statusAt(22 * MINUTE)).toBe('working');
    expect(world.post(turnEnded()).total('agent_turns_total')).toBe(1);
  });

  test.each([
    ['a title being written', call({ role: 'auxiliary', at: 20 })],
    ['a background subagent', call({ subagent: 'b', at: 20 })],
    ['an earlier call that is read late', call({ at: 5 })],
  ])('is not reopened by %s', (_name, event) => {
    expect(fleet(T, maybeOver, event).statusAt(30 * MINUTE)).toBe('idle');
  });

  test('still hangs with a tool open, or while the registry says busy', () => {
    expect(fleet(T, tool(), maybeOver).statusAt(HOUR)).toBe(HUNG);
    expect(fleet(T, ...registry, maybeOver).statusAt(HOUR)).toBe(HUNG);
  });

  test('says so of any status that follows from it', () => {
    const world = fleet(T, { ...maybeOver, outcome: 'failed' }).at(610);
    expect(world.view).toMatchObject({ stall_reason: 'failed', inferred: true });
    expect(fleet(T, turnEnded({ outcome: 'failed' })).at(610).view.inferred).toBeUndefined();
  });

  test('did not die if its process leaves', () => {
    expect(fleet(T, maybeOver).probing({ process: 'gone' }).statusAt(20)).toBe('idle');
  });

  test.each([{ type: T }, sessionEnded()])('counts once, to where it ended, at $type', (next) => {
    const world = fleet(T, maybeOver, { ...next, at: DAY });
    expect(world.total('agent_turns_total')).toBe(1);
    expect(world.total('agent_turns_total', { outcome: 'completed' })).toBe(1);
    expect(world.state.totals.series.get('agent_turn_duration_seconds\nnative').at(-1)).toBe(10);
  });
});

describe('a tool past its grace, where a permission prompt would not show', () => {
  const mayAsk = info({ may_ask: true });

  test('needs input, and says that this is inferred', () => {
    const world = fleet(mayAsk, T, tool({ detail: 'rm -r build' }));
    expect([world.statusAt(899), world.statusAt(900)]).toEqual(['working:tool_grace', 'needs_input']);
    expect(world.views(true)[0]).toMatchObject({
      inferred: true,
      request: { kind: 'permission', detail: 'rm -r build' },
    });
  });

  test('does so too where only that call may ask', () => {
    expect(fleet(T, tool({ may_ask: true })).statusAt(HOUR)).toBe('needs_input');
  });

  test.each([
    ['the mode never asks', [info({ may_ask: false }), tool()]],
    ['the session is headless', [info({ mode: 'headless' }), tool()]],
    ['hooks would have shown it', [info({ shows_prompts: true }), tool()]],
    ['the registry says busy', [...registry, tool()]],
    ['the tool has begun to run', [tool(), { type: 'tool_output', call: 'c' }]],
    ['a tool before it has begun to run', [tool(), tool({ call: 'd' }), { type: 'tool_output', call: 'c' }]],
    ['that tool never asks', [tool({ may_ask: false })]],
    ['no tool is open', []],
  ])('is hung if %s', (_name, events) => {
    expect(fleet(mayAsk, T, ...events).statusAt(HOUR)).toBe(HUNG);
  });

  test('is hung if a probe saw it write', () => {
    expect(fleet(mayAsk, T, tool()).probing({ outputAt: 5 }).statusAt(HOUR)).toBe(HUNG);
  });
});

describe('a call that usually asks for permission', () => {
  const asking = tool({ expects_prompt: true, timeout_seconds: 30 });

  test('needs input as soon as it would have returned', () => {
    const world = fleet(T, asking);
    expect([world.statusAt(89), world.statusAt(90)]).toEqual(['working', 'needs_input']);
    expect(world.view.inferred).toBe(true);
  });

  test('may be queued behind another call', () => {
    const world = fleet(T, tool({ call: 'first', timeout_seconds: 300 }), asking);
    expect([world.statusAt(389), world.statusAt(390)]).toEqual(['working', 'needs_input']);
  });

  test('is at work while it computes', () => {
    expect(fleet(T, asking).probing({ toolCpu: 1 }).statusAt(200)).toBe('working');
  });

  test('keeps its grace, and then hangs, where nobody can be asked', () => {
    const world = fleet(info({ mode: 'headless' }), T, asking);
    expect([world.statusAt(200), world.statusAt(HOUR)]).toEqual(['working', HUNG]);
  });
});

describe('a usage limit that the agent does not resume from', () => {
  const limited = (seconds = 5 * HOUR) => [
    T,
    parked({ park: 'limit', kind: 'quota', deadline_seconds: seconds, needs_resume: true }),
    turnEnded({ outcome: 'interrupted' }),
  ];

  test('needs input once it has reset', () => {
    const world = fleet(...limited());
    expect([world.statusAt(5 * HOUR), world.statusAt(6 * HOUR)]).toEqual(['working', 'needs_input']);
    expect(world.view.request).toMatchObject({ kind: 'usage_limit' });
  });

  test('is still listed if the reset comes days later', () => {
    const world = fleet(...limited(3 * DAY)).at(3 * DAY);
    expect(world.statusAt(3 * DAY + HOUR)).toBe('needs_input');
  });

  test('has failed if nobody can resume it', () => {
    expect(fleet(info({ mode: 'headless' }), ...limited()).statusAt(6 * HOUR)).toBe('stalled:failed');
  });

  test('is idle if its person has quit', () => {
    expect(
      fleet(...limited())
        .probing({ process: 'gone' })
        .statusAt(MINUTE),
    ).toBe('idle');
  });
});

describe('a call that keeps failing', () => {
  const attempt = (n: number, fields = {}, outcome = 'error') => [
    tool({ call: `c${n}`, tool: 'Bash', detail: 'npm test', ...fields }),
    { type: 'tool_ended', call: `c${n}`, outcome },
  ];
  const attempts = (count: number, from = 0) => Array.from({ length: count }, (_, n) => attempt(from + n)).flat();

  test('is looping at the threshold, and stays so through the same call', () => {
    expect(fleet(T, ...attempts(9)).statusAt(1)).toBe('working');
    expect(fleet(T, ...attempts(10), call(), attempt(10)[0]).statusAt(1)).toBe('stalled:looping');
  });

  test.each([
    ['another input', [attempt(20, { detail: 'npm run lint' })[0]], 'working'],
    ['another tool', [attempt(20, { tool: 'Read' })[0]], 'working'],
    ['a success', attempt(20, {}, 'ok'), 'working'],
    ["the turn's end", [turnEnded()], 'idle'],
    ['a new turn', [T], 'working'],
  ])('is cleared by %s, and counts from zero after it', (_name, events, status) => {
    expect(fleet(T, ...attempts(10), ...events).statusAt(1)).toBe(status);
    expect(fleet(T, ...attempts(9), ...events, ...attempts(9, 30)).statusAt(1)).toBe(status);
  });

  test('is not looping if its input is unknown', () => {
    const unknown = Array.from({ length: 20 }, (_, n) => attempt(n, { detail: undefined })).flat();
    expect(fleet(T, ...unknown).statusAt(1)).toBe('working');
  });

  test('leaves no input in the state', () => {
    expect(fleet(T, ...attempts(10), attempt(10)[0]).saved).not.toContain('npm test');
  });
});

// https://github.com/anthropics/claude-code/issues/88742
describe('a notice that waits between turns', () => {
  const queued = { type: 'wake_queued', at: 100 };

  test('is overdue after the grace', () => {
    const world = fleet(T, turnEnded(), queued);
    expect([world.statusAt(159), world.statusAt(160)]).toEqual(['working', 'stalled:park_overdue']);
  });

  test.each([
    ['it starts a turn', [T, turnEnded(), queued, T, turnEnded()]],
    ['it is withdrawn', [T, turnEnded(), queued, 'wake_dequeued']],
    ['it came in a turn', [T, queued, turnEnded()]],
    ['it is for a subagent', [T, turnEnded(), { ...queued, subagent: 'a' }]],
    ['a person has a dialog open', [T, turnEnded(), queued, { type: 'activity', state: 'dialog' }]],
    ['the session ends', [T, turnEnded(), queued, sessionEnded()]],
  ])('is no stall if %s', (_name, events) => {
    expect(fleet(...events).statusAt(30 * MINUTE)).toBe('idle');
  });
});

test("a stall's age restarts when its reason changes, and it is still one stall", () => {
  const world = fleet(T)
    .at(10 * MINUTE)
    .at(50 * MINUTE);
  const hungSince = world.view.status_since;
  world.probing({ process: 'gone' }).at(50 * MINUTE + 1);
  expect(world.view).toMatchObject({ stall_reason: 'died', status_since: hungSince + 40 * MINUTE + 1 });
  expect(world.total('agent_stalls_total')).toBe(1);
});
