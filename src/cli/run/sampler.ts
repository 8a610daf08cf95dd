// Measures the command's processes for a collector that cannot see them. It does nothing until one asks.
import type { Evidence, EvidenceRequest, MeasuredTurn } from '../../collector/sources/run-report.ts';
import { hostProcessTable } from '../../probes/process/host-table.ts';
import type { ProcessInfo } from '../../probes/process/process-table.ts';
import { agentSockets, ResponseWatch } from '../../probes/process/responses.ts';
import { readSockets, SOCKET_TOOL } from '../../probes/process/sockets.ts';
import { CpuMeter, type MeteredTool, ProcessTree } from '../../probes/process/tool-cpu.ts';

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
    const tree = new ProcessTree(awake);

    const cores = this.measureTools(tree.descendants(command.pid), request);
    // Many images have no `ss`, and the tools' CPU is still worth sending.
    if (areSocketsDue && SOCKET_TOOL && !command.isStopped)
      await this.watchSockets(command.pid, tree, request).catch(() => {});
    this.arrivals = new Map([...this.arrivals].filter(([id]) => turns.some((turn) => turn.id === id)));
    return { cores, responses: [...this.arrivals].map(([id, at]) => [id, Math.abs(Date.now() - at)]) };
  }

  private toolsOf({ tools }: MeasuredTurn): MeteredTool[] {
    return tools.map(({ tool, started_at }) => ({ tool, startedAt: started_at + this.aheadMs }));
  }

  private measureTools(descendants: ProcessInfo[], { turns, window_ms }: EvidenceRequest): Evidence['cores'] {
    const before = this.meters;
    this.meters = new Map();
    const cores: Evidence['cores'] = [];
    for (const turn of turns) {
      const id = turn.meter;
      if (id === undefined || this.meters.has(id)) continue;
      const meter = before.get(id) ?? new CpuMeter();
      this.meters.set(id, meter);
      cores.push([id, meter.sample(descendants, this.toolsOf(turn), Date.now(), window_ms)]);
    }
    return cores;
  }

  private async watchSockets(pid: number, tree: ProcessTree, { turns }: EvidenceRequest): Promise<void> {
    const { aheadMs } = this;
    const now = Date.now();
    this.socketsReadAt = now;
    const pids = tree.agentProcesses(
      pid,
      turns.flatMap((turn) => this.toolsOf(turn)),
    );
    const callers = turns.map(({ id, started_at, event_at, called_at, is_at_tool }) => ({
      id,
      turnStartedAt: started_at + aheadMs,
      eventTimes: [event_at + aheadMs],
      calledAt: called_at && called_at + aheadMs,
      isAtTool: is_at_tool,
    }));
    const sockets = agentSockets(await readSockets(pids, now), pids);
    for (const [id, at] of this.watch.observe(sockets, callers, now)) this.arrivals.set(id, at);
  }
}
