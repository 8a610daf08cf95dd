import { join } from 'node:path';
import { expect, test } from 'vitest';
import { portableTable } from '../../src/probes/process/host-table.ts';
import { livenessOf, lockState } from '../../src/probes/process/liveness.ts';
import { identityOf, procTable } from '../../src/probes/process/process-table.ts';
import { CpuMeter } from '../../src/probes/process/tool-cpu.ts';
import { type CollectorOptions, startCollector, testClock } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { killGroup, startShell } from '../support/processes.ts';
import { until } from '../support/until.ts';

const MINUTE = 60_000;
const WAIT = 'echo; read line';
const SPIN = 'while :; do :; done';

async function watching(events: object[], options: CollectorOptions = {}) {
  const clock = testClock();
  const collector = await startCollector({ clock, ...options });
  const post = (more: object[]) => collector.post(more.map((event) => ({ session: 's', ...event })));
  await post(events);
  /** Lets time pass, with a run of the probes at each end of it. */
  const after = async (ms: number) => {
    await collector.collector.probes.run(clock(), true);
    clock.advance(ms);
    await collector.collector.probes.run(clock(), true);
    return collector.session('s');
  };
  return { ...collector, post, after, clock };
}

const inTurn = (facts: object) => [{ type: 'session_started', ...facts }, { type: 'turn_started' }];

test('a process killed in mid-turn has died, once its last rows have had time to land', async () => {
  const agent = await startShell(WAIT);
  const { after } = await watching(inTurn({ pid: agent.pid }));
  expect(await after(0)).toMatchObject({ status: 'working', process: 'alive' });
  await killGroup(agent);
  expect(await after(500)).toMatchObject({ status: 'working' });
  expect(await after(2000)).toMatchObject({ status: 'stalled', stall_reason: 'died', process: 'gone' });
});

test('a process that leaves with nothing owed is idle, and one that lives stays listed', async () => {
  const agent = await startShell(WAIT);
  const { after } = await watching([{ type: 'session_started', pid: agent.pid, time: Date.now() - 300 * MINUTE }]);
  expect(await after(120 * MINUTE)).toMatchObject({ status: 'idle', process: 'alive' });
  await killGroup(agent);
  expect(await after(3000)).toBeUndefined();
});

test('a pid that another process has taken is gone', async () => {
  const stranger = await startShell(WAIT);
  const pid_start = String(Number(identityOf(stranger.pid).start) - 1);
  expect(await (await watching(inTurn({ pid: stranger.pid, pid_start }))).after(3000)).toMatchObject({
    process: 'gone',
  });
});

test('a pid in another namespace, or with the probe off, is unknown and not dead', async () => {
  const agent = await startShell(WAIT);
  await killGroup(agent);
  const contained = await watching(inTurn({ pid: agent.pid, pid_namespace: 'pid:[1]' }));
  const off = await watching(inTurn({ pid: agent.pid }), { config: { watch_processes: false } });
  for (const { after } of [contained, off]) {
    const session = await after(3000);
    expect([session?.status, session?.process]).toEqual(['working', undefined]);
  }
});

test.each([procTable, portableTable])('%o tells a live process from a reused pid and a dead one', async (newTable) => {
  const { pid } = await startShell(WAIT);
  const dead = await startShell(WAIT);
  await killGroup(dead);
  const table = newTable();
  await table.refresh();
  expect(livenessOf({ pid, at: Date.now() }, table)).toBe('alive');
  expect(livenessOf({ pid, at: Date.now() - 10 * MINUTE }, table)).toBe('gone');
  expect(livenessOf({ pid: dead.pid, at: Date.now() }, table)).toBe('gone');
});

test('a held lock is life, and a stale one is death', async () => {
  const lock_file = append(join(scratchFolder(), 'thread.lock'), '');
  const holder = await startShell(`exec flock '${lock_file}' sh -c '${WAIT}'`);
  const { after } = await watching(inTurn({ lock_file }));
  expect(await after(3000)).toMatchObject({ status: 'working', process: 'alive' });
  await killGroup(holder);
  await until(async () => expect(await after(3000)).toMatchObject({ stall_reason: 'died' }));
});

test('a session that is reopened after a kill, and left at its prompt, is idle', async () => {
  const lock_file = append(join(scratchFolder(), 'thread.lock'), '');
  const hold = () => startShell(`exec flock '${lock_file}' sh -c '${WAIT}'`);
  const first = await hold();
  const time = Date.now() - MINUTE;
  const { after } = await watching(inTurn({ lock_file }).map((event) => ({ ...event, time })));
  expect(await after(3000)).toMatchObject({ status: 'working' });
  await killGroup(first);
  await until(async () => expect(await after(3000)).toMatchObject({ stall_reason: 'died' }));
  await hold();
  expect(await after(20 * MINUTE)).toMatchObject({ status: 'idle', process: 'alive' });
});

