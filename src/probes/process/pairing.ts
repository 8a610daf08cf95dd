// Pairs a session that names no process with one of its agent's, by folder and time. Ambiguous means unknown.
import type { ProcessMatcher } from '../../agents/kit/agent.ts';
import type { Session } from '../../fold/session.ts';
import { currentTurn } from '../../fold/turns.ts';
import type { ProcessInfo } from './process-table.ts';
import type { ProcessSnapshot } from './snapshot.ts';

/** The longest that an agent takes from its start to its session's first row. It is usually under 10 s. */
const LAUNCH_MS = 60_000;
/** Sessions that begin closer together than this may have been launched in either order. */
const TOGETHER_MS = 3000;
/** A session that has been silent for longer may have lost its process, and would be given a neighbour's. */
const RECENT_MS = 60_000;

/** The processes that could be the session's: those of its agent and its user, in its folder. */
export function candidatesFor(
  { uid, cwd }: Session,
  matcher: ProcessMatcher,
  snapshot: ProcessSnapshot,
): ProcessInfo[] {
  const { table } = snapshot;
  const found = snapshot.all.filter(({ pid, isDead, isKernel }) => {
    if (isDead || isKernel || table.ownerOf?.(pid)?.uid !== uid) return false;
    // The folder comes first: reading a command line waits for its process, which may be stuck on a dead mount.
    const role = table.cwdOf?.(pid) === cwd && matcher.roleOf(table.commandOf?.(pid) ?? []);
    return role === 'interactive' || role === 'headless';
  });
  // A launcher starts the real agent as its child, in the same job, and only waits for it.
  return found.filter(({ pid, group }) => !found.some((child) => child.parent === pid && child.group === group));
}

const startOf = ({ startedAt }: ProcessInfo): number => startedAt ?? Number.POSITIVE_INFINITY;

/** In the order that they began, each session takes the one process that had just started and is not yet taken. */
function pairByLaunch(sessions: readonly Session[], candidates: readonly ProcessInfo[]): Map<Session, ProcessInfo> {
  const pairs = new Map<Session, ProcessInfo>();
  const free = new Set(candidates);
  const ordered = sessions.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0));
  for (const [index, session] of ordered.entries()) {
    const { createdAt = 0 } = session;
    const [only, another] = [...free].filter(
      (info) => startOf(info) <= createdAt && createdAt - startOf(info) < LAUNCH_MS,
    );
    const isCrowded = [ordered[index - 1], ordered[index + 1]].some(
      (other) => other && Math.abs((other.createdAt ?? 0) - createdAt) < TOGETHER_MS,
    );
    if (!only || another || isCrowded) continue;
    pairs.set(session, only);
    free.delete(only);
  }
  return pairs;
}

/** `neighbours` are the other sessions that the candidates could belong to. */
export function pair(
  session: Session,
  neighbours: readonly Session[],
  candidates: readonly ProcessInfo[],
  now: number,
): ProcessInfo | undefined {
  const launched = pairByLaunch([session, ...neighbours], candidates);
  if (launched.has(session)) return launched.get(session);

  // It was resumed, or begun in a process that was already running. That process is at work on no other session.
  const turn = currentTurn(session) ?? session.lastTurn;
  const isRecent = ({ lastEventAt }: Session): boolean => now - lastEventAt <= RECENT_MS;
  if (!turn || !isRecent(session)) return undefined;
  const busy = neighbours.filter(
    (other) => other.lastEventAt >= turn.startedAt || (currentTurn(other) && (launched.has(other) || isRecent(other))),
  );
  if (busy.some((other) => !launched.has(other))) return undefined;
  const free = candidates.filter(
    (info) => startOf(info) <= turn.startedAt && !busy.some((other) => launched.get(other) === info),
  );
  return free.length === 1 ? free[0] : undefined;
}

/** The processes that may have resumed the session: each started since it began and before its turn, and began no other. */
export function resumers(
  session: Session,
  neighbours: readonly Session[],
  candidates: readonly ProcessInfo[],
): ProcessInfo[] {
  const launched = new Set(pairByLaunch([session, ...neighbours], candidates).values());
  const { createdAt = 0 } = session;
  const turnAt = (currentTurn(session) ?? session.lastTurn)?.startedAt ?? 0;
  return candidates.filter((info) => !launched.has(info) && startOf(info) > createdAt && startOf(info) <= turnAt);
}
