// Measures the command's processes for a collector that cannot see them. It does nothing until one asks.
import type { Evidence, EvidenceRequest } from '../../collector/sources/run-report.ts';
import { hostProcessTable } from '../../probes/process/host-table.ts';
import { START_SLACK_MS } from '../../probes/process/liveness.ts';
import type { ProcessInfo } from '../../probes/process/process-table.ts';
import { agentSockets, ResponseWatch } from '../../probes/process/responses.ts';
import { readSockets, SOCKET_TOOL } from '../../probes/process/sockets.ts';
import { CpuMeter, ProcessTree } from '../../probes/process/tool-cpu.ts';

const MIN_PAUSE_MS = 200;

export class Sampler {
  private readonly table = hostProcessTable();
  private request?: EvidenceRequest;
  /** By how much this host's clock is ahead of the collector's, which brings times in its future back to its present. */
  private aheadMs = 0;
  private timer?: NodeJS.Timeout;
  private meters = new Map<number, CpuMeter>();
  private watch = new ResponseWatch();
  private socketsReadAt = Number.NEGATIVE_INFINITY;
  /** When part of a response last arrived, by turn. */
  private arrivals = new Map<string, number>();

  constructor(
    private readonly pid: number | undefined,
    private readonly report: (evidence: Evidence) => void,
  ) {}

  /**
   * `postedAt` is when the post left that `request` answers. The request holds until the next, so that a collector
   * which restarts has evidence again at once.
   */
  ask(request: EvidenceRequest | undefined, postedAt: number): void {
    this.request = request;
    this.aheadMs = Math.max(0, postedAt - (request?.now ?? postedAt));
    if (!this.timer) this.schedule();
  }

  private schedule(): void {
    const pauseMs = this.request && Math.max(MIN_PAUSE_MS, this.request.every_ms);
    this.timer = pauseMs ? setTimeout(() => void this.tick(), pauseMs).unref() : undefined;
  }

  private async tick(): Promise<void> {
    // What cannot be measured is left unsaid. It must never end the run.
    const evidence = await this.sample().catch(() => undefined);
    if (evidence) this.report(evidence);
    this.schedule();
  }

  private async sample(): Promise<Evidence | undefined> {
    await this.table.refresh();
    const { pid, request } = this;
    const command = pid === undefined ? undefined : this.table.get(pid);
    // A pid namespace that has no /proc of its own shows some other process under this pid.
    if (!request || command?.parent !== process.pid) return undefined;

    const { sockets_every_ms: socketsMs, turns } = request;
    if (socketsMs === undefined) this.watch = new ResponseWatch();
    const areSocketsDue = socketsMs !== undefined && Math.abs(Date.now() - this.socketsReadAt) >= socketsMs;
    const isNeeded = areSocketsDue || turns.some((turn) => turn.meter !== undefined);
    // A frozen agent is stuck, whatever its children go on doing.
    const awake = isNeeded && !command.isStopped ? this.table.all().filter((info) => !info.isStopped) : [];
    const descendants = new ProcessTree(awake).descendants(command.pid);

    const cores = this.measureTools(descendants, request);
    // Many images have no `ss`, and the tools' CPU is still worth sending.
    if (areSocketsDue && SOCKET_TOOL) await this.watchSockets(command.pid, descendants, request).catch(() => {});
    this.arrivals = new Map([...this.arrivals].filter(([id]) => turns.some((turn) => turn.id === id)));
    return { cores, responses: [...this.arrivals].map(([id, at]) => [id, Math.abs(Date.now() - at)]) };
  }

  private measureTools(descendants: ProcessInfo[], { turns, window_ms }: EvidenceRequest): Evidence['cores'] {
    const before = this.meters;
    this.meters = new Map();
    const cores: Evidence['cores'] = [];
    for (const { meter: id, tools } of turns) {
      if (id === undefined || this.meters.has(id)) continue;
      const meter = before.get(id) ?? new CpuMeter();
      this.meters.set(id, meter);
      const open = tools.map(({ tool, started_at }) => ({ tool, startedAt: started_at + this.aheadMs }));
      cores.push([id, meter.sample(descendants, open, Date.now(), window_ms)]);
    }
    return cores;
  }

  private async watchSockets(pid: number, descendants: ProcessInfo[], { turns }: EvidenceRequest): Promise<void> {
    const { aheadMs } = this;
    const now = Date.now();
    this.socketsReadAt = now;
    // What a tool uploads or downloads is no model call.
    const toolStarts = turns.flatMap(({ tools }) => tools.map((tool) => tool.started_at + aheadMs));
    const toolsSince = Math.min(...toolStarts) - START_SLACK_MS;
    const pids = [pid, ...descendants.filter((info) => (info.startedAt ?? 0) < toolsSince).map((info) => info.pid)];
    const callers = turns.map(({ id, started_at, event_at, called_at }) => ({
      id,
      turnStartedAt: started_at + aheadMs,
      eventTimes: [event_at + aheadMs],
      calledAt: called_at && called_at + aheadMs,
    }));
    const sockets = agentSockets(await readSockets(pids, now), pids);
    for (const [id, at] of this.watch.observe(sockets, callers, now)) this.arrivals.set(id, at);
  }
}
