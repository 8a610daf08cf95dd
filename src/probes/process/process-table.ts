// What is known of the host's processes, and how Linux shows it in /proc.
import { readdirSync, readFileSync, readlinkSync, readSync, statSync } from 'node:fs';
import { uptime } from 'node:os';
import type { ProcessRole } from '../../agents/kit/agent.ts';
import { attempt } from '../../base/errors.ts';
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
  /** By a signal, such as that of Ctrl-Z. */
  isStopped?: boolean;
  /** Its process group. */
  group?: number;
  /** Its controlling terminal, as in `/dev/pts/3`. */
  tty?: string;
}

/** What will be asked of a table, for one that has to run tools beforehand to know. */
export interface Wanted {
  /** Those that sessions name. */
  pids: readonly number[];
  lockFiles: readonly string[];
  /** A session's process is about to be looked for, and may be newer than the last look. */
  isSearching: boolean;
  /** Undefined for a process that is no watched agent's. */
  roleOf(command: readonly string[], uid: number): ProcessRole | undefined;
  variables: ReadonlySet<string>;
}

export interface ProcessTable {
  /** Set if `startedAt` is rounded down to a multiple of this. */
  readonly startStepMs?: number;
  /** Throws if the table cannot be read at all. */
  refresh(wanted?: () => Wanted): void | Promise<void>;
  get(pid: number): ProcessInfo | undefined;
  all(): ProcessInfo[];
  // Each of these is undefined for "could not tell". What they return is compared and dropped, never kept.
  ownerOf?(pid: number): { uid: number; gid: number } | undefined;
  commandOf?(pid: number): string[] | undefined;
  cwdOf?(pid: number): string | undefined;
  variableOf?(pid: number, name: string): string | undefined;
  /** Whether none of its environment could be read, so that a missing variable says nothing. */
  hidesVariables?(pid: number): boolean;
  /** How long ago `all` was true. Absent for a table that is read as it is asked. */
  ageMs?(): number;
  /** Pids by the inode of the lock file, where /proc/locks does not give them. */
  lockHolders?(): Map<string, number> | undefined;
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

/** The device number is packed as proc(5) describes. Major 136 is a pseudo-terminal, and 4 is a console. */
function ttyName(device: number): string | undefined {
  const [major, minor] = [(device >> 8) & 0xfff, (device & 0xff) | ((device >>> 12) & 0xfff00)];
  if (major === 136) return `/dev/pts/${minor}`;
  return major === 4 ? `/dev/tty${minor < 64 ? minor : `S${minor - 64}`}` : undefined;
}

function ifVisible<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (NOT_VISIBLE.has(String((error as NodeJS.ErrnoException).code))) return undefined;
    throw error;
  }
}

const readList = (pid: number, file: string): string[] | undefined =>
  ifVisible(() => readFileSync(`/proc/${pid}/${file}`, 'utf8').replace(/\0+$/, '').split('\0'));

function readProcess(pid: number, bootedAt: number): ProcessInfo | undefined {
  const stat = ifVisible(() => readStat(pid));
  if (stat === undefined) return undefined;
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
    isStopped: fields[0] === 'T',
    group: field(5),
    tty: ttyName(field(7)),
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
    ownerOf: (pid) => ifVisible(() => statSync(`/proc/${pid}`)),
    commandOf: (pid) => readList(pid, 'cmdline'),
    cwdOf: (pid) => ifVisible(() => readlinkSync(`/proc/${pid}/cwd`)),
    variableOf: (pid, name) =>
      readList(pid, 'environ')
        ?.find((entry) => entry.startsWith(`${name}=`))
        ?.slice(name.length + 1),
    hidesVariables: (pid) => readList(pid, 'environ') === undefined,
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
  return attempt(() => readlinkSync('/proc/self/ns/pid'));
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
