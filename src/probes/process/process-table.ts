// What is known of the host's processes, and how Linux shows it in /proc.
import { readdirSync, readlinkSync, readSync } from 'node:fs';
import { uptime } from 'node:os';
import { withFile } from '../../base/paths.ts';

export interface ProcessInfo {
  pid: number;
  parent: number;
  /** In clock ticks since boot. Linux only. */
  start?: string;
  /** In epoch milliseconds. */
  startedAt?: number;
  cpuSeconds: number;
  /** The CPU time of the children that it has waited for. */
  reapedCpuSeconds: number;
  isDead: boolean;
  isKernel?: boolean;
}

export interface ProcessTable {
  /** Throws if the table cannot be read at all. */
  refresh(): void | Promise<void>;
  get(pid: number): ProcessInfo | undefined;
  all(): ProcessInfo[];
}

/** The kernel reports ticks to programs at this rate on every architecture that Node runs on. */
const TICKS_PER_SECOND = 100;
const PF_KTHREAD = 0x200000;
const NOT_VISIBLE = new Set(['ENOENT', 'ESRCH', 'EACCES', 'EPERM']);

const statBytes = Buffer.allocUnsafe(1024);

/** One read holds the fields that are used. `readFileSync` would take three times as long. */
function readStat(pid: number): string {
  const length = withFile(`/proc/${pid}/stat`, (fd) => readSync(fd, statBytes, 0, statBytes.length, 0));
  return statBytes.toString('latin1', 0, length);
}

function readProcess(pid: number, bootedAt: number): ProcessInfo | undefined {
  let stat: string;
  try {
    stat = readStat(pid);
  } catch (error) {
    if (NOT_VISIBLE.has(String((error as NodeJS.ErrnoException).code))) return undefined;
    throw error;
  }
  // The name comes in brackets and may hold anything, so fields are counted from its end. They are numbered as in proc(5).
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20);
  const field = (number: number): number => Number(fields[number - 3]);
  return {
    pid,
    parent: field(4),
    start: String(field(22)),
    startedAt: bootedAt + (field(22) * 1000) / TICKS_PER_SECOND,
    cpuSeconds: (field(14) + field(15)) / TICKS_PER_SECOND,
    reapedCpuSeconds: (field(16) + field(17)) / TICKS_PER_SECOND,
    isDead: (fields[0] === 'Z' || fields[0] === 'X') && field(20) <= 1,
    isKernel: (field(9) & PF_KTHREAD) !== 0,
  };
}

const bootTime = (): number => Date.now() - uptime() * 1000;

export function procTable(): ProcessTable {
  let bootedAt = bootTime();
  return {
    refresh() {
      bootedAt = bootTime();
      if (!readProcess(process.pid, bootedAt)) throw new Error("/proc does not show this collector's pid namespace");
    },
    get: (pid) => readProcess(pid, bootedAt),
    all: () =>
      readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && readProcess(Number(name), bootedAt)) || []),
  };
}

/** Signal 0 sends nothing. It also finds a process that /proc hides from us. */
export function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

export function ownNamespace(): string | undefined {
  try {
    return readlinkSync('/proc/self/ns/pid');
  } catch {
    return undefined;
  }
}

/** What tells a process of this pid namespace from any other that has its pid. Empty if it cannot be seen. */
export function identityOf(pid: number): { start?: string; namespace?: string; startedAt?: number } {
  try {
    const info = process.platform === 'linux' ? readProcess(pid, bootTime()) : undefined;
    return info && !info.isKernel ? { start: info.start, namespace: ownNamespace(), startedAt: info.startedAt } : {};
  } catch {
    return {};
  }
}
