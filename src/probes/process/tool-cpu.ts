// The CPU that a session's open tools use. The agent's own does not count: its spinner turns while it hangs.
import type { OpenTool, Session } from '../../fold/session.ts';
import type { StatusLimits } from '../../fold/state.ts';
import { START_SLACK_MS } from './liveness.ts';
import type { ProcessInfo } from './process-table.ts';

const CPU_WINDOW_MS = 30_000;
export const SAMPLES_PER_WINDOW = 6;

export type MeteredTool = Pick<OpenTool, 'tool' | 'startedAt'>;

export const cpuWindowMs = (limits: StatusLimits): number => Math.min(CPU_WINDOW_MS, limits.hang_timeout / 2);

/** Walking every process is the costly part, so it begins only as a silence nears the timeout. */
export function isNearHang({ lastSolidAt }: Session, limits: StatusLimits, now: number): boolean {
  return now - lastSolidAt >= limits.hang_timeout - 2 * cpuWindowMs(limits);
}

const startOf = (tools: readonly MeteredTool[]): number =>
  Math.min(...tools.map((tool) => tool.startedAt)) - START_SLACK_MS;

export class ProcessTree {
  private readonly children = new Map<number, ProcessInfo[]>();

  constructor(processes: readonly ProcessInfo[]) {
    for (const info of processes) {
      if (!this.children.has(info.parent)) this.children.set(info.parent, []);
      this.children.get(info.parent)?.push(info);
    }
  }

  descendants(pid: number): ProcessInfo[] {
    const found = new Set(this.children.get(pid));
    for (const info of found) for (const child of this.children.get(info.pid) ?? []) found.add(child);
    return [...found].filter((info) => info.pid !== pid);
  }

  /** The agent and its descendants, nearest first, without those that its open `tools` started. */
  agentProcesses(pid: number, tools: readonly MeteredTool[]): number[] {
    const since = startOf(tools);
    return [pid, ...this.descendants(pid).flatMap((info) => ((info.startedAt ?? 0) < since ? info.pid : []))];
  }
}

export class CpuMeter {
  private previous = new Map<string, number>();
  /** CPU seconds used in all, at each sample within the window. */
  private readonly samples: [time: number, total: number][] = [];

  /** Returns the cores used over the last `windowMs`. */
  sample(descendants: ProcessInfo[], tools: readonly MeteredTool[], now: number, windowMs: number): number {
    const since = startOf(tools);
    // An older process is a wrapper, a dev server or an MCP server, and only the last can be doing a tool's work.
    const hasMcpTool = tools.some((tool) => tool.tool.startsWith('mcp__'));
    const belongsToTool = (info: ProcessInfo): boolean => hasMcpTool || (info.startedAt ?? 0) >= since;
    const current = new Map<string, number>();
    let total = this.samples.at(-1)?.[1] ?? 0;
    for (const info of descendants) {
      const key = `${info.pid}:${info.start}`;
      // Short commands come and go between samples, and show only in what their parent has reaped.
      const seconds = info.reapedCpuSeconds + (belongsToTool(info) ? info.cpuSeconds : 0);
      current.set(key, seconds);
      // What the agent itself runs for a moment, such as a status line, is never seen twice and so never counts.
      total += Math.max(0, seconds - (this.previous.get(key) ?? seconds));
    }
    this.previous = current;
    this.samples.push([now, total]);
    while ((this.samples[1]?.[0] ?? now) <= now - windowMs) this.samples.shift();

    const [firstAt = now, firstTotal = 0] = this.samples[0] ?? [];
    if (now > firstAt) return ((total - firstTotal) * 1000) / (now - firstAt);
    // With one sample, as just after a restart, the average over each process's life has to do.
    const average = (info: ProcessInfo): number =>
      ((info.cpuSeconds + info.reapedCpuSeconds) * 1000) / Math.max(1000, now - (info.startedAt ?? 0));
    return descendants.filter(belongsToTool).reduce((sum, info) => sum + average(info), 0);
  }
}
