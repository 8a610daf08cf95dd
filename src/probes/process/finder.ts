// Finds each session's process, and tells whether it lives: by the pid or the lock file that its events name, or else
// by its agent's matcher.
import { agentNamed } from '../../agents/index.ts';
import type { ProcessRole } from '../../agents/kit/agent.ts';
import type { Session, SessionProcess, Turn } from '../../fold/session.ts';
import { likelyEnd } from '../../fold/turns.ts';
import { type Liveness, livenessOf, lockHolders, lockState } from './liveness.ts';
import { candidatesFor, pair, resumers } from './pairing.ts';
import { exists, type ProcessInfo, type ProcessTable } from './process-table.ts';
import type { ProcessSnapshot } from './snapshot.ts';
import { isClosed, type Terminal, terminalOf } from './terminal.ts';

/** What has been found of a session's process. A session that moves to another process gets a new one. */
export interface Match {
  readonly key: string;
  liveness?: Liveness;
  /** The process that does the work. Absent if it belongs to another user than the session's files do. */
  pid?: number;
  role?: ProcessRole;
  /** The process that was paired with the session: the one that does the work, or else a `server`'s client. */
  paired?: SessionProcess;
  /** The start of the latest turn for which no other process could have taken the session from `paired`. */
  unrivalledAt?: number;
  terminal?: Terminal;
  /** The pid that `role` and `terminal` were read for. */
  describedPid?: number;
  isStopped?: boolean;
  /** When it was last seen to go on after being stopped. */
  continuedAt?: number;
  /** When it was last seen with its terminal. */
  attachedAt?: number;
  /** The latest check found it gone, by a person's doing: they closed its terminal, or quit it after an error. */
  wasClosed?: boolean;
  checkedAt?: number;
  missingSince?: number;
  /** The last pid seen to hold the lock. */
  lockHolder?: number;
  /** A turn whose process died, and whose lock a newer process has taken since. */
  orphanedTurn?: Turn;
}

/** A process that exits cleanly writes its last rows as it goes, and those must be read before it is called dead. */
const EXIT_GRACE_MS = 2000;
/** Between full checks, signal 0 is enough. It costs a twentieth as much, and misses only a zombie or a reused pid. */
const FULL_CHECK_MS = 5000;
/** Longer than a headless run takes to exit, and for that to be seen. */
const STAYED_MS = 5000;
/** A process that outlives its terminal by this long was meant to, as under `nohup`. */
const HANGUP_MS = 15_000;
/** Nobody moves a session to another terminal between turns that begin this close together, so no process is looked for. */
const RESUME_MS = 60_000;
const CAN_SEE_LOCKS = process.platform === 'linux' || process.platform === 'darwin';

const hasLock = ({ lockFile }: Session): boolean => lockFile !== undefined && CAN_SEE_LOCKS;

function isPairable({ agent, uid, cwd }: Session): boolean {
  return uid !== undefined && cwd !== undefined && agentNamed(agent)?.process !== undefined;
}

export function isFindable(session: Session): boolean {
  return !session.ended && (session.process !== undefined || hasLock(session) || isPairable(session));
}

function keyOf({ process, lockFile, turn, lastTurn }: Session): string {
  // Without a pid, nothing says that another process has resumed the session, so each turn is matched afresh.
  return process ? `${process.pid}:${process.start}` : `${lockFile}:${(turn ?? lastTurn)?.startedAt}`;
}

/** A headless run exits on its error. A process that stayed at its terminal was waiting for the person who then quit it. */
function wasQuitAfterError(session: Session, { role, missingSince = 0 }: Match): boolean {
  const { mode, turn, lastTurn } = session;
  const end = turn ? likelyEnd(session) : lastTurn && { at: lastTurn.endedAt, outcome: lastTurn.outcome };
  const hasStayed = end?.outcome === 'failed' && missingSince - end.at > STAYED_MS;
  return hasStayed && mode === undefined && role === 'interactive';
}

interface Tick {
  now: number;
  snapshot: ProcessSnapshot;
  sessions: readonly Session[];
  hasReadLocks?: boolean;
}

export class ProcessFinder {
  private readonly matches = new WeakMap<Session, Match>();
  private locks: { holders?: Map<string, number>; at: number } = { at: Number.NEGATIVE_INFINITY };

  /** `isCaughtUp` is false for the run that ends a catch-up: the files have just been read, so an exit needs no grace. */
  constructor(
    private readonly table: ProcessTable,
    private readonly isCaughtUp: () => boolean,
  ) {}

