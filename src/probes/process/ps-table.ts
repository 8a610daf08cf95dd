// The process table of macOS, from `ps` and `lsof`. Each look costs a child process, so looks are few and are kept.
import type { ProcessRole } from '../../agents/kit/agent.ts';
import { OpenLocks, type RunTool, workingFolders } from './lsof.ts';
import { exists, type ProcessInfo, type ProcessTable, type Wanted } from './process-table.ts';
import { runTool } from './system-tool.ts';

interface Row extends ProcessInfo {
  /** The start as `ps` prints it. With the pid, it tells one process from any other. */
  lstart: string;
  uid: number;
  gid: number;
  isRunning: boolean;
  command: string;
  /** Read once, and only of the processes that are wanted. */
  details?: { cwd?: string; variables?: Map<string, string> };
}

/** `lstart` is the kernel's own record. A start worked out from `etime` would move with a slow `ps` or the clock. */
const COLUMNS = 'pid,ppid,pgid,uid,rgid,stat,tty,time,lstart,command';
const ROW = /^ *(\d+) +(\d+) +(\d+) +(-?\d+) +(-?\d+) +(\S+) +(\S+) +([\d:.]+) +\w+ (\w+ +\d+ [\d:]+ \d+) *(.*)$/gm;
/** Words are joined by spaces, with no quoting. This splits them, but not inside `Application Support/`. */
const BETWEEN_WORDS = / (?![A-Z][^ =]*\/)/;

/** The pause after a listing is this many times as long as it took, which keeps listings to 0.3% of a core. */
const PAUSE_FACTOR = 300;
const MIN_PAUSE_MS = 2000;
/** The tools' CPU is measured over 30 s, and that takes two listings. */
const MAX_PAUSE_MS = 15_000;

function parsePs(output: string): Row[] {
  return [...output.matchAll(ROW)].map(([, pid, parent, group, uid, gid, state = '', tty = '', ...rest]) => {
    const [time = '', lstart = '', command = ''] = rest;
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      uid: Number(uid),
      gid: Number(gid),
      isRunning: state.startsWith('R'),
      isStopped: state.startsWith('T'),
      isDead: state.startsWith('Z'),
      tty: tty.startsWith('?') ? undefined : `/dev/${tty}`,
      cpuSeconds: time.split(':').reduce((sum, part) => sum * 60 + Number(part), 0),
      reapedCpuSeconds: 0,
      lstart,
      startedAt: Date.parse(`${lstart} UTC`),
      command,
    };
  });
}

/**
 * macOS does not show the CPU time of children that have exited: `ps -S` is accepted and does nothing. So it is
 * estimated, as a sampling profiler would. A process that is new in a listing stands for those that came and went
 * since the last, and its use of a core is credited, for all that time, to its nearest ancestor that is in both.
 */
function creditBriefChildren(rows: Map<number, Row>, born: Set<Row>, elapsedSeconds: number, now: number): void {
  for (const row of born) {
    const ageSeconds = Math.max(1, (now - (row.startedAt ?? now)) / 1000);
    const cores = row.isRunning && ageSeconds < 2 ? Math.max(1, row.cpuSeconds) : row.cpuSeconds / ageSeconds;
    const line = new Set([row]);
    for (const each of line) {
      const parent = rows.get(each.parent);
      if (parent && born.has(parent)) line.add(parent);
      else if (parent) parent.reapedCpuSeconds += cores * elapsedSeconds;
    }
  }
}

export class PsTable implements ProcessTable {
  readonly startStepMs = 1000;
  private rows = new Map<number, Row>();
  private listedAt = Number.NEGATIVE_INFINITY;
  private pauseMs = 0;
  private wantedPids = new Set<number>();
  private refreshing?: Promise<void>;
  private readonly locks: OpenLocks;

  /** `uptime` is a clock that is never set. */
  constructor(
    private readonly run: RunTool = (tool, args) => runTool(tool, args, process.env),
    private readonly uptime = (): number => performance.now(),
  ) {
    this.locks = new OpenLocks(run);
  }

  /** A caller waits for any refresh that is under way, and then has its own. */
  async refresh(wanted?: () => Wanted): Promise<void> {
    while (this.refreshing) await this.refreshing.catch(() => {});
    this.refreshing = this.update(wanted?.()).finally(() => {
      this.refreshing = undefined;
    });
    await this.refreshing;
  }

  get(pid: number): ProcessInfo | undefined {
    return exists(pid) ? this.rows.get(pid) : undefined;
  }

  all(): ProcessInfo[] {
    return [...this.rows.values()];
  }

