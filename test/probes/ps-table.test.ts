// The macOS table on output in the formats of ps(1) and lsof(8). None of it was recorded on a Mac.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { matcher } from '../../src/agents/gemini/process.ts';
import { livenessOf } from '../../src/probes/process/liveness.ts';
import { OpenLocks } from '../../src/probes/process/lsof.ts';
import { PsTable } from '../../src/probes/process/ps-table.ts';
import { terminalOf } from '../../src/probes/process/terminal.ts';
import { CpuMeter, ProcessTree } from '../../src/probes/process/tool-cpu.ts';
import { append, scratchFolder } from '../support/files.ts';

const gone = vi.hoisted(() => new Set<number>());
vi.mock('../../src/probes/process/process-table.ts', async (original) => ({
  ...(await original()),
  exists: (pid: number) => !gone.has(pid),
}));
afterEach(() => {
  gone.clear();
  vi.useRealTimers();
});

const START = Date.parse('2026-03-02T09:15:07Z');
const NODE = '/Users/dev/Library/Application Support/fnm/node-versions/v22.1.0/installation/bin/node';
const LISTING = `  PID  PPID  PGID   UID  RGID STAT TTY           TIME STARTED                      COMMAND
    1     0     1     0     0 Ss   ??       112:41.07 Sun Mar  1 07:00:01 2026     /sbin/launchd
  310     1   310    -2    -2 Ss   ??         0:00.31 Sun Mar  1 07:00:09 2026     /usr/sbin/distnoted agent
  700     1   700   501    20 Ss   ??         0:04.10 Mon Mar  2 09:00:00 2026     tmux
  701   700   701   501    20 Ss   ttys003    0:00.08 Mon Mar  2 09:00:00 2026     -zsh
  800   701   800   501    20 T    ttys003    1:02.50 Mon Mar  2 09:15:07 2026     ${NODE} /opt/homebrew/bin/gemini TMUX_PANE=%9
  801   800   800   501    20 Z+   ttys003    0:00.00 Mon Mar  2 09:15:08 2026     <defunct>
  900     1   900   502    20 S    ??         0:01.00 Mon Mar  2 09:15:07 2026     node /opt/homebrew/bin/gemini
`;
const ENVIRONMENT = `  PID COMMAND
  701 -zsh
  800 ${NODE} /opt/homebrew/bin/gemini TMUX_PANE=%9 TMUX_PANE=%3 API_KEY=secret TMUX=/private/tmp/tmux-501/default,700,0
`;
const FOLDER = 'p800\nfcwd\ni4211\nn/Users/dev/caf\\xc3\\xa9 shop\n';

function mac(listing: () => string = () => LISTING, psMs = 70) {
  vi.useFakeTimers({ toFake: ['Date'], now: START + 60_000 });
  let uptime = 0;
  const pass = (ms: number) => {
    uptime += ms;
    vi.setSystemTime(Date.now() + ms);
  };
  const calls: string[] = [];
  const run = async (tool: string, args: string[]) => {
    calls.push([tool, ...args].join(' '));
    if (tool === 'lsof') return FOLDER;
    if (args.includes('-E')) return ENVIRONMENT;
    pass(psMs);
    return listing();
  };
  return { table: new PsTable(run, () => uptime), pass, calls };
}

const wanted =
  (more: object = {}) =>
  () => ({
    pids: [],
    lockFiles: [],
    isSearching: false,
    roleOf: (command, uid) => (uid === 501 ? matcher.roleOf(command) : undefined),
    variables: new Set(['TMUX', 'TMUX_PANE']),
    ...more,
  });

test("it gives a process's state, owner, folder, terminal and pane", async () => {
  const { table } = mac();
  await table.refresh(wanted());
  expect(table.all()).toHaveLength(7);
  expect(table.get(1)).toMatchObject({ cpuSeconds: 6761.07, tty: undefined, isStopped: false });
  expect(table.get(800)).toMatchObject({
    parent: 701,
    group: 800,
    startedAt: START,
    isStopped: true,
    isDead: false,
  });
  expect(table.get(801)?.isDead).toBe(true);
  expect(table.ownerOf(800)).toEqual({ uid: 501, gid: 20 });
  expect(table.commandOf(800)?.slice(0, 2)).toEqual([NODE, '/opt/homebrew/bin/gemini']);
  expect(table.cwdOf(800)).toBe('/Users/dev/café shop');
  expect(terminalOf(table.get(800), table)).toMatchObject({
    tty: '/dev/ttys003',
    tmux: { pane: '%3', socket: '/private/tmp/tmux-501/default' },
    shell: { pid: 701 },
  });
});

test("it looks into watched users' agents only, once each, and keeps no other variable", async () => {
  const { table, calls, pass } = mac();
  await table.refresh(wanted());
  pass(15_000);
  await table.refresh(wanted());
  expect(calls.flatMap((call) => / -p (.*)/.exec(call)?.[1] ?? [])).toEqual(['800', '800']);
  expect(table.variableOf(800, 'API_KEY')).toBeUndefined();
});

