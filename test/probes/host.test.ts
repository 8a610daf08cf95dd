import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { cpus, homedir, totalmem } from 'node:os';
import { join } from 'node:path';
import { afterEach, expect, it, vi } from 'vitest';
import { hasBattery, hasSystemBattery } from '../../src/probes/host/battery.ts';
import { readDisk, readHost } from '../../src/probes/host/host.ts';
import { climbToMount } from '../../src/probes/host/mounts.ts';
import { startCollector } from '../support/collector.ts';
import { append, scratchFolder } from '../support/files.ts';
import { hostHas } from '../support/host.ts';

const onLinux = it.runIf(hostHas('Linux', process.platform === 'linux'));

afterEach(() => void vi.unstubAllGlobals().unstubAllEnvs());

onLinux('reports load, CPUs and the memory that is available, not merely free', async () => {
  const host = await readHost([]);
  const available = Number(/MemAvailable: *(\d+)/.exec(readFileSync('/proc/meminfo', 'utf8'))[1]) * 1024;
  expect(host).toMatchObject({ cpus: cpus().length, disks: [] });
  expect(host.load[2]).toBeCloseTo(Number(readFileSync('/proc/loadavg', 'utf8').split(' ')[2]), 0);
  expect(host.memoryAvailableBytes / totalmem()).toBeCloseTo(available / totalmem(), 1);
});

onLinux('agrees with df', async () => {
  const output = execFileSync('df', ['-B1', '--output=size,avail,target', homedir()], { encoding: 'utf8' });
  const [, size, free, mount] = /(\d+) +(\d+) (.*)/.exec(output);
  const disk = await readDisk(homedir());
  expect(disk).toMatchObject({ mount, sizeBytes: Number(size) });
  expect(disk.freeBytes / disk.sizeBytes).toBeCloseTo(free / size, 1);
});

it('lists a volume once however many paths lead to it, and skips missing paths', async () => {
  const [folder, link] = [join(homedir(), 'work'), join(homedir(), 'link')];
  mkdirSync(folder);
  symlinkSync(folder, link);
  const { disks } = await readHost([join(homedir(), 'missing'), homedir(), folder, link, 'nul\0byte']);
  expect(disks.map(({ mount }) => mount)).toEqual([(await readDisk(homedir())).mount]);
});

it('rejects with the cause when asked for one missing path', async () => {
  await expect(readDisk(join(homedir(), 'missing'))).rejects.toMatchObject({ code: 'ENOENT' });
});

onLinux('refuses a volume with no size, which would read as full', async () => {
  await expect(readDisk('/proc')).rejects.toThrow(/reports no size/);
});

onLinux('finds a mount point without a mount table', async () => {
  expect((await climbToMount(realpathSync('/proc/self'))).point).toBe('/proc');
});

it('leaves load out on Windows, where Node reports zeros', async () => {
  vi.stubGlobal('process', { ...process, platform: 'win32' });
  expect((await readHost([])).load).toBeUndefined();
});

it('asks systeminformation for memory on other systems', async () => {
  vi.stubGlobal('process', { ...process, platform: 'darwin' });
  expect((await readHost([])).memoryAvailableBytes).toBeGreaterThan(0);
});

it.each([
  ['a laptop', { AC: { type: 'Mains' }, BAT0: { type: 'Battery', present: '1' } }, true],
  ['a laptop that names the scope', { 'macsmc-battery': { type: 'Battery', scope: 'System' } }, true],
  ['a desktop with a wireless mouse', { hidpp_battery_0: { type: 'Battery', scope: 'Device' } }, false],
  ['a server with a UPS', { ups: { type: 'UPS' } }, false],
  ['an empty battery bay', { BAT0: { type: 'Battery', present: '0' } }, false],
  ['a virtual machine', {}, false],
])('tells from its power supplies whether %s has a battery', (_, supplies, expected) => {
  const folder = scratchFolder();
  for (const [supply, files] of Object.entries(supplies)) {
    for (const [name, value] of Object.entries(files)) append(join(folder, supply, name), `${value}\n`);
  }
  expect(hasSystemBattery(folder)).toBe(expected);
  expect(hasSystemBattery(join(folder, 'missing'))).toBeUndefined();
});

it.each([
  [2, true],
  [1, false],
])('takes a Windows computer of type %i for a laptop: %s', async (type, expected) => {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'powershell.exe'), `#!/bin/sh\nprintf '${type}\\r\\n'`, { mode: 0o755 });
  vi.stubEnv('PATH', folder);
  vi.stubGlobal('process', { ...process, platform: 'win32' });
  expect(await hasBattery()).toBe(expected);
});

onLinux('asks systeminformation for the battery on other systems', async () => {
  vi.stubGlobal('process', { ...process, platform: 'darwin' });
  expect(await hasBattery()).toBeTypeOf('boolean');
});

it.each([
  [true, undefined, 1],
  [false, undefined, 0],
  [true, false, 0],
  [false, true, 1],
  [undefined, undefined, undefined],
])('with a battery: %s, and intermittent: %s, the gauge is %s', async (hasBattery, intermittent, expected) => {
  const collector = await startCollector({
    config: { intermittent },
    readHost: async () => ({ hasBattery, disks: [] }),
  });
  expect((await collector.metrics()).value('agent_host_intermittent')).toBe(expected);
});
