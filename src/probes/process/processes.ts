// The process probe: which sessions' processes live, and which of their tools are computing.
import type { AgentEvent } from '../../events/event.ts';
import type { ProbeFacts } from '../../fold/moment.ts';
import type { Session, Turn } from '../../fold/session.ts';
import { toolsOfTurn } from '../../fold/silence.ts';
import type { StatusLimits } from '../../fold/state.ts';
import { currentTurn } from '../../fold/turns.ts';
import type { Probe } from '../runner.ts';
import { type Liveness, livenessOf, lockHolders, lockState } from './liveness.ts';
import { exists, type ProcessTable } from './process-table.ts';
import { CpuMeter, ProcessTree } from './tool-cpu.ts';

interface Watch extends Pick<ProbeFacts, 'process' | 'toolCpu'> {
  /** What was looked at. Once the session has moved to another process, the facts are void. */
  subject: string;
  pid?: number;
  checkedAt?: number;
  missingSince?: number;
  /** The last pid seen to hold the lock. */
  holder?: number;
  /** A turn whose process went, and whose session another process has opened since. */
  lostTurn?: Turn;
  meter?: CpuMeter;
  sampledAt?: number;
}

/** A process that leaves cleanly writes its last rows as it goes, and those must be read before it is called dead. */
const LAST_WORDS_MS = 2000;
/** In between, that the pid exists is enough. Only a zombie or a reused pid gets past that, and it costs a twentieth. */
const FULL_CHECK_MS = 5000;
const CPU_WINDOW_MS = 30_000;
const SAMPLES_PER_WINDOW = 6;
const CAN_SEE_LOCKS = process.platform === 'linux';

function isWatched({ ended, process, lockFile }: Session): boolean {
  return !ended && (process !== undefined || (lockFile !== undefined && CAN_SEE_LOCKS));
}

function subjectOf({ process, lockFile, turn, lastTurn }: Session): string {
  // A lock has no pid to change when a session is resumed, but a turn then starts.
  return process ? `${process.pid}:${process.start}` : `${lockFile}:${(turn ?? lastTurn)?.startedAt}`;
}

export class ProcessProbe implements Probe {
  readonly name = 'process';
  readonly intervalMs = 1000;
  private readonly watches = new WeakMap<Session, Watch>();
  private isWorking = false;

  /** `isCaughtUp` is false for the run that ends a catch-up, when every last word has been read already. */
  constructor(
    private readonly table: ProcessTable,
    private readonly sessions: () => Iterable<Session>,
    private readonly limits: StatusLimits,
    private readonly isCaughtUp: () => boolean,
    private readonly post: (events: AgentEvent[]) => void,
  ) {}

  factsOf(session: Session): Pick<ProbeFacts, 'process' | 'toolCpu' | 'isPending'> {
    if (!isWatched(session)) return {};
    const watch = this.watches.get(session);
    if (!watch || watch.subject !== subjectOf(session)) return { isPending: this.isWorking };
    return { process: watch.process, toolCpu: watch.toolCpu };
  }

  /** The live process that holds the session. */
  pidOf(session: Session): number | undefined {
    return this.factsOf(session).process === 'alive' ? this.watches.get(session)?.pid : undefined;
  }

  async run(now: number): Promise<void> {
    const watched = [...this.sessions()].filter(isWatched);
    try {
      if (watched.length > 0) await this.table.refresh();
      this.lookAtAll(watched, now);
      this.isWorking = true;
    } catch (error) {
      this.isWorking = false;
      throw error;
    }
    for (const session of watched) this.endLostTurn(session);
  }

  /** A resumed agent may write nothing until its next prompt, and meanwhile the dead turn would read as hung. */
  private endLostTurn(session: Session): void {
    const { agent, id, turn, lastEventAt: time } = session;
    if (!turn || this.watches.get(session)?.lostTurn !== turn) return;
    this.post([{ type: 'turn_ended', agent, session: id, time, outcome: 'interrupted' }]);
  }

  private lookAtAll(watched: Session[], now: number): void {
    const holders = CAN_SEE_LOCKS && watched.some((session) => session.lockFile) ? lockHolders() : undefined;
    let tree: ProcessTree | undefined;
    for (const session of watched) {
      const watch = this.look(session, holders, now);
      this.measure(session, watch, now, () => (tree ??= new ProcessTree(this.table.all())));
    }
  }

  private look(session: Session, holders: Map<string, number> | undefined, now: number): Watch {
    const subject = subjectOf(session);
    const before = this.watches.get(session);
    const watch = before?.subject === subject ? before : { subject };
    this.watches.set(session, watch);
    const isFresh = watch.process === 'alive' && Math.abs(now - (watch.checkedAt ?? 0)) < FULL_CHECK_MS;
    if (isFresh && !session.lockFile && watch.missingSince === undefined && watch.pid && exists(watch.pid))
      return watch;
    watch.checkedAt = now;

    let liveness: Liveness = session.process && livenessOf(session.process, this.table);
    watch.pid = session.process?.pid;
    if (liveness !== 'alive' && session.lockFile && holders) {
      // A shared server can hold the session after the process that we were told of has gone.
      const lock = lockState(session.lockFile, holders, watch.process !== undefined);
      liveness = lock.liveness ?? liveness;
      watch.pid = lock.pid;
      if (lock.pid !== undefined) this.noteHolder(session, watch, lock.pid);
    }
    watch.missingSince = liveness === 'gone' ? (watch.missingSince ?? now) : undefined;
    const mayHaveLastWords = this.isCaughtUp() && now - (watch.missingSince ?? 0) < LAST_WORDS_MS;
    if (liveness !== 'gone' || !mayHaveLastWords) watch.process = liveness;
    return watch;
  }

  private noteHolder({ turn, goneAt }: Session, watch: Watch, pid: number): void {
    // A start time alone is not enough, since it moves when the clock jumps.
    const hasChanged = goneAt !== undefined || (watch.holder ?? pid) !== pid;
    if (turn && hasChanged && (this.table.get(pid)?.startedAt ?? 0) > turn.startedAt) watch.lostTurn = turn;
    watch.holder = pid;
  }

  /** Walking every process is the costly part, so it begins only as a silence nears the timeout. */
  private measure(session: Session, watch: Watch, now: number, tree: () => ProcessTree): void {
    const windowMs = Math.min(CPU_WINDOW_MS, this.limits.hang_timeout / 2);
    const tools = toolsOfTurn(session, currentTurn(session));
    const silentMs = now - session.lastSolidAt;
    const isNear = tools.length > 0 && silentMs >= this.limits.hang_timeout - 2 * windowMs;
    const agent = isNear && watch.process === 'alive' && watch.pid ? this.table.get(watch.pid) : undefined;
    if (!agent) {
      watch.meter = undefined;
      watch.toolCpu = undefined;
    } else if (!watch.meter || Math.abs(now - (watch.sampledAt ?? 0)) >= windowMs / SAMPLES_PER_WINDOW) {
      watch.meter ??= new CpuMeter();
      watch.sampledAt = now;
      watch.toolCpu = watch.meter.sample(tree().descendants(agent.pid), tools, now, windowMs);
    }
  }
}