  /** Undefined until the session's present process has been looked for. */
  matchOf(session: Session): Match | undefined {
    const match = this.matches.get(session);
    return match?.key === keyOf(session) ? match : undefined;
  }

  /** Whether the session names no process, is about to be matched afresh, and had no process that still lives. */
  isLost(session: Session): boolean {
    const pid = this.matches.get(session)?.pid;
    return !session.process && !this.matchOf(session) && !(pid !== undefined && exists(pid));
  }

  findAll(sessions: readonly Session[], snapshot: ProcessSnapshot, now: number): [Session, Match][] {
    const tick: Tick = { now, snapshot, sessions };
    return sessions.map((session) => [session, this.find(session, tick)]);
  }

  private find(session: Session, tick: Tick): Match {
    const { now } = tick;
    const match = this.matchOf(session) ?? this.newMatch(session, tick);
    const isFresh = match.liveness === 'alive' && Math.abs(now - (match.checkedAt ?? 0)) < FULL_CHECK_MS;
    const isSteady = isFresh && !match.isStopped && match.missingSince === undefined;
    if (isSteady && match.pid && exists(match.pid)) return match;

    const named = session.process ?? (session.lockFile ? undefined : match.paired);
    let liveness: Liveness = named && livenessOf(named, tick.snapshot);
    let pid = named?.pid;
    const lock = liveness === 'alive' ? undefined : this.lockOf(session, match, tick);
    if (lock) {
      // The lock's holder need not be the process that started the session, and may outlive it.
      liveness = lock.liveness ?? liveness;
      pid = lock.pid;
      if (pid !== undefined) this.noteLockHolder(session, match, pid);
    }
    match.checkedAt = now;
    const isOwn = liveness === 'alive' && pid !== undefined && (pid === match.pid || this.isOwn(session, pid));
    match.pid = isOwn ? pid : undefined;
    this.describe(session, match, tick);

    match.missingSince = liveness === 'gone' ? (match.missingSince ?? now) : undefined;
    if (liveness === 'gone' && this.isCaughtUp() && now - (match.missingSince ?? 0) < EXIT_GRACE_MS) return match;
    // Asked only once: a person who finds a dead agent and then closes its terminal has not undone the death.
    const hasJustLeft = liveness === 'gone' && match.liveness === 'alive' && match.role !== 'server';
    match.wasClosed =
      hasJustLeft && match.terminal && (isClosed(match.terminal, this.table) || wasQuitAfterError(session, match));
    match.liveness = liveness;
    return match;
  }

  /** Listing Linux's locks holds up every program's locking for some milliseconds, so a recent list is used while it fits. */
  private lockOf({ lockFile }: Session, match: Match, tick: Tick): ReturnType<typeof lockState> | undefined {
    if (lockFile === undefined || !CAN_SEE_LOCKS) return undefined;
    const stateIn = (holders?: Map<string, number>): ReturnType<typeof lockState> | undefined =>
      holders && lockState(lockFile, holders, match.liveness !== undefined);
    if (this.table.lockHolders) return stateIn(this.table.lockHolders());
    const known = Math.abs(tick.now - this.locks.at) < FULL_CHECK_MS ? stateIn(this.locks.holders) : undefined;
    const isUnchanged = known?.pid ? exists(known.pid) : match.checkedAt && known?.liveness === match.liveness;
    if (known && (isUnchanged || tick.hasReadLocks)) return known;
    tick.hasReadLocks = true;
    this.locks = { holders: lockHolders(), at: tick.now };
    return stateIn(this.locks.holders);
  }

  private newMatch(session: Session, tick: Tick): Match {
    const { paired: before, liveness, role, terminal, unrivalledAt = 0 } = this.matches.get(session) ?? {};
    const match: Match = { key: keyOf(session) };
    this.matches.set(session, match);
    if (session.process) return match;
    if (before && livenessOf(before, tick.snapshot) === 'alive') match.paired = before;
    if (session.lockFile) return match;
    // It went just as its turn began, and no other process is there that could have begun it.
    if (before && !match.paired && liveness === 'alive' && this.contest(session, tick)?.candidates.length === 0)
      return Object.assign(match, { paired: before, liveness, role, terminal });
    const turnAt = (session.turn ?? session.lastTurn)?.startedAt ?? 0;
    const since = match.paired ? unrivalledAt : 0;
    if (match.paired && turnAt - since < RESUME_MS) return Object.assign(match, { unrivalledAt });
    match.unrivalledAt = turnAt;
    match.paired ??= this.search(session, tick);
    if (match.paired && this.mayHaveMoved(session, match.paired, since, tick)) match.paired = undefined;
    return match;
  }

