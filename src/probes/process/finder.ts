// Finds each session's process, by the pid or the lock file that its events name, and tells whether it lives.
import type { Session, Turn } from '../../fold/session.ts';
import { type Liveness, livenessOf, lockHolders, lockState } from './liveness.ts';
import { exists, type ProcessTable } from './process-table.ts';

/** What has been found of a session's process. A session that moves to another process gets a new one. */
export interface Match {
  readonly key: string;
  liveness?: Liveness;
  pid?: number;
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
const CAN_SEE_LOCKS = process.platform === 'linux';

export function isFindable({ ended, process, lockFile }: Session): boolean {
  return !ended && (process !== undefined || (lockFile !== undefined && CAN_SEE_LOCKS));
}

function keyOf({ process, lockFile, turn, lastTurn }: Session): string {
  // A lock file keeps its name when another process resumes the session, so each turn is matched afresh.
  return process ? `${process.pid}:${process.start}` : `${lockFile}:${(turn ?? lastTurn)?.startedAt}`;
}

export class ProcessFinder {
  private readonly matches = new WeakMap<Session, Match>();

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

  findAll(sessions: readonly Session[], now: number): [Session, Match][] {
    const holders = CAN_SEE_LOCKS && sessions.some((session) => session.lockFile) ? lockHolders() : undefined;
    return sessions.map((session) => [session, this.find(session, holders, now)]);
  }

  private find(session: Session, holders: Map<string, number> | undefined, now: number): Match {
    const match = this.matchOf(session) ?? { key: keyOf(session) };
    this.matches.set(session, match);
    const isFresh = match.liveness === 'alive' && Math.abs(now - (match.checkedAt ?? 0)) < FULL_CHECK_MS;
    if (isFresh && !session.lockFile && match.missingSince === undefined && match.pid && exists(match.pid))
      return match;
    match.checkedAt = now;

    let liveness: Liveness = session.process && livenessOf(session.process, this.table);
    match.pid = session.process?.pid;
    if (liveness !== 'alive' && session.lockFile && holders) {
      // The lock's holder need not be the process that started the session, and may outlive it.
      const lock = lockState(session.lockFile, holders, match.liveness !== undefined);
      liveness = lock.liveness ?? liveness;
      match.pid = lock.pid;
      if (lock.pid !== undefined) this.noteLockHolder(session, match, lock.pid);
    }
    match.missingSince = liveness === 'gone' ? (match.missingSince ?? now) : undefined;
    const isInGrace = this.isCaughtUp() && now - (match.missingSince ?? 0) < EXIT_GRACE_MS;
    if (liveness !== 'gone' || !isInGrace) match.liveness = liveness;
    return match;
  }

  private noteLockHolder({ turn, goneAt }: Session, match: Match, pid: number): void {
    // A start time alone is not enough, since it moves when the clock jumps.
    const hasChanged = goneAt !== undefined || (match.lockHolder ?? pid) !== pid;
    if (turn && hasChanged && (this.table.get(pid)?.startedAt ?? 0) > turn.startedAt) match.orphanedTurn = turn;
    match.lockHolder = pid;
  }
}
