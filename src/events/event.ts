// Types only, so that the hot path and worker threads never load the schema library.
import type * as z from 'zod';
import type { eventSchema, parkKind } from './vocabulary.ts';

/** An event as a decoder gives it. `time` is in epoch milliseconds. */
export type DecodedEvent = z.output<typeof eventSchema>;

/** An event as the fold takes it: ingest has filled in the agent and the time. */
export type AgentEvent = DecodedEvent & Completed;

interface Completed {
  agent: string;
  time: number;
  /** The user whose file or post it came in. It is no part of the vocabulary, so that no sender can claim one. */
  uid?: number;
  /** What `run --link` and `run --job` say. These are no part of the vocabulary either. Null is a run with no link. */
  jobUrl?: string | null;
  job?: JobRun;
  /** The name of that user's folder in `homes`, or empty if they have none. */
  homeUser?: string;
}

/** One run of a job that is run again and again, as in CI. */
export interface JobRun {
  key: string;
  user?: string;
  startedAt: number;
  /** When it was told to stop. */
  signalledAt?: number;
  exit?: { at: number; code?: number; outcome: Outcome | 'killed' | 'timed_out' };
  /** The session is the latest of this run's, and so the one that the run's end is laid to. */
  isLast: boolean;
}

/** An event that is about one session's work. */
export type SessionEvent = Exclude<AgentEvent, { type: 'quota' | 'session_withdrawn' }>;

export type EventOf<Type extends AgentEvent['type']> = Extract<DecodedEvent, { type: Type }> & Completed;

export type ParkKind = z.output<typeof parkKind>;
export type Outcome = NonNullable<EventOf<'turn_ended'>['outcome']>;

/** The tokens of one model call. */
export interface Usage {
  input: number;
  cache_read: number;
  cache_write: number;
  /** The part of `cache_write` that is kept for an hour. */
  cache_write_1h: number;
  output: number;
}
