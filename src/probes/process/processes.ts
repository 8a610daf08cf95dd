// The process probe: finds each session's process, and then measures the CPU that its tools use.
import { agentNamed } from '../../agents/index.ts';
import type { AgentEvent } from '../../events/event.ts';
import type { ProbeFacts } from '../../fold/moment.ts';
import type { Session } from '../../fold/session.ts';
import { toolsOfTurn } from '../../fold/silence.ts';
import type { StatusLimits } from '../../fold/state.ts';
import { currentTurn } from '../../fold/turns.ts';
import type { Probe } from '../runner.ts';
import { isFindable, type Match, ProcessFinder } from './finder.ts';
import type { ProcessTable } from './process-table.ts';
import { descendantsFor } from './shared-server.ts';
import { ProcessSnapshot } from './snapshot.ts';
import type { Terminal } from './terminal.ts';
import { CpuMeter, cpuWindowMs, isNearHang, SAMPLES_PER_WINDOW } from './tool-cpu.ts';
import { wantedBy } from './wanted.ts';

type ProcessFacts = Pick<ProbeFacts, 'process' | 'stopped' | 'continuedAt' | 'toolCpu' | 'isPending' | 'isHeadless'>;

export class ProcessProbe implements Probe {
  readonly name = 'process';
  readonly intervalMs = 1000;
  /** That of the latest run, for the probes that build on this one. */
  snapshot: ProcessSnapshot;
  private readonly finder: ProcessFinder;
  private readonly samples = new WeakMap<Match, { meter: CpuMeter; at: number; cores: number }>();
  private isWorking = false;

  constructor(
    private readonly table: ProcessTable,
    private readonly sessions: () => Iterable<Session>,
    private readonly limits: StatusLimits,
    isCaughtUp: () => boolean,
    private readonly post: (events: AgentEvent[]) => void,
  ) {
    this.finder = new ProcessFinder(table, isCaughtUp);
    this.snapshot = new ProcessSnapshot(table);
  }

  factsOf(session: Session): ProcessFacts {
    if (!isFindable(session)) return {};
    const match = this.finder.matchOf(session);
    if (!match) return { isPending: this.isWorking };
    const { liveness: process, isStopped, terminal, role, continuedAt } = match;
    const hasPerson = terminal !== undefined && role !== 'headless' && role !== 'server' && session.mode !== 'headless';
    const stopped = isStopped ? (hasPerson ? 'suspended' : 'frozen') : undefined;
    const isHeadless = role === 'headless' || undefined;
    return { process, stopped, continuedAt, isHeadless, toolCpu: this.samples.get(match)?.cores };
  }

  liveMatchOf(session: Session): Match | undefined {
    const match = isFindable(session) ? this.finder.matchOf(session) : undefined;
    return match?.liveness === 'alive' && match.pid !== undefined ? match : undefined;
  }

  /** The live process that holds the session. */
  pidOf(session: Session): number | undefined {
    return this.liveMatchOf(session)?.pid;
  }

  /** The parent of that process, if it is the same agent's, as a launcher from npm is. */
  launcherOf(session: Session): number | undefined {
    const pid = this.pidOf(session);
    const parent = pid && this.table.get(pid)?.parent;
    const command = parent ? this.table.commandOf?.(parent) : undefined;
    return command && agentNamed(session.agent)?.process?.roleOf(command) ? parent : undefined;
  }

  /** Where a person can find the session. */
  terminalOf(session: Session): Pick<Terminal, 'tty' | 'tmux'> | undefined {
    const terminal = this.liveMatchOf(session)?.terminal;
    return terminal && { tty: terminal.tty, tmux: terminal.tmux };
  }

  /** The user and group that the session's process runs as. */
  ownerOf(session: Session): { uid: number; gid: number } | undefined {
    const pid = this.pidOf(session);
    return pid === undefined ? undefined : this.table.ownerOf?.(pid);
  }

  async run(now: number): Promise<void> {
    const sessions = [...this.sessions()].filter(isFindable);
    try {
      if (sessions.length > 0) await this.table.refresh(() => wantedBy(sessions, this.finder));
      const snapshot = new ProcessSnapshot(this.table);
      this.snapshot = snapshot;
      for (const [session, match] of this.finder.findAll(sessions, snapshot, now))
        this.measure(session, match, now, snapshot);
      this.isWorking = true;
    } catch (error) {
      this.isWorking = false;
      throw error;
    }
    for (const session of sessions) {
      this.endOrphanedTurn(session);
      this.endIfClosed(session, now);
    }
  }

  /** An agent whose terminal is closed has no time to write so. The person who closed it knows that the work stopped. */
  private endIfClosed(session: Session, time: number): void {
    if (session.ended || !this.finder.matchOf(session)?.wasClosed) return;
    this.post([{ type: 'session_ended', agent: session.agent, session: session.id, time, outcome: 'interrupted' }]);
  }

  /** A resumed agent may write nothing until its next prompt, and meanwhile the old turn would read as hung. */
  private endOrphanedTurn(session: Session): void {
    const { agent, id, turn, lastEventAt: time } = session;
    if (!turn || this.finder.matchOf(session)?.orphanedTurn !== turn) return;
    this.post([{ type: 'turn_ended', agent, session: id, time, outcome: 'interrupted' }]);
  }

  private measure(session: Session, match: Match, now: number, snapshot: ProcessSnapshot): void {
    const windowMs = cpuWindowMs(this.limits);
    const tools = toolsOfTurn(session, currentTurn(session));
    const isNear = tools.length > 0 && isNearHang(session, this.limits, now);
    const agent = isNear && match.liveness === 'alive' && match.pid ? this.table.get(match.pid) : undefined;
    const last = this.samples.get(match);
    if (!agent) {
      this.samples.delete(match);
    } else if (!last || Math.abs(now - last.at) >= windowMs / SAMPLES_PER_WINDOW) {
      const meter = last?.meter ?? new CpuMeter();
      const descendants =
        match.role === 'server' ? descendantsFor(session, agent.pid, snapshot) : snapshot.tree.descendants(agent.pid);
      const cores = meter.sample(descendants, tools, now, windowMs);
      this.samples.set(match, { meter, at: now, cores });
    }
  }
}
