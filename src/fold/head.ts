import type { AgentEvent } from '../events/event.ts';

export type SessionEvent = Exclude<AgentEvent, { type: 'quota' | 'session_withdrawn' }>;

/** What every event has. Events come in many shapes, which makes each look at one slow, so these are read once. */
export interface Head {
  type: AgentEvent['type'];
  time: number;
  id: string | undefined;
  subagent: string | undefined;
  fallback: boolean | undefined;
  delayed: boolean | undefined;
}
