// Runs of a job, as `run --job` reports them: how each ended, and whether a later one has since succeeded.
import type { JobRun } from '../events/event.ts';
import { type Moment, type ProbeFacts, watchedSince } from './moment.ts';
import type { Session } from './session.ts';
import type { FleetState } from './state.ts';
import type { Verdict } from './status.ts';

export interface Job extends JobRun {
  /** The user id of a sender who may report only their own sessions. */
  uid?: number;
  /** When `run` last reported. */
  heardAt: number;
  /** When a run that started later was known to have succeeded. */
  resolvedAt?: number;
}

/** Of a job's successful runs, the one that started last. */
export interface JobSuccess {
  startedAt: number;
  at: number;
}

/** `run` reports every few seconds, so after this long its runner is taken to be gone. */
const VANISHED_MS = 120_000;
/** A job that still reports this long after it was told to stop has been allowed to go on. */
const STOPPING_MS = 60_000;
const MAX_JOBS = 10_000;

const idOf = ({ uid, user, key }: Job): string => JSON.stringify([uid, user, key]);

export function noteJob(state: FleetState, session: Session, run: JobRun, time: number, uid?: number): void {
  const job: Job = structuredClone({ ...run, uid, heardAt: time });
  // Two runs may share a session, and it then shows the later one.
  if (session.job && job.startedAt < session.job.startedAt) session.job.heardAt = time;
  else session.job = job;
  if (session.job.exit?.outcome === 'completed' && session.job !== job) session.job.resolvedAt ??= time;

  const id = idOf(job);
  const success = state.jobs.get(id);
  if (success && success.startedAt > job.startedAt) {
    job.resolvedAt = success.at;
  } else if (job.exit?.outcome === 'completed' && job.isLast) {
    state.jobs.setNewest(id, { startedAt: job.startedAt, at: time }, MAX_JOBS);
    for (const [key, { job: other }] of state.sessions) {
      if (other?.key !== job.key || idOf(other) !== id || other.startedAt >= job.startedAt) continue;
      other.resolvedAt ??= time;
      state.sessions.changed.add(key);
    }
  }
}

/** The session's job, unless the session has been taken up again since that was over. */
export function jobOf({ job, turn, lastTurn, process }: Session): Job | undefined {
  if (!job) return undefined;
  const takenUpAt = Math.max((turn ?? lastTurn)?.startedAt ?? 0, process?.at ?? 0);
  return takenUpAt > job.heardAt + (job.exit ? 0 : VANISHED_MS) ? undefined : job;
}

/** The verdict on a session whose job is over, where that says more than the session's own events do. */
export function jobVerdict(session: Session, probes: ProbeFacts, moment: Moment): Verdict | undefined {
  const job = jobOf(session);
  if (!job) return undefined;
  const { exit, signalledAt, heardAt, resolvedAt } = job;
  // While the collector was down, it could not have heard.
  const hasVanished = !exit && probes.process !== 'alive' && watchedSince(heardAt, moment) >= VANISHED_MS;
  const isStopping = !exit && signalledAt !== undefined && (hasVanished || heardAt - signalledAt < STOPPING_MS);
  if (!exit && !hasVanished && !isStopping) return undefined;
  if (resolvedAt !== undefined) return { rule: 1, status: 'idle', since: Math.max(resolvedAt, exit?.at ?? heardAt) };
  // A script may run several agents, and its one failure must page once.
  if (!job.isLast) return undefined;

  const stalled = { rule: 2, status: 'stalled', since: exit?.at ?? heardAt } as const;
  if (isStopping || exit?.outcome === 'timed_out') {
    return { ...stalled, reason: 'failed', cause: 'job_timed_out', since: signalledAt ?? stalled.since };
  }
  if (hasVanished) return { ...stalled, reason: 'died', cause: 'job_vanished', since: heardAt + VANISHED_MS };
  if (exit?.outcome === 'killed') return { ...stalled, reason: 'died' };
  return exit?.outcome === 'failed' ? { ...stalled, reason: 'failed' } : undefined;
}
