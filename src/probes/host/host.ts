import { availableParallelism, cpus, freemem, loadavg } from 'node:os';
import { hasBattery } from './battery.ts';
import { type Disk, readDisks } from './disks.ts';

export { type Disk, readDisk } from './disks.ts';

export interface HostFacts {
  /** Over 1, 5 and 15 minutes, as `uptime` shows it. Windows has none. */
  load?: [number, number, number];
  cpus?: number;
  memoryAvailableBytes?: number;
  hasBattery?: boolean;
  disks: Disk[];
}

const SLOW_MEMORY_MAX_AGE_MS = 15_000;

let cpuCount: number | undefined;
let battery: Promise<boolean | undefined> | undefined;
let slowMemory: { askedAt: number; bytes: Promise<number | undefined> } | undefined;

/** Never rejects: what cannot be read is left out. `disks` has one entry for each volume that holds one of `paths`. */
export async function readHost(paths: readonly string[]): Promise<HostFacts> {
  // Load is the whole machine's, so it is set against all CPUs and not only those that this process may use.
  cpuCount ??= cpus().length || availableParallelism();
  battery ??= hasBattery().catch(() => undefined);
  const [memoryAvailableBytes, disks] = await Promise.all([availableMemory(), readDisks(paths)]);
  const load = process.platform === 'win32' ? undefined : (loadavg() as [number, number, number]);
  return { load, cpus: cpuCount, memoryAvailableBytes, hasBattery: await battery, disks };
}

async function availableMemory(): Promise<number | undefined> {
  // Only on these does Node count the cache that can be reclaimed. Elsewhere it takes child processes to find out.
  if (process.platform === 'linux' || process.platform === 'win32') return freemem() || undefined;
  if (!slowMemory || performance.now() - slowMemory.askedAt > SLOW_MEMORY_MAX_AGE_MS) {
    const bytes = import('systeminformation/mem').then(async ({ mem }) => (await mem()).available || undefined);
    slowMemory = { askedAt: performance.now(), bytes: bytes.catch(() => undefined) };
  }
  return slowMemory.bytes;
}
