import { describe, expect, test } from 'vitest';
import { call, every, type Fleet, fleet, HOUR, launched, MINUTE, parked, tool } from './support.ts';

const T = 'turn_started';
const HUNG = 'stalled:hung';
const output = { type: 'tool_output', call: 'c' };
/** The status a second before a moment, and at it. */
const around = (world: Fleet, at: number) => [world.statusAt(at - 1), world.statusAt(at)];

describe('every excuse expires', () => {
  test('a park, at its deadline plus the grace', () => {
    const world = fleet(T, parked({ deadline_seconds: 2 * HOUR }));
    expect(around(world, 2 * HOUR + 60)).toEqual(['working:parked', 'stalled:park_overdue']);
  });

  // https://github.com/littlebearapps/untether/issues/507
  test('a park with no deadline, after the longest silence', () => {
    expect(around(fleet(T, parked()), HOUR + 60)).toEqual(['working:parked', 'stalled:park_overdue']);
  });

  test.each([
    ['a tool', {}, 900],
    ['an MCP tool', { tool: 'mcp__db__query' }, 1200],
    ['a tool with a long timeout', { timeout_seconds: 2 * HOUR }, 2 * HOUR + 60],
    ['a tool with a short timeout', { timeout_seconds: 5 }, 900],
  ])('%s', (_name, fields, end) => {
    expect(around(fleet(T, tool(fields)), end)).toEqual(['working:tool_grace', HUNG]);
  });

  test('a tool that waited for permission, counted from the answer', () => {
    const world = fleet(T, tool(), { type: 'input_requested', kind: 'permission' });
    world.post({ type: 'input_resolved', at: HOUR });
    expect(around(world, HOUR + 900)).toEqual(['working:tool_grace', HUNG]);
  });

  test('output, after half the hang timeout', () => {
    expect(around(fleet(T, tool(), { ...output, at: 1000 }), 1300)).toEqual(['working:tool_output', HUNG]);
  });

  test('output that a probe saw', () => {
    expect(around(fleet(T, tool()).probing({ outputAt: 1000 }), 1300)).toEqual(['working:tool_output', HUNG]);
  });

  test("a monitor's output", () => {
    const world = fleet(T, parked({ kind: 'background', park: 'c' }), { ...output, at: 1000 });
    expect(around(world, 1300)).toEqual(['working:tool_output', HUNG]);
  });

  test("a monitor's endless output, after the longest silence, even beside a frozen tool", () => {
    const monitor = parked({ kind: 'background', park: 'm', deadline_seconds: 2 * HOUR, streams_output: true });
    const world = fleet(T, monitor, tool(), ...every(60, HOUR - 1, { ...output, call: 'm' }));
    expect(around(world.probing({ parkOutputAt: HOUR - 1 }), HOUR)).toEqual(['working:tool_output', HUNG]);
  });

  test('an open tool that prints or computes, only once it stops', () => {
    const printing = fleet(T, tool(), ...every(60, 5 * HOUR, output));
    expect(around(printing, 5 * HOUR + 300)).toEqual(['working:tool_output', HUNG]);
    const computing = fleet(T, tool()).probing({ toolCpu: 0.06 });
    expect(computing.statusAt(20 * HOUR)).toBe('working:cpu');
    expect(computing.probing({ toolCpu: 0 }).statusAt(21 * HOUR)).toBe(HUNG);
  });
});

describe('what excuses nothing', () => {
  test('CPU use of 5%, or with no open tool', () => {
    expect(fleet(T, tool()).probing({ toolCpu: 0.05 }).statusAt(900)).toBe(HUNG);
    expect(fleet(T).probing({ toolCpu: 1 }).statusAt(600)).toBe(HUNG);
  });

  test('output with no open tool', () => {
    expect(fleet(T, { ...output, at: 590 }).statusAt(600)).toBe(HUNG);
  });

  test('a tool that has ended', () => {
    expect(fleet(T, tool(), { type: 'tool_ended', call: 'c' }).statusAt(600)).toBe(HUNG);
  });

  // https://github.com/WalshyDev/oc-orchestrator/pull/206
  test('a tool that an earlier turn left open', () => {
    expect(fleet(T, tool({ timeout_seconds: HOUR }), { type: T, at: 1 }).statusAt(601)).toBe(HUNG);
  });
});