  /** A person may resume a session in a second terminal, and leave the first one open. */
  private mayHaveMoved(session: Session, { pid }: SessionProcess, since: number, tick: Tick): boolean {
    const isNewHere = (info: ProcessInfo): boolean =>
      (info.startedAt ?? 0) >= since && this.isOwn(session, info.pid) && this.table.cwdOf?.(info.pid) === session.cwd;
    if (!tick.snapshot.all.some(isNewHere)) return false;
    const { neighbours = [], candidates = [] } = this.contest(session, tick) ?? {};
    const taken = new Set([pid, ...neighbours.map((other) => this.matches.get(other)?.paired?.pid)]);
    return resumers(session, neighbours, candidates).some((info) => !taken.has(info.pid));
  }

  /** The processes that could be the session's, and the other sessions that they could belong to. */
  private contest(
    session: Session,
    { sessions, snapshot }: Tick,
  ): { neighbours: Session[]; candidates: ProcessInfo[] } | undefined {
    const matcher = agentNamed(session.agent)?.process;
    if (!matcher || !isPairable(session) || session.goneAt !== undefined) return undefined;
    const { agent, uid, cwd } = session;
    const nearby = sessions.filter(
      (other) => other !== session && other.agent === agent && other.uid === uid && other.cwd === cwd && !other.goneAt,
    );
    // Sessions that name their own process are out of the contest, and so are those processes and their children.
    const named = new Map<Session, number | undefined>();
    for (const other of nearby) {
      const match = this.matchOf(other);
      if (other.process || (match?.lockHolder && match.role !== 'server'))
        named.set(other, match?.pid ?? other.process?.pid);
    }
    const taken = new Set(named.values());
    const candidates = candidatesFor(session, matcher, snapshot).filter(
      ({ pid, parent }) => !taken.has(pid) && !taken.has(parent),
    );
    return { neighbours: nearby.filter((other) => !named.has(other)), candidates };
  }

  private search(session: Session, tick: Tick): SessionProcess | undefined {
    const { now } = tick;
    const { neighbours = [], candidates = [] } = this.contest(session, tick) ?? {};
    const found = pair(session, neighbours, candidates, now);
    if (!found) return undefined;

    // A process shows one session at a time: the one that was active last.
    const rivals = neighbours.filter((other) => this.matches.get(other)?.paired?.pid === found.pid);
    if (rivals.some((other) => other.lastEventAt >= session.lastEventAt)) return undefined;
    for (const other of rivals) this.matches.set(other, { key: keyOf(other) });
    return { pid: found.pid, start: found.start, at: now };
  }

  private isOwn({ uid }: Session, pid: number): boolean {
    return uid === undefined || (this.table.ownerOf?.(pid)?.uid ?? uid) === uid;
  }

  /** Notes the live process's role, terminal and state. Those of a dead one cannot be read. */
  private describe(session: Session, match: Match, tick: Tick): void {
    const { table } = this;
    const info = match.pid === undefined ? undefined : tick.snapshot.get(match.pid);
    if (!info) return;
    if (match.isStopped && !info.isStopped) match.continuedAt = tick.now;
    match.isStopped = info.isStopped;
    const isNew = match.describedPid !== info.pid;
    match.describedPid = info.pid;
    if (isNew) match.role = agentNamed(session.agent)?.process?.roleOf(table.commandOf?.(info.pid) ?? []);
    // A server's environment is that of whichever client started it, so the session's own client is looked for.
    if (isNew && match.role === 'server') match.paired ??= this.search(session, tick);
    const shownBy = match.role === 'server' ? match.paired && table.get(match.paired.pid) : info;
    if (isNew) match.terminal = shownBy && terminalOf(shownBy, table);
    if (!match.terminal) return;
    if (shownBy?.tty === match.terminal.tty) match.attachedAt = tick.now;
    else if (match.role === 'server' || tick.now - (match.attachedAt ?? 0) > HANGUP_MS) match.terminal = undefined;
  }

  private noteLockHolder({ turn, goneAt }: Session, match: Match, pid: number): void {
    // A start time alone is not enough, since it moves when the clock jumps.
    const hasChanged = goneAt !== undefined || (match.lockHolder ?? pid) !== pid;
    if (turn && hasChanged && (this.table.get(pid)?.startedAt ?? 0) > turn.startedAt) match.orphanedTurn = turn;
    match.lockHolder = pid;
  }
}
