// statfs counts blocks in units of `frsize`, which older versions of Node leave out. Their `bsize` is the best size for a
// transfer, and on virtiofs and other FUSE file systems it can be 256 times the unit.
import type { StatsFs } from 'node:fs';
import { runTool } from '../process/system-tool.ts';
import type { Mount } from './mounts.ts';

/** These have one size for both. An overlay repeats the figures of what is below it, hence the test of the size too. */
const ONE_SIZE_TYPES = new Set(['btrfs', 'ext2', 'ext3', 'ext4', 'f2fs', 'overlay', 'tmpfs', 'xfs']);
const PAGE_BYTES = 4096;
const RETRY_MS = 60_000;
const MAX_REMEMBERED_VOLUMES = 1000;
/** A line of `df -P`: the source, which may hold spaces, and then total, used, available and capacity. */
const DF_TOTAL = /\s(\d+)\s+-?\d+\s+-?\d+\s+(?:-?\d+%|-)\s+\//;

const asked = new Map<string, { bytes: Promise<number>; failedAt?: number }>();

/** The bytes in one of the blocks that `stats` counts. It takes at most one `df` for each volume. */
export async function blockSize(path: string, mount: Mount, stats: StatsFs & { frsize?: number }): Promise<number> {
  const { frsize, bsize, blocks } = stats;
  if (frsize) return frsize;
  if (process.platform === 'darwin' || process.platform === 'win32') return bsize;
  if (ONE_SIZE_TYPES.has(mount.type ?? '') && bsize <= PAGE_BYTES) return bsize;

  // A later mount can get the same device number, and one share can lead to several of its host's volumes.
  const volume = `${mount.device} ${mount.point} ${bsize} ${Math.round(Math.log2(blocks))}`;
  const known = asked.get(volume);
  if (known && (known.failedAt === undefined || performance.now() - known.failedAt < RETRY_MS)) return known.bytes;
  const bytes = askDf(path, blocks);
  if (asked.size >= MAX_REMEMBERED_VOLUMES) asked.clear();
  asked.set(volume, { bytes });
  bytes.catch(() => asked.set(volume, { bytes, failedAt: performance.now() }));
  return bytes;
}

/** Not `stat -f`, whose BusyBox version gives `bsize` for both. */
async function askDf(path: string, blocks: number): Promise<number> {
  // The search for a program blocks the event loop, so it must end before it reaches a folder on a dead mount.
  const PATH = ['/usr/bin', '/bin', process.env.PATH].filter(Boolean).join(':');
  const output = await runTool('df', ['-Pk', path], { PATH }).catch((error: Error) => {
    throw new Error(`The block size of the volume of ${path} is unknown: ${error.message}`);
  });
  const bytes = Math.round((Number(DF_TOTAL.exec(output)?.[1]) * 1024) / blocks);
  if (!(bytes > 0)) throw new Error(`The block size of the volume of ${path} is unknown: df gave no total`);
  return bytes;
}
