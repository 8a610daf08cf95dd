// The process probe: finds each session's process, and then measures the CPU that its tools use.
import type { AgentEvent } from '../../events/event.ts';
import type { ProbeFacts } from '../../fold/moment.ts';
import type { Session } from '../../fold/session.ts';
import { toolsOfTurn } from '../../fold/silence.ts';
import type { StatusLimits } from '../../fold/state.ts';
import { currentTurn } from '../../fold/turns.ts';
import type { Probe } from '../runner.ts';
import { isFindable, type Match, ProcessFinder } from './finder.ts';
import type { ProcessTable } from './process-table.ts';
import { ProcessSnapshot } from './snapshot.ts';
import type { Terminal } from './terminal.ts';
import { CpuMeter } from './tool-cpu.ts';

const CPU_WINDOW_MS = 30_000;
const SAMPLES_PER_WINDOW = 6;

export class ProcessProbe implements Probe {
  readonly name = 'process';
  readonly intervalMs = 1000;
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
  }

  factsOf(session: Session): Pick<ProbeFacts, 'process' | 'toolCpu' | 'isPending'> {
    if (!isFindable(session)) return {};
    const match = this.finder.matchOf(session);
    return match ? { process: match.liveness, toolCpu: this.samples.get(match)?.cores } : { isPending: this.isWorking };
  }

  /** The live process that holds the session. */
  pidOf(session: Session): number | undefined {
    return this.factsOf(session).process === 'alive' ? this.finder.matchOf(session)?.pid : undefined;
  }

  /** Where a person can find the session. */
  terminalOf(session: Session): Pick<Terminal, 'tty' | 'tmux'> | undefined {
    const terminal = this.pidOf(session) === undefined ? undefined : this.finder.matchOf(session)?.terminal;
    return terminal && { tty: terminal.tty, tmux: terminal.tmux };
  }

  async run(now: number): Promise<void> {
    const sessions = [...this.sessions()].filter(isFindable);
    try {
      if (sessions.length > 0) await this.table.refresh();
      const snapshot = new ProcessSnapshot(this.table);
      for (const [session, match] of this.finder.findAll(sessions, snapshot, now))
        this.measure(session, match, now, snapshot);
      this.isWorking = true;
    } catch (error) {
      this.isWorking = false;
      throw error;
    }
    for (const session of sessions) this.endOrphanedTurn(session);
  }

  /** A resumed agent may write nothing until its next prompt, and meanwhile the old turn would read as hung. */
  private endOrphanedTurn(session: Session): void {
    const { agent, id, turn, lastEventAt: time } = session;
    if (!turn || this.finder.matchOf(session)?.orphanedTurn !== turn) return;
    this.post([{ type: 'turn_ended', agent, session: id, time, outcome: 'interrupted' }]);
  }

  /** Walking every process is the costly part, so it begins only as a silence nears the timeout. */
  private measure(session: Session, match: Match, now: number, snapshot: ProcessSnapshot): void {
    const windowMs = Math.min(CPU_WINDOW_MS, this.limits.hang_timeout / 2);
    const tools = toolsOfTurn(session, currentTurn(session));
    const silentMs = now - session.lastSolidAt;
    const isNear = tools.length > 0 && silentMs >= this.limits.hang_timeout - 2 * windowMs;
    const agent = isNear && match.liveness === 'alive' && match.pid ? this.table.get(match.pid) : undefined;
    const last = this.samples.get(match);
    if (!agent) {
      this.samples.delete(match);
    } else if (!last || Math.abs(now - last.at) >= windowMs / SAMPLES_PER_WINDOW) {
      const meter = last?.meter ?? new CpuMeter();
      const cores = meter.sample(snapshot.tree.descendants(agent.pid), tools, now, windowMs);
      this.samples.set(match, { meter, at: now, cores });
    }
  }
}
