// Evidence from `run`, for a command whose processes are in another pid namespace or on another host.
// Only the collector knows which turns and tools are open, so each answer to `run` says what to measure next.
import { hash64 } from '../../events/hash.ts';
import type { ProbeFacts } from '../../fold/moment.ts';
import { later, type OpenTool, type Session, sessionKey, type Turn } from '../../fold/session.ts';
import { toolsOfTurn } from '../../fold/silence.ts';
import type { StatusLimits } from '../../fold/state.ts';
import { currentTurn } from '../../fold/turns.ts';
import { ownNamespace } from '../../probes/process/process-table.ts';
import { sampleInterval } from '../../probes/process/responses.ts';
import { isAtTool } from '../../probes/process/socket-probe.ts';
import { cpuWindowMs, isNearHang, SAMPLES_PER_WINDOW } from '../../probes/process/tool-cpu.ts';
import type { PostOptions } from './posts.ts';
import { type Evidence, type EvidenceRequest, MAX_TURNS, type MeasuredTurn, type RunReport } from './run-report.ts';

/** Short, since it comes back in a URL, and the same after a restart. */
const idOf = ({ agent, id }: Session, turn: Turn): string =>
  hash64(`${sessionKey(agent, id)} ${turn.startedAt}`).join();

/** A meter is known by the start of its oldest tool, so a reading never passes to a later tool. */
const meterOf = (tools: OpenTool[]): number => Math.floor(Math.min(...tools.map((tool) => tool.startedAt)));

export class RunEvidence {
  private readonly latest = new WeakMap<Session, Evidence & { at: number }>();
  private readonly namespace = ownNamespace();

  constructor(private readonly limits: StatusLimits) {}

  /** Whether the run's pids are those that the collector sees. */
  isHere({ pid_namespace }: RunReport, { isFromElsewhere }: PostOptions): boolean {
    return !isFromElsewhere && pid_namespace === this.namespace;
  }

  /** Keeps the report's evidence for the run's `sessions`, and returns what the run should measure from now on. */
  exchange(sessions: Session[], report: RunReport, options: PostOptions, now: number): EvidenceRequest | undefined {
    if (this.isHere(report, options)) return undefined;
    const { evidence } = report;
    const live = sessions.filter((session) => !session.ended);
    if (evidence) for (const session of live) this.latest.set(session, { ...evidence, at: now });

    const windowMs = cpuWindowMs(this.limits);
    const socketsMs = sampleInterval(this.limits.hang_timeout);
    const isSilent = (session: Session): boolean =>
      currentTurn(session) !== undefined && now - later(session.lastSolidAt, session.lastHeartbeatAt) >= socketsMs;
    return {
      now,
      every_ms: windowMs / SAMPLES_PER_WINDOW,
      window_ms: windowMs,
      sockets_every_ms: live.some(isSilent) ? socketsMs : undefined,
      turns: live.flatMap((session) => this.measuredTurn(session, now) ?? []).slice(-MAX_TURNS),
    };
  }

  factsOf(session: Session, now: number): ProbeFacts | undefined {
    const evidence = this.latest.get(session);
    // An exit is newer than the last sample, which had the command alive.
    if (!evidence || session.ended || session.goneAt !== undefined) return undefined;
    const turn = currentTurn(session);
    const turnId = turn && evidence.responses.length > 0 ? idOf(session, turn) : undefined;
    const ageMs = evidence.responses.find(([id]) => id === turnId)?.[1];
    // Evidence is dated ahead only if the clock was set back since.
    const response = ageMs === undefined || evidence.at > now ? {} : { responseAt: evidence.at - ageMs };
    // Evidence that stops coming proves nothing: the job may be frozen or gone, or only the network.
    if (Math.abs(now - evidence.at) > cpuWindowMs(this.limits)) return response;
    const meter = meterOf(toolsOfTurn(session, turn));
    return { ...response, process: 'alive', toolCpu: evidence.cores.find(([id]) => id === meter)?.[1] };
  }

  private measuredTurn(session: Session, now: number): MeasuredTurn | undefined {
    const turn = currentTurn(session);
    if (!turn) return undefined;
    const tools = toolsOfTurn(session, turn);
    return {
      id: idOf(session, turn),
      started_at: turn.startedAt,
      event_at: session.lastSolidAt,
      called_at: session.progressAt,
      is_at_tool: isAtTool(session, turn),
      tools: tools.map(({ tool, startedAt }) => ({ tool, started_at: startedAt })),
      meter: tools.length > 0 && isNearHang(session, this.limits, now) ? meterOf(tools) : undefined,
    };
  }
}
