// A test cannot mount or hang a real volume, so the file system is simulated here.
import { afterEach, beforeEach, expect, it, vi } from 'vitest';

const MOUNT_TABLE = String.raw`26 32 0:24 / /my\040disk rw shared:1 - ext4 /dev/vdb rw
32 2 254:0 / / rw - ext4 /dev/vda rw
33 32 254:0 /srv /bound rw - ext4 /dev/vda rw
34 32 0:41 / /nas/a rw - nfs4 nas:/a rw
35 32 0:42 / /nas/b rw - nfs4 nas:/b rw
36 32 0:43 / /nas/c rw - nfs4 nas:/c rw
`;

let nasIsDown = false;
let waiting = [];
let probe: typeof import('../../src/probes/host/disks.ts');

async function touch(path) {
  const target = path.replace('/home/link', '/nas/a');
  if (nasIsDown && target.startsWith('/nas/')) await new Promise((answer) => waiting.push(answer));
  return target;
}

vi.mock('node:fs/promises', () => ({
  readFile: async () => MOUNT_TABLE,
  realpath: (path) => touch(path),
  statfs: (path) => touch(path).then(() => ({ bsize: 4096, blocks: 100, bfree: 30, bavail: 25 })),
}));

beforeEach(async () => {
  nasIsDown = false;
  waiting = [];
  vi.resetModules();
  probe = await import('../../src/probes/host/disks.ts');
  vi.useFakeTimers();
});

afterEach(() => vi.useRealTimers());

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