  ownerOf(pid: number): { uid: number; gid: number } | undefined {
    const row = this.rows.get(pid);
    return row && { uid: row.uid, gid: row.gid };
  }

  commandOf(pid: number): string[] | undefined {
    return this.rows.get(pid)?.command.split(BETWEEN_WORDS);
  }

  cwdOf(pid: number): string | undefined {
    return this.rows.get(pid)?.details?.cwd;
  }

  variableOf(pid: number, name: string): string | undefined {
    return this.rows.get(pid)?.details?.variables?.get(name);
  }

  /** macOS may keep the environment of its own programs, such as /bin/zsh, from `ps`. */
  hidesVariables(pid: number): boolean {
    return this.rows.get(pid)?.details?.variables === undefined;
  }

  ageMs(): number {
    return this.uptime() - this.listedAt;
  }

  lockHolders(): Map<string, number> | undefined {
    return this.locks.holders;
  }

  private async update(wanted?: Wanted): Promise<void> {
    if (wanted) await this.locks.refresh(wanted.lockFiles, wanted.isSearching, this.uptime());
    const pids = [...(wanted?.pids ?? []), ...(this.locks.holders?.values() ?? [])];
    const isUrgent = wanted?.isSearching || pids.some((pid) => !this.rows.has(pid) && exists(pid));
    const isDue = isUrgent || this.uptime() - this.listedAt >= this.pauseMs;
    if (isDue) await this.list();
    // A process may have been listed before a session named it.
    const hasNewPid = pids.some((pid) => !this.wantedPids.has(pid));
    this.wantedPids = new Set(pids);
    if (wanted && (isDue || hasNewPid)) await this.readDetails(this.wantedPids, wanted);
  }

  private async list(): Promise<void> {
    const askedAt = this.uptime();
    const listed = parsePs(await this.run('ps', ['-A', '-ww', '-o', COLUMNS]));
    if (listed.length === 0) throw new Error('ps listed no processes');
    const now = Date.now();
    const rows = new Map(listed.map((row) => [row.pid, row]));
    const born = new Set<Row>();
    for (const row of listed) {
      const known = this.rows.get(row.pid);
      // A start that lies ahead was recorded before the clock was set back.
      row.startedAt = Math.min(row.startedAt ?? now, now);
      if (known?.lstart !== row.lstart) {
        born.add(row);
        continue;
      }
      row.startedAt = Math.min(row.startedAt, known.startedAt ?? now);
      row.reapedCpuSeconds = known.reapedCpuSeconds;
      row.details = known.details;
    }
    creditBriefChildren(rows, born, Math.min(this.uptime() - this.listedAt, MAX_PAUSE_MS) / 1000, now);
    this.rows = rows;
    this.listedAt = this.uptime();
    this.pauseMs = Math.min(Math.max(MIN_PAUSE_MS, (this.listedAt - askedAt) * PAUSE_FACTOR), MAX_PAUSE_MS);
  }

  /** A tool that fails leaves these unknown, and is tried again after the next listing. */
  private async readDetails(pids: Set<number>, { roleOf, variables }: Wanted): Promise<void> {
    const roleAt = (pid: number): ProcessRole | undefined => {
      const row = this.rows.get(pid);
      return row && roleOf(row.command.split(BETWEEN_WORDS), row.uid);
    };
    const isServing = (pid: number): boolean => ['server', 'helper'].includes(roleAt(pid) ?? '');
    const unread = [...this.rows.values()].filter((row) => !row.details && !row.isDead);
    const agents = unread.filter(({ pid }) => roleAt(pid) !== undefined);
    const rows = unread.filter((row) => pids.has(row.pid) || agents.includes(row) || isServing(row.parent));
    if (rows.length === 0) return;
    const pidsOf = (some: Row[]): string => some.map(({ pid }) => pid).join();
    const [folders, environments] = await Promise.all([
      agents.length > 0 ? workingFolders(pidsOf(agents), this.run).catch(() => undefined) : new Map(),
      this.run('ps', ['-E', '-ww', '-o', 'pid,command', '-p', pidsOf(rows)]).catch(() => ''),
    ]);
    const lines = new Map([...environments.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, line]) => [Number(pid), line]));
    for (const row of folders ? rows : []) {
      // The environment follows the command, whose own words may look like variables.
      const entries = [...(lines.get(row.pid) ?? '').slice(row.command.length).matchAll(/ (\w+)=(\S*)/g)];
      const kept = entries.flatMap(([, name = '', value = '']) =>
        variables.has(name) ? [[name, value] as const] : [],
      );
      row.details = { cwd: folders?.get(row.pid), variables: entries.length > 0 ? new Map(kept) : undefined };
    }
  }
}
