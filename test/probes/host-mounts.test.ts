// A test cannot mount or hang a real volume, so the file system is simulated here.
import { afterEach, beforeEach, expect, it, vi } from 'vitest';

const MOUNT_TABLE = String.raw`26 32 0:24 / /my\040disk rw shared:1 - ext4 /dev/vdb rw
32 2 254:0 / / rw - ext4 /dev/vda rw
33 32 254:0 /srv /bound rw - ext4 /dev/vda rw
34 32 0:41 / /nas/a rw - nfs4 nas:/a rw
35 32 0:42 / /nas/b rw - nfs4 nas:/b rw
36 32 0:43 / /nas/c rw - nfs4 nas:/c rw
37 32 0:44 / /share rw - virtiofs host\040share rw
`;

let nasIsDown = false;
let waiting = [];
let share = {};
const df = vi.fn();
let probe: typeof import('../../src/probes/host/disks.ts');

async function touch(path) {
  const target = path.replace('/home/link', '/nas/a');
  if (nasIsDown && target.startsWith('/nas/')) await new Promise((answer) => waiting.push(answer));
  return target;
}

vi.mock('node:fs/promises', () => ({
  readFile: async () => MOUNT_TABLE,
  realpath: (path) => touch(path),
  statfs: (path) =>
    touch(path).then(() => ({
      bsize: 4096,
      blocks: 100,
      bfree: 30,
      bavail: 25,
      ...(path.startsWith('/share') && share),
    })),
}));
vi.mock('../../src/probes/process/system-tool.ts', () => ({ runTool: (_, args) => df(args.at(-1)) }));

const dfOutput = (kilobytes) =>
  `Filesystem 1024-blocks Used Available Capacity Mounted on\nhost share 2 ${kilobytes} 280 100 74% /share\n`;

beforeEach(async () => {
  nasIsDown = false;
  waiting = [];
  share = { bsize: 1024 * 1024 };
  df.mockReset().mockResolvedValue(dfOutput(400));
  vi.stubGlobal('process', { ...process, platform: 'linux' });
  vi.resetModules();
  probe = await import('../../src/probes/host/disks.ts');
  vi.useFakeTimers();
});

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

async function mountsOf(paths) {
  const disks = probe.readDisks(paths);
  await vi.runAllTimersAsync();
  return (await disks).map(({ mount }) => mount);
}

it('labels by mount point, follows links and counts a bind mount once', async () => {
  const paths = ['/home', '/bound/x', '/my disk/x', '/nas/ab', '/home/link/x'];
  expect(await mountsOf(paths)).toEqual(['/', '/my disk', '/nas/a']);
  expect(await probe.readDisk('/home')).toEqual({ mount: '/', freeBytes: 25 * 4096, sizeBytes: 100 * 4096 });
});

it.each([
  [1024 * 1024, 4096],
  [2 * 1024 * 1024, 16_384],
  [4096, 512],
  [131_072, 131_072],
])('with a transfer size of %d, counts blocks of %d bytes, and asks df once', async (bsize, unit) => {
  share = { bsize };
  df.mockResolvedValue(dfOutput((100 * unit) / 1024));
  expect(await probe.readDisk('/share/a')).toEqual({ mount: '/share', freeBytes: 25 * unit, sizeBytes: 100 * unit });
  share = { bsize, bavail: 5 };
  expect((await probe.readDisk('/share/b')).freeBytes).toBe(5 * unit);
  expect(df).toHaveBeenCalledTimes(1);
});

it('runs no df for an ordinary disk, or where Node gives the unit', async () => {
  share = { ...share, frsize: 4096 };
  expect((await probe.readDisks(['/home', '/share'])).map(({ sizeBytes }) => sizeBytes)).toEqual([409_600, 409_600]);
  expect(df).not.toHaveBeenCalled();
});

it('asks again when another volume takes the place of one', async () => {
  await probe.readDisk('/share');
  share = { ...share, blocks: 1000 };
  df.mockResolvedValue(dfOutput(16_000));
  expect((await probe.readDisk('/share')).sizeBytes).toBe(16_000 * 1024);
});

it('leaves a volume out while df fails, and tries again after a minute', async () => {
  df.mockRejectedValueOnce(new Error('df failed'));
  await expect(probe.readDisk('/share')).rejects.toThrow('block size of the volume of /share is unknown: df failed');
  expect(await mountsOf(['/share', '/home'])).toEqual(['/']);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(await mountsOf(['/share', '/home'])).toEqual(['/share', '/']);
});

it('starts one df on a mount that hangs it, and reports the others', async () => {
  df.mockReturnValue(new Promise(() => {}));
  for (let round = 0; round < 3; round++) expect(await mountsOf(['/share/a', '/share/b', '/home'])).toEqual(['/']);
  expect(df).toHaveBeenCalledTimes(1);
});

it('asks a hung mount once, reports the others meanwhile, and takes it back when it answers', async () => {
  const paths = ['/nas/a/one', '/nas/a/two', '/home'];
  nasIsDown = true;
  for (let round = 0; round < 5; round++) expect(await mountsOf(paths)).toEqual(['/']);
  await expect(probe.readDisk('/nas/a/three')).rejects.toThrow(/not answering/);
  expect(waiting).toHaveLength(1);

  nasIsDown = false;
  waiting.pop()();
  await vi.runAllTimersAsync();
  expect(await mountsOf(paths)).toEqual(['/nas/a', '/']);
});

it('does not blame a local volume for a link that leads to a hung one', async () => {
  nasIsDown = true;
  expect(await mountsOf(['/home/link', '/home'])).toEqual(['/']);
});

it('gives up at most two threads however many mounts hang', async () => {
  const paths = ['/nas/a', '/nas/b', '/nas/c', '/home/link', '/home'];
  expect(await mountsOf(paths)).toHaveLength(4);
  nasIsDown = true;
  expect(await Promise.all([mountsOf(paths), mountsOf(paths)])).toEqual([['/'], ['/']]);
  expect(waiting).toHaveLength(2);
});
