// Evidence from `run`, for a command whose processes are in another pid namespace or on another host.
// Only the collector knows which tools are open, so each answer to `run` says what to measure next.
import type { ProbeFacts } from '../../fold/moment.ts';
import type { OpenTool, Session } from '../../fold/session.ts';
import { toolsOfTurn } from '../../fold/silence.ts';
import type { StatusLimits } from '../../fold/state.ts';
import { currentTurn } from '../../fold/turns.ts';
import { ownNamespace } from '../../probes/process/process-table.ts';
import { cpuWindowMs, isNearHang, SAMPLES_PER_WINDOW } from '../../probes/process/tool-cpu.ts';
import type { PostOptions } from './posts.ts';
import { type Evidence, type EvidenceRequest, MAX_METERS, type RunReport } from './run-report.ts';

const openTools = (session: Session): OpenTool[] => toolsOfTurn(session, currentTurn(session));

/** A meter is known by the start of its oldest tool, so a reading never passes to a later tool. */
const meterOf = (tools: OpenTool[]): number => Math.floor(Math.min(...tools.map((tool) => tool.startedAt)));

export class RunEvidence {
  private readonly latest = new WeakMap<Session, Evidence & { at: number }>();
  private readonly namespace = ownNamespace();

  constructor(private readonly limits: StatusLimits) {}

  /** Keeps the report's evidence for the run's `sessions`, and returns what the run should measure from now on. */
  exchange(
    sessions: Session[],
    { evidence, pid_namespace }: RunReport,
    { isFromElsewhere }: PostOptions,
    now: number,
  ): EvidenceRequest | undefined {
    if (!isFromElsewhere && pid_namespace === this.namespace) return undefined;
    const live = sessions.filter((session) => !session.ended);
    if (evidence) for (const session of live) this.latest.set(session, { ...evidence, at: now });

    const meters = live
      .filter((session) => isNearHang(session, this.limits, now))
      .map(openTools)
      .filter((tools) => tools.length > 0)
      .slice(-MAX_METERS)
      .map((tools) => ({
        id: meterOf(tools),
        tools: tools.map(({ tool, startedAt }) => ({ tool, started_at: startedAt, age_ms: now - startedAt })),
      }));
    const windowMs = cpuWindowMs(this.limits);
    return { every_ms: windowMs / SAMPLES_PER_WINDOW, window_ms: windowMs, meters };
  }

  /** Evidence that stops coming proves nothing: the job may be frozen or gone, or only the network. */
  factsOf(session: Session, now: number): ProbeFacts | undefined {
    const evidence = this.latest.get(session);
    if (!evidence || session.ended || Math.abs(now - evidence.at) > cpuWindowMs(this.limits)) return undefined;
    const meter = meterOf(openTools(session));
    return { process: 'alive', toolCpu: evidence.cores.find(([id]) => id === meter)?.[1] };
  }
}