describe.each(['heartbeat', 'model_retry'])('%s', (type) => {
  test('resets the silence', () => {
    expect(around(fleet(T, { type, at: 500 }), 1100)).toEqual(['working', HUNG]);
  });

  test('stops doing so at the longest silence after any other event', () => {
    const world = fleet(T, ...every(60, 69 * MINUTE, { type }));
    expect(around(world, 70 * MINUTE)).toEqual(['working', HUNG]);
    expect(world.post(call(), { type, at: 79 * MINUTE }).statusAt(85 * MINUTE)).toBe('working');
  });

  test('does not clear a hang once it is too late', () => {
    const world = fleet(T, { type, at: 5 * MINUTE }, ...every(60, 65 * MINUTE, { type }, HOUR));
    expect(world.statusAt(65 * MINUTE)).toBe(HUNG);
  });
});

// https://github.com/gabrielkoerich/orch/issues/3491
describe('time that the host slept', () => {
  test.each([
    ['is not silence', [T], 600, ['working', HUNG]],
    ['does not age a tool', [T, tool()], 900, ['working:tool_grace', HUNG]],
    ['does not age a launch', [launched()], 120, ['idle', 'stalled:never_booted']],
    ['does not make a wake late', [parked({ deadline_seconds: 300 })], 360, ['working', 'stalled:park_overdue']],
  ])('%s', (_name, lines, limit, expected) => {
    const world = fleet(...lines);
    world.sleeps = [[10, 10 + 30 * MINUTE]];
    expect(around(world, 30 * MINUTE + limit)).toEqual(expected);
  });

  test('does not shorten the allowance for heartbeats', () => {
    const world = fleet(T, ...every(60, 3 * HOUR + 69 * MINUTE, { type: 'heartbeat' }, 3 * HOUR));
    world.sleeps = [[0, 3 * HOUR]];
    expect(around(world, 3 * HOUR + 70 * MINUTE)).toEqual(['working', HUNG]);
  });
});

describe('the audit trail', () => {
  const trail = ({ notices }: Fleet) =>
    notices.map(({ kind, excuse, silentSeconds }) => [excuse ?? kind, silentSeconds]);

  test('one crossing is noted once, and each of its excuses once', () => {
    const world = fleet(T, tool()).probing({ toolCpu: 1 });
    for (let at = 0; at <= 2 * HOUR; at += 30) world.probing({ toolCpu: at < HOUR ? 1 : 0 }).at(at);
    expect(trail(world)).toEqual([
      ['crossing', 600],
      ['tool_grace', 600],
      ['cpu', 900],
    ]);
    expect(world.total('agent_stalls_suppressed_total')).toBe(2);
    expect(world.total('agent_stalls_total', { reason: 'hung' })).toBe(1);
  });

  test('a second silence is a second crossing and a second stall', () => {
    const world = fleet(T)
      .at(600)
      .post(call({ at: 700 }))
      .at(700)
      .at(1300);
    expect(trail(world)).toEqual([
      ['crossing', 600],
      ['crossing', 600],
    ]);
    expect(world.total('agent_stalls_total')).toBe(2);
  });

  test('waiting for a person leaves no trail', () => {
    const world = fleet(T, 'input_requested').at(5 * HOUR);
    expect([trail(world), world.total('agent_stalls_total')]).toEqual([[], undefined]);
  });

  test('time is counted to the status it was spent in, without sleep', () => {
    const world = fleet(T).at(0).at(600);
    world.sleeps = [[610, 650]];
    world.at(700);
    expect(world.total('agent_status_seconds_total', { status: 'working' })).toBe(600);
    expect(world.total('agent_status_seconds_total', { status: 'stalled' })).toBe(60);
  });
});
