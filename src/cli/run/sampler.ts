// Measures the command's processes for a collector that cannot see them. It does nothing until one asks.
import type { Evidence, EvidenceRequest } from '../../collector/sources/run-report.ts';
import { hostProcessTable } from '../../probes/process/host-table.ts';
import { CpuMeter, ProcessTree } from '../../probes/process/tool-cpu.ts';

const MIN_PAUSE_MS = 200;

export class Sampler {
  private readonly table = hostProcessTable();
  private request?: EvidenceRequest;
  private askedAt = 0;
  private timer?: NodeJS.Timeout;
  private meters = new Map<number, CpuMeter>();

  constructor(
    private readonly pid: number | undefined,
    private readonly report: (evidence: Evidence) => void,
  ) {}

  /** The request holds until the next, so that a collector which restarts has evidence again at once. */
  ask(request: EvidenceRequest | undefined): void {
    this.request = request;
    this.askedAt = Date.now();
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
    const { pid, request, askedAt } = this;
    // A pid namespace that has no /proc of its own shows some other process under this pid.
    if (!request || pid === undefined || this.table.get(pid)?.parent !== process.pid) return undefined;

    const descendants = request.meters.length > 0 ? new ProcessTree(this.table.all()).descendants(pid) : [];
    const before = this.meters;
    this.meters = new Map();
    const cores = request.meters.map(({ id, tools }): [number, number] => {
      const meter = before.get(id) ?? new CpuMeter();
      this.meters.set(id, meter);
      // A tool is dated by this host's clock, unless that is ahead of the collector's. Its age is then the truer.
      const open = tools.map(({ tool, started_at, age_ms }) => ({
        tool,
        startedAt: Math.max(started_at, askedAt - age_ms),
      }));
      return [id, meter.sample(descendants, open, Date.now(), request.window_ms)];
    });
    return { cores };
  }
}
