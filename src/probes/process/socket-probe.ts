// The socket probe: whether a response is arriving for each session whose files have gone silent in a turn.
import { agentNamed } from '../../agents/index.ts';
import type { ProbeFacts } from '../../fold/moment.ts';
import { later, type OpenTool, type Session, type Turn } from '../../fold/session.ts';
import { toolsOfTurn } from '../../fold/silence.ts';
import type { StatusLimits } from '../../fold/state.ts';
import { currentTurn } from '../../fold/turns.ts';
import type { Probe } from '../runner.ts';
import type { ProcessTable } from './process-table.ts';
import { agentSockets, type Caller, ResponseWatch, sampleInterval } from './responses.ts';
import type { SocketsByPid } from './sockets.ts';
import { ProcessTree } from './tool-cpu.ts';

/** Enough to reach back from the parts of a response, which some agents write one by one, to its request. */
const KEPT_EVENT_TIMES = 16;
/** A response's usage may be written this long after the tool call that it asked for. */
const USAGE_LAG_MS = 2000;
/** A session that is already overdue when first seen, as after a restart, is sampled this much faster for a while. */
const HURRY = 10;

/** What is remembered of an open turn. */
interface Notes {
  eventTimes: number[];
  responseAt?: number;
  unreadAt?: number;
}

interface OpenTurn {
  session: Session;
  turn: Turn;
  notes: Notes;
}

export class SocketProbe implements Probe {
  readonly name = 'socket';
  readonly intervalMs = 1000;
  private readonly notes = new WeakMap<Session, Notes>();
  private readonly watches = new Map<number, { watch: ResponseWatch; since: number }>();
  private sampledAt = Number.NEGATIVE_INFINITY;
  private failure?: unknown;

  constructor(
    private readonly table: ProcessTable,
    private readonly sessions: () => Iterable<Session>,
    private readonly pidOf: (session: Session) => number | undefined,
    private readonly limits: StatusLimits,
    private readonly readSockets: (pids: number[], now: number) => Promise<SocketsByPid>,
  ) {}

  factsOf(session: Session): Pick<ProbeFacts, 'responseAt' | 'unreadAt'> {
    const { responseAt, unreadAt } = this.notes.get(session) ?? {};
    return { responseAt, unreadAt };
  }

  async run(now: number): Promise<void> {
    // What was noted before the clock was set back lies in the future.
    if (now < this.sampledAt) this.forget();
    const silent = this.silentProcesses(now);
    for (const pid of this.watches.keys()) if (!silent.has(pid)) this.watches.delete(pid);
    if (silent.size === 0) return;
    if (this.isDue(silent, now)) {
      this.sampledAt = now;
      this.failure = await this.sample(silent, now).catch((error: unknown) => error);
    }
    if (this.failure) throw this.failure;
  }

  private forget(): void {
    this.sampledAt = Number.NEGATIVE_INFINITY;
    this.watches.clear();
    for (const session of this.sessions()) this.notes.delete(session);
  }

  /** Each process that has a silent session, with all of its open turns: a neighbour's response must be told apart. */
  private silentProcesses(now: number): Map<number, OpenTurn[]> {
    const { hang_timeout, max_silence } = this.limits;
    const turns = this.openTurns();
    const isSilent = ({ session, turn }: OpenTurn): boolean =>
      !turn.silent &&
      now - later(session.lastSolidAt, session.lastHeartbeatAt) >= sampleInterval(hang_timeout) &&
      // Nothing that arrives after `max_silence` counts, but the host may have slept through some of it.
      (now - session.lastSolidAt < max_silence || session.judged?.status === 'working');
    const byPid = new Map<number, OpenTurn[]>();
    if (!turns.some(isSilent)) return byPid;
    for (const open of turns) {
      const pid = this.pidOf(open.session);
      if (pid !== undefined) byPid.set(pid, [...(byPid.get(pid) ?? []), open]);
    }
    return new Map([...byPid].filter(([, own]) => own.some(isSilent)));
  }

  private openTurns(): OpenTurn[] {
    const turns: OpenTurn[] = [];
    for (const session of this.sessions()) {
      const turn = session.ended ? undefined : currentTurn(session);
      if (!turn) continue;
      const notes = this.notes.get(session) ?? { eventTimes: [] };
      if (notes.eventTimes.at(-1) !== session.lastSolidAt) {
        notes.eventTimes = [...notes.eventTimes, session.lastSolidAt].slice(-KEPT_EVENT_TIMES);
        this.notes.set(session, notes);
      }
      turns.push({ session, turn, notes });
    }
    return turns;
  }

  private isDue(silent: Map<number, OpenTurn[]>, now: number): boolean {
    const interval = sampleInterval(this.limits.hang_timeout);
    const isOverdue = ({ session, notes }: OpenTurn): boolean =>
      now - later(session.lastSolidAt, notes.responseAt) >= this.limits.hang_timeout;
    const isNew = (pid: number): boolean => now - (this.watches.get(pid)?.since ?? now) < interval;
    const isUrgent = !this.failure && [...silent].some(([pid, turns]) => isNew(pid) && turns.some(isOverdue));
    return now - this.sampledAt >= (isUrgent ? interval / HURRY : interval);
  }

  private async sample(silent: Map<number, OpenTurn[]>, now: number): Promise<void> {
    const tree = new ProcessTree(this.table.all());
    // macOS counts data as received even if nobody reads it.
    const isRunning = (pid: number): boolean => !this.table.get(pid)?.isStopped;
    const agents = [...silent].map(([pid, turns]) => ({
      pid,
      turns,
      pids: tree.agentProcesses(pid, turns.flatMap(toolsOf)).filter(isRunning),
    }));
    const byPid = await this.readSockets(
      agents.flatMap(({ pids }) => pids),
      now,
    );
    for (const { pid, turns, pids } of agents) {
      const minBytes = agentNamed(turns[0]?.session.agent ?? '')?.process?.minRequestBytes;
      const watched = this.watches.get(pid) ?? { watch: new ResponseWatch(minBytes), since: now };
      this.watches.set(pid, watched);
      const arrivals = watched.watch.observe(agentSockets(byPid, pids, minBytes), turns.map(callerOf), now);
      for (const { session, notes } of turns) {
        notes.responseAt = arrivals.get(session.id) ?? notes.responseAt;
        if (watched.watch.isUnread(session.id)) notes.unreadAt = now;
      }
    }
  }
}

const toolsOf = ({ session, turn }: OpenTurn): OpenTool[] => toolsOfTurn(session, turn);

export function isAtTool(session: Session, turn: Turn): boolean {
  return toolsOfTurn(session, turn).some((tool) => tool.startedAt >= session.lastSolidAt - USAGE_LAG_MS);
}

function callerOf({ session, turn, notes }: OpenTurn): Caller {
  const { id, progressAt: calledAt } = session;
  return {
    id,
    turnStartedAt: turn.startedAt,
    eventTimes: notes.eventTimes,
    calledAt,
    isAtTool: isAtTool(session, turn),
  };
}
