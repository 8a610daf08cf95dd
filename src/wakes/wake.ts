// A wake as it is saved in the checkpoint, and as the API shows it.
import { span } from '../base/duration.ts';
import type { CiTarget } from '../probes/github/ci.ts';

export type Condition =
  | { kind: 'load'; below: number; for_seconds: number }
  | { kind: 'disk'; below_gb: number; path: string }
  | ({ kind: 'ci'; queued_seconds: number } & CiTarget)
  | { kind: 'alert'; name: string; labels: Record<string, string> };

export type ConditionOf<Kind extends Condition['kind']> = Extract<Condition, { kind: Kind }>;

export interface Result {
  state: 'fired' | 'timed_out' | 'over' | 'cancelled' | 'abandoned';
  message: string;
  facts?: Record<string, unknown>;
  /** The condition held when it was armed, so nothing was waited for. */
  already?: boolean;
}

export interface Wake {
  id: string;
  condition: Condition;
  armedAt: number;
  timeoutMs: number;
  leaseMs?: number;
  /** The session that is parked meanwhile. */
  caller?: { agent: string; session: string };
  /** The user who armed it, if they may see only their own. */
  uid?: number;
  result?: Result;
  endedAt?: number;
}

export type WakeView = Condition &
  Partial<Omit<Result, 'state'> & Wake['caller']> & {
    id: string;
    state: Result['state'] | 'pending';
    description: string;
    /** In epoch seconds. */
    armed: number;
    deadline: number;
  };

/** The rule that decides each kind. A wake of kind `alert` names its own. */
export const WAKE_ALERTS = { load: 'AgentWakeLoadQuiet', disk: 'AgentWakeDiskLow', ci: 'AgentWakeCiStuck' } as const;

export function alertOf(condition: Condition): string {
  return condition.kind === 'alert' ? condition.name : WAKE_ALERTS[condition.kind];
}

export function targetName({ repo, pr, run }: CiTarget): string {
  return pr === undefined ? `run ${run} of ${repo}` : `${repo}#${pr}`;
}

export function describe(condition: Condition): string {
  switch (condition.kind) {
    case 'load':
      return `load below ${condition.below} for ${span(Math.round(condition.for_seconds * 1000))}`;
    case 'disk':
      return `less than ${condition.below_gb} GB free at ${condition.path}`;
    case 'ci':
      return `CI of ${targetName(condition)} stuck for ${span(Math.round(condition.queued_seconds * 1000))}`;
    case 'alert':
      return [`alert ${condition.name}`, ...Object.entries(condition.labels).map((pair) => pair.join('='))].join(' ');
  }
}

export function wakeView({ id, condition, armedAt, timeoutMs, caller, result }: Wake): WakeView {
  const times = { armed: armedAt / 1000, deadline: (armedAt + timeoutMs) / 1000 };
  return { id, ...condition, state: 'pending', description: describe(condition), ...times, ...caller, ...result };
}
