// Why a session has its status, and how it got there. This is the shape of `/api/v1/sessions/ID`.
import type { StallReason, Status } from './session.ts';
import type { SessionView } from './view.ts';

export interface Evidence {
  text: string;
  /** When it happened or began, in epoch seconds. */
  at?: number;
  age_seconds?: number;
}

export interface Why {
  /** The rule's number in docs/status.md. */
  rule: number;
  summary: string;
  evidence: Evidence[];
  /** What a person should do. */
  next: string;
}

export interface TimelineEntry {
  /** ISO 8601. */
  at: string;
  status: Status;
  stall_reason: StallReason | null;
  context_tokens?: number;
  context_ratio?: number;
  cost_usd?: number;
}

export interface ExplainedSession extends SessionView {
  why: Why;
  /** Oldest first. */
  timeline: TimelineEntry[];
}