test('in a container, a lock that never showed as held is unknown and not dead', () => {
  const file = append(join(scratchFolder(), 'thread.lock'), '');
  expect(lockState(file, new Map(), false, 'pid:[4026532500]').liveness).toBeUndefined();
  expect(lockState(file, new Map(), true, 'pid:[4026532500]').liveness).toBe('gone');
  expect(lockState(file, new Map(), false, 'pid:[4026531836]').liveness).toBe('gone');
});

test('a lock file that was never seen says nothing', async () => {
  const { after } = await watching(inTurn({ lock_file: join(scratchFolder(), 'absent.lock') }));
  expect((await after(3000))?.status).toBe('working');
});

const QUICK = { config: { status: { hang_timeout: '4s', tool_timeout: '4s' } } };
const TOOL = { type: 'tool_started', call: 'c', tool: 'Bash' };

test('a silent tool that computes is excused, by name in the log and the counter, until it freezes', async () => {
  const agent = await startShell(`sh -c '${SPIN}' & ${WAIT}`);
  const { after, logs, metrics } = await watching([...inTurn({ pid: agent.pid }), TOOL], QUICK);
  await after(4000);
  await until(async () => expect(await after(400)).toMatchObject({ status: 'working', excuse: 'cpu' }));
  expect(logs.filter((line) => line.level === 40)).toHaveLength(1);
  expect(logs.filter((line) => line.excuse === 'cpu')).toHaveLength(1);
  expect((await metrics()).value('agent_stalls_suppressed_total', { excuse: 'cpu' })).toBe(1);
  process.kill(-agent.pid, 'SIGSTOP');
  await until(async () => expect(await after(2000)).toMatchObject({ stall_reason: 'hung' }));
});

test.each([
  ["the agent's own spinner", `echo; ${SPIN}`, 0],
  ['a server that is older than the tool', `sh -c '${SPIN}' & ${WAIT}`, MINUTE],
])('%s excuses nothing', async (_, script, toolDelay) => {
  const agent = await startShell(script);
  const { after, post, metrics, clock } = await watching(inTurn({ pid: agent.pid }), QUICK);
  clock.advance(toolDelay);
  await post([TOOL]);
  const cpuSeconds = () =>
    procTable()
      .all()
      .find((p) => p.cpuSeconds > 0.3 && [p.pid, p.parent].includes(agent.pid));
  await after(4000);
  await until(() => expect(cpuSeconds()).toBeDefined());
  expect(await after(400)).toMatchObject({ stall_reason: 'hung' });
  expect((await metrics()).sum('agent_stalls_suppressed_total')).toBe(0);
});

test.each([
  ["a tool's short commands count", 10, 1],
  ["the agent's own short commands, such as a status line, do not count", 1, 0],
])('%s', (_, parent, cores) => {
  const meter = new CpuMeter();
  const tools = [{ call: 'c', tool: 'Bash', startedAt: 0 }];
  const usedAt = (second: number) => {
    const idle = { parent: 1, startedAt: 0, cpuSeconds: 0, reapedCpuSeconds: 0, isDead: false };
    const shell = { ...idle, pid: 10, reapedCpuSeconds: parent === 10 ? second : 0 };
    const brief = { ...idle, pid: 100 + second, parent, startedAt: second * 1000, cpuSeconds: 0.5 };
    return meter.sample([shell, brief], tools, second * 1000, 30_000);
  };
  expect([5, 10, 15].map(usedAt).at(-1)).toBe(cores);
});

// https://github.com/gabrielkoerich/orch/issues/3491
test('time that the host slept is not silence, even after a restart', async () => {
  const { after, clock, home, stop } = await watching(inTurn({}), { sleepAfterMs: 20 * MINUTE });
  await after(6 * MINUTE);
  expect(await after(480 * MINUTE)).toMatchObject({ status: 'working', progress: (clock() - 6 * MINUTE) / 1000 });
  await stop();
  const restarted = await startCollector({ home, clock });
  expect((await restarted.session('s'))?.status).toBe('working');
  clock.advance(5 * MINUTE);
  expect((await restarted.session('s'))?.stall_reason).toBe('hung');
});

test('a clock that is set back neither hides a hang nor makes new events late', async () => {
  const { after, post } = await watching(inTurn({}));
  await after(-120 * MINUTE);
  expect(await after(11 * MINUTE)).toMatchObject({ stall_reason: 'hung' });
  await post([{ type: 'turn_ended' }]);
  expect(await after(0)).toMatchObject({ status: 'idle' });
});
