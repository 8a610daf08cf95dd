// A call to a hung network mount cannot be cancelled, and holds one of Node's four file threads until it returns.
// So volumes are asked one at a time, and one that has not answered is not asked again until it does.
import { realpath, statfs } from 'node:fs/promises';
import { resolve } from 'node:path';
import { blockSize } from './block-size.ts';
import { climbToMount, type Mount, mountHolding, readMounts } from './mounts.ts';

export interface Disk {
  mount: string;
  /** What an ordinary user can still write, as `df` shows it. */
  freeBytes: number;
  sizeBytes: number;
}

interface Reading {
  disk: Disk;
  mount: Mount;
}

const ANSWER_WITHIN_MS = 2000;
/** With this many calls hung, only local volumes are asked, which leaves threads for reading the agents' files. */
const MAX_HUNG_CALLS = 2;
const MAX_REMEMBERED_PATHS = 10_000;
/** Most paths share a volume. One that is missing, or on a volume already listed, is resolved only this often. */
const LOOK_UP_MS = 30_000;
const MISSING = '';

/** The mount that each path last resolved to. The path alone does not tell, since it may go through a link. */
const lastMounts = new Map<string, Mount>();
let lookedUp = { since: 0, devices: new Map<string, string>() };
const hung = new Set<string>();
let queue: Promise<unknown> = Promise.resolve();

/** The volume that holds `path`. Rejects with the cause if the path is missing or its volume does not answer. */
export async function readDisk(path: string): Promise<Disk> {
  return (await readQueued(resolve(path), await readMounts())).disk;
}

/** One entry for each volume, under the mount point of the first path on it. Unreadable paths are skipped. */
export async function readDisks(paths: readonly string[]): Promise<Disk[]> {
  const mounts = await readMounts();
  const disks = new Map<string, Disk>();
  if (performance.now() - lookedUp.since > LOOK_UP_MS) lookedUp = { since: performance.now(), devices: new Map() };
  const { devices } = lookedUp;
  for (const path of new Set(paths)) {
    const device = devices.get(path);
    if (device === MISSING || (device !== undefined && disks.has(device))) continue;
    try {
      const { mount, disk } = await readQueued(resolve(path), mounts);
      devices.set(path, mount.device);
      if (!disks.has(mount.device)) disks.set(mount.device, disk);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') devices.set(path, MISSING);
    }
  }
  return [...disks.values()];
}

function readQueued(path: string, mounts: readonly Mount[]): Promise<Reading> {
  const reading = queue.then(() => readUnlessHung(path, mounts));
  queue = reading.catch(() => undefined);
  return reading;
}

function readUnlessHung(path: string, mounts: readonly Mount[]): Promise<Reading> {
  const known = lastMounts.get(path);
  const likely = known ?? mountHolding(path, mounts);
  // A new path on a local volume can only hang by a link to another, so the path is marked hung and not its volume.
  const suspect = likely && (known || !likely.local) ? likely.device : path;
  const noAnswer = (): Error => new Error(`The volume of ${path} is not answering. Check its network mount.`);
  if (hung.has(suspect) || (hung.size >= MAX_HUNG_CALLS && !known?.local)) return Promise.reject(noAnswer());

  return new Promise((fulfil, reject) => {
    const timer = setTimeout(() => {
      hung.add(suspect);
      reject(noAnswer());
    }, ANSWER_WITHIN_MS);
    measure(path, mounts)
      .finally(() => {
        clearTimeout(timer);
        hung.delete(suspect);
      })
      .then(fulfil, reject);
  });
}

async function measure(path: string, mounts: readonly Mount[]): Promise<Reading> {
  const realPath = await realpath(path);
  const mount = mountHolding(realPath, mounts) ?? (await climbToMount(realPath));
  if (lastMounts.size >= MAX_REMEMBERED_PATHS) lastMounts.clear();
  lastMounts.set(path, mount);
  const stats = await statfs(realPath);
  if (stats.blocks === 0) throw new Error(`The volume of ${path} reports no size. Choose a path on a disk.`);
  const unit = await blockSize(realPath, mount, stats);
  return { mount, disk: { mount: mount.point, freeBytes: stats.bavail * unit, sizeBytes: stats.blocks * unit } };
}