test('it says how old its listing is, and whose environment it was not shown', async () => {
  const { table, pass } = mac();
  await table.refresh(wanted({ pids: [701] }));
  pass(4000);
  expect(table.ageMs()).toBe(4000);
  expect([701, 800].map((pid) => table.hidesVariables(pid))).toEqual([true, false]);
});

test.each([
  [10, 0.0035],
  [70, 0.005],
])('listings that take %d ms use under %d of the time', async (psMs, share) => {
  const { table, calls, pass } = mac(undefined, psMs);
  for (let second = 0; second < 600; second++) {
    await table.refresh(wanted({ pids: [800] }));
    pass(1000);
  }
  expect((calls.filter((call) => call.startsWith('ps -A')).length * psMs) / 600_000).toBeLessThan(share);
});

test('a process that is newer than the listing is listed at once, and one that has gone is missed at once', async () => {
  let listing = LISTING;
  const { table } = mac(() => listing);
  await table.refresh(wanted());
  listing += '  950   701   950   501    20 S+   ttys003    0:00.20 Mon Mar  2 09:16:06 2026     claude\n';
  await table.refresh(wanted({ pids: [950] }));
  expect(livenessOf({ pid: 950, at: Date.now() }, table)).toBe('alive');
  gone.add(950);
  expect(livenessOf({ pid: 950, at: Date.now() }, table)).toBe('gone');
});

test('a slow ps, or a clock that jumps either way, does not move a start past its report', async () => {
  const { table, pass } = mac(undefined, 7000);
  // As version 0.1 stored it: no start, and reported within the second.
  const stored = { pid: 800, at: START + 300 };
  await table.refresh();
  expect(livenessOf(stored, table)).toBe('alive');
  expect(livenessOf({ pid: 800, at: START - 60_000 }, table)).toBe('gone');
  vi.setSystemTime(START + 3_600_000);
  pass(15_000);
  await table.refresh();
  expect(livenessOf(stored, table)).toBe('alive');

  vi.setSystemTime(START - 3_600_000);
  pass(15_000);
  await table.refresh();
  const reportedSince = { pid: 800, at: Date.now() };
  pass(7_200_000);
  await table.refresh();
  expect(livenessOf(reportedSince, table)).toBe('alive');
});

test('output that lists nothing is "could not tell"', async () => {
  await expect(mac(() => 'ps: illegal option\n').table.refresh()).rejects.toThrow('ps listed no processes');
});

test.each([
  ["a build's compilers", 810, 'R+', '0:00.02', true],
  ['compilers that are caught waiting for the disk', 810, 'U+', '0:00.40', true],
  ["a polling loop's sleeps", 810, 'S+', '0:00.00', false],
  ["the agent's own status line", 800, 'R+', '0:00.02', false],
])('whether %s, each gone by the next listing, count as work', async (_, parent, state, time, isWork) => {
  let pid = 2000;
  const row = (own: number, above: number, stat: string, cpu: string, at: number) => {
    const [, day, month, year, clock] = new Date(at).toUTCString().split(' ');
    return `${own} ${above} 800 501 20 ${stat} ttys003 ${cpu} Mon ${month} ${day} ${clock} ${year} sh\n`;
  };
  const listing = () => {
    pid += 50;
    const brief = row(pid, parent, 'S+', '0:00.00', Date.now()) + row(pid + 1, pid, state, time, Date.now());
    return LISTING + row(810, 800, 'S+', '0:00.01', START + 10_000) + brief;
  };
  const { table, pass } = mac(listing);
  const meter = new CpuMeter();
  const tools = [{ tool: 'Bash', startedAt: START + 10_000 }];
  const readings: number[] = [];
  for (let i = 0; i < 24; i++, pass(5000)) {
    await table.refresh();
    readings.push(meter.sample(new ProcessTree(table.all()).descendants(800), tools, Date.now(), 30_000));
  }
  expect(new Set(readings.slice(6).map((cores) => cores > 0.05))).toEqual(new Set([isWork]));
});

test("a lock's holder is searched for when there is news, and a passing reader does not replace it", async () => {
  const file = append(join(scratchFolder(), 'thread.lock'), '');
  const inode = String(statSync(file).ino);
  let openers = [800];
  const run = vi.fn(async () => openers.map((pid) => `p${pid}\nf12\ni${inode}\nn/private${file}\n`).join(''));
  const locks = new OpenLocks(run);
  for (let second = 0; second < 299; second++) await locks.refresh([file], false, second * 1000);
  expect(run).toHaveBeenCalledTimes(1);
  openers = [400, 800];
  await locks.refresh([file], false, 300_000);
  expect(locks.holders).toEqual(new Map([[inode, 800]]));

  gone.add(800);
  run.mockRejectedValueOnce(new Error('lsof did not answer'));
  await locks.refresh([file], false, 302_000);
  expect(locks.holders).toBeUndefined();
  openers = [];
  await locks.refresh([file], false, 332_000);
  expect(locks.holders).toEqual(new Map());
  openers = [900];
  await locks.refresh([file], true, 334_000);
  expect(locks.holders).toEqual(new Map([[inode, 900]]));
});
