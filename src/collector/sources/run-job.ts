// What `run --job` adds to a run: its key, its place among the job's runs, that it still reports, and its exit code.
import { withoutCredentials } from '../../events/credentials.ts';
import type { AgentEvent, JobRun } from '../../events/event.ts';
import type { RunReport } from './run-report.ts';

/** Saved in checkpoints, with the rest of the run's state. */
export interface JobState {
  /** By the collector's clock. */
  startedAt: number;
  signalledAt?: number;
  /** When the fold was last told of the job. */
  toldAt?: number;
}

/** Each telling is a write to disk, so a job that only lives on is told of no more often than this. */
const TELL_EVERY_MS = 20_000;
/** No post takes this long to arrive, so a greater difference is one between two clocks. */
const SKEW_MS = 15_000;

/** Runs from many hosts are put in order by their starts, so a wrong clock must not move one. */
export function newJobState({ started_at, job }: RunReport, now: number): JobState {
  const behindMs = now - (job?.sent_at ?? now);
  return { startedAt: Math.min(now, started_at + (Math.abs(behindMs) > SKEW_MS ? behindMs : 0)) };
}

interface JobPost {
  /** The run's sessions, oldest first. */
  names: readonly Pick<AgentEvent, 'agent' | 'session'>[];
  hasNewSession: boolean;
  /** The output shows a failure that the exit code does not. */
  hasFailed?: boolean;
  now: number;
}

/** Returns the events to fold, and updates `state`. */
export function jobEvents(state: JobState, report: RunReport, post: JobPost): AgentEvent[] {
  const { job, user } = report;
  const { names, now } = post;
  if (!job) return [];
  const isNewlySignalled = job.signalled === true && state.signalledAt === undefined;
  const isDue = state.toldAt === undefined || Math.abs(now - state.toldAt) >= TELL_EVERY_MS;
  if (!isDue && !isNewlySignalled && !post.hasNewSession && !report.exit) return [];
  if (isNewlySignalled) state.signalledAt = now;
  state.toldAt = now;

  const { startedAt, signalledAt } = state;
  const run = { key: withoutCredentials(job.key, true), user, startedAt, signalledAt, exit: exitOf(report, post) };
  return names.map((name, i) => ({
    type: 'session_info',
    ...name,
    time: now,
    job: { ...run, isLast: i === names.length - 1 },
  }));
}

function exitOf({ exit }: RunReport, { hasFailed, now }: JobPost): JobRun['exit'] {
  if (!exit) return undefined;
  const ending = exit.ending === 'completed' && hasFailed ? 'failed' : exit.ending;
  return { at: Math.min(exit.at, now), code: exit.code, outcome: exit.timed_out ? 'timed_out' : ending };
}
