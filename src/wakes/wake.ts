// A wake as it is saved in the checkpoint, and as the API shows it.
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
