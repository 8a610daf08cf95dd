// A job that the collector cannot see: `run` and its command are in a real pid namespace of their own.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { MAIN } from '../support/cli.ts';
import { startCollector, testClock } from '../support/collector.ts';
import { jsonLines, scratchFolder } from '../support/files.ts';
import { killGroup } from '../support/processes.ts';
import { until } from '../support/until.ts';
import { PRINT, TURN } from './support.ts';

const UNSHARE = ['--user', '--map-root-user', '--pid', '--fork', '--mount-proc'];
const CAN_UNSHARE = spawnSync('unshare', [...UNSHARE, 'true']).status === 0;
if (!CAN_UNSHARE) console.warn('NO PID NAMESPACE: this host refuses `unshare`, so `run` only claims to be in one.');

/** Where `unshare` is refused, this makes `run` name another namespace as its own. */
const CLAIM = `data:text/javascript,${encodeURIComponent(`
  import fs from 'node:fs';
  import { syncBuiltinESMExports } from 'node:module';
  const real = fs.readlinkSync;
  fs.readlinkSync = (path, ...rest) => (path === '/proc/self/ns/pid' ? 'pid:[1]' : real(path, ...rest));
  syncBuiltinESMExports();`)}`;

const STATUS = { hang_timeout: '4s', tool_timeout: '4s' };
const TOOL = [...TURN, { type: 'tool_started', session: 'job', call: 'c', tool: 'Bash' }];
const SPIN = 'while :; do :; done';
const SHORT_COMMANDS = `while :; do sh -c "i=0; while [ \\$i -lt 3000 ]; do i=\\$((i+1)); done"; done`;

async function containedJob(script: string, records: object[] = TOOL, config = {}) {
  const clock = testClock();
  const collector = await startCollector({ clock, config: { status: STATUS, ...config } });
  const run = [MAIN, 'run', '--url', collector.url, '--', 'sh', '-c', script];
  const [file, args] = CAN_UNSHARE
    ? ['unshare', [...UNSHARE, process.execPath, ...run]]
    : [process.execPath, ['--import', CLAIM, ...run]];
  const env = { PATH: process.env.PATH, HOME: scratchFolder(), OUT: jsonLines(records) };
  const job = spawn(file, args, { env, detached: true, stdio: ['pipe', 'ignore', 'inherit'] });
  onTestFinished(() => killGroup(job));
  const session = () => collector.session('job');
  await until(async () => expect(await session()).toMatchObject({ status: 'working' }));
  clock.advance(60_000);
  /** Resolves once `count` more samples have come, each after the last had gone stale. */
  const samples = async (count: number) => {
    for (let i = 0; i < count; i++) {
      clock.advance(3000);
      await until(async () => expect((await session())?.process).toBe('alive'));
    }
    return session();
  };
  return { ...collector, job, clock, session, samples };
}

test.each([
  ['one long process', SPIN],
  ['many short ones', SHORT_COMMANDS],
])('a silent build of %s is working, until it stops computing', async (_, build) => {
  const { job, session } = await containedJob(`${PRINT}; sh -c '${build}' & read line; kill -STOP $!; read line`);
  await until(async () => expect(await session()).toMatchObject({ status: 'working', excuse: 'cpu' }));
  job.stdin.write('\n');
  await until(async () => expect(await session()).toMatchObject({ stall_reason: 'hung', process: 'alive' }));
});

test.each([
  ['the command', `${PRINT}; sh -c '${SPIN}' & read line; kill -STOP $$`],
  ["a script's child", `${PRINT}; sh -c "sh -c '${SPIN}' & wait" & read line; kill -STOP $!; read line`],
])('a frozen agent, as %s, is hung, though its build goes on', async (_, script) => {
  const { job, session } = await containedJob(script);
  await until(async () => expect(await session()).toMatchObject({ excuse: 'cpu' }));
  job.stdin.write('\n');
  await until(async () => expect(await session()).toMatchObject({ stall_reason: 'hung', process: 'alive' }));
});

test('a response that is arriving is working, and hung once the server goes silent', async () => {
  let isStreaming = true;
  const model = createServer((socket) => {
    const timer = setInterval(() => isStreaming && socket.write('x'.repeat(500)), 50);
    socket.on('error', () => {}).on('close', () => clearInterval(timer));
    socket.resume();
  });
  await once(model.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void model.close());
  const agent = `net.connect(${model.address().port}, "127.0.0.1").resume().write("x".repeat(50000))`;
  const { session } = await containedJob(`${PRINT}; '${process.execPath}' -e '${agent}'; true`, TURN);
  expect(await session()).toMatchObject({ stall_reason: 'hung' });
  await until(async () => expect(await session()).toMatchObject({ status: 'working' }));
  isStreaming = false;
  await until(async () => expect(await session()).toMatchObject({ stall_reason: 'hung', process: 'alive' }));
});

test('a command that is killed just after a sample has died', async () => {
  const { job, session, samples } = await containedJob(`${PRINT}; read line; kill -KILL $$`);
  await samples(1);
  job.stdin.write('\n');
  await once(job, 'exit');
  expect(await session()).toMatchObject({ stall_reason: 'died' });
});

test('evidence goes stale when the whole job is frozen, and counts again when it thaws', async () => {
  const { job, session, clock } = await containedJob(`${PRINT}; sh -c '${SPIN}' & read line`);
  await until(async () => expect(await session()).toMatchObject({ excuse: 'cpu' }));
  process.kill(-(job.pid as number), 'SIGSTOP');
  await until(async () => {
    clock.advance(2100);
    const frozen = await session();
    expect([frozen?.stall_reason, frozen?.process]).toEqual(['hung', undefined]);
  });
  process.kill(-(job.pid as number), 'SIGCONT');
  await until(async () => expect(await session()).toMatchObject({ excuse: 'cpu' }));
});

test.each([
  ['a sleeping tool', `${PRINT}; sleep 600`, TOOL],
  ["the agent's own spinner", `${PRINT}; ${SPIN}`, TOOL],
  ['a busy child with no tool open', `${PRINT}; sh -c '${SPIN}' & read line`, TURN],
])('%s is hung', async (_, script, records) => {
  const { samples, metrics } = await containedJob(script, records);
  expect(await samples(4)).toMatchObject({ stall_reason: 'hung' });
  expect((await metrics()).sum('agent_stalls_suppressed_total')).toBe(0);
});

test.each([
  ['in another namespace', 'pid:[1]', true, true],
  ['in its own', readlinkSync('/proc/self/ns/pid'), true, false],
  ['anywhere, with watch_processes off', 'pid:[1]', false, false],
])('whether the collector asks a run %s to measure', async (_, pid_namespace, watch_processes, asks) => {
  const { url } = await startCollector({ config: { watch_processes } });
  const query = new URLSearchParams({ stream: 's', run: JSON.stringify({ started_at: 1, pid: 1, pid_namespace }) });
  const answer = await (await fetch(`${url}/api/v1/events?${query}`, { method: 'POST' })).json();
  expect(answer.measure).toEqual(
    asks ? { now: expect.any(Number), every_ms: 5000, window_ms: 30_000, turns: [] } : undefined,
  );
});
