// A session as the fold keeps it: plain JSON, saved in checkpoints, with none of the agent's text.
// Every moment is in epoch milliseconds, and its name is `at` or ends in `At`.
import type { EventOf, Outcome, ParkKind } from '../events/event.ts';

export const STATUSES = ['needs_input', 'stalled', 'ready', 'working', 'idle'] as const;
export type Status = (typeof STATUSES)[number];
export type StallReason = 'died' | 'failed' | 'never_booted' | 'park_overdue' | 'hung' | 'unfinished_pr';
export type Excuse = 'parked' | 'tool_grace' | 'tool_output' | 'cpu';

export interface OpenTool {
  call: string;
  tool: string;
  startedAt: number;
  timeoutMs?: number;
  subagent?: string;
}

export interface Park {
  id?: string;
  kind: ParkKind;
  startedAt: number;
  allowedMs?: number;
  streamsOutput?: boolean;
  /** The latest event of the subagent that this park waits for. */
  renewedAt?: number;
}

export interface InputRequest {
  id?: string;
  kind: 'permission' | 'question';
  call?: string;
  at: number;
  /** When it was last made again while still open. */
  repeatedAt?: number;
}

export type PullRequest = Pick<EventOf<'pull_request'>, 'url' | 'state' | 'draft' | 'ci' | 'review' | 'merge'> & {
  changedAt: number;
};

export interface SessionProcess {
  pid: number;
  start?: string;
  namespace?: string;
  /** When it was reported: a process that started later is another one. */
  at: number;
}

export interface Turn {
  startedAt: number;
  silent?: boolean;
  /** Opened by a fallback channel. */
  provisional?: boolean;
}

export interface Session {
  agent: string;
  id: string;
  project?: string;
  isProjectFixed?: boolean;
  cwd?: string;
  branch?: string;
  mode?: 'headless' | 'interactive';
  model?: string;
  process?: SessionProcess;
  lockFile?: string;

  lastEventAt: number;
  /** The latest event other than a heartbeat, a retry or tool output. */
  lastSolidAt: number;
  lastHeartbeatAt?: number;
  /** The longest silence since `lastSolidAt` that a heartbeat or a retry ended. */
  longestGap?: { fromAt: number; toAt: number };
  lastOutputAt?: number;
  progressAt?: number;
  answeredAt?: number;
  /** Set while it has been given work and has shown no sign of life. */
  launchedAt?: number;
  signalled?: boolean;
  /** A channel that is no fallback has started a turn. */
  fullyReported?: boolean;
  /** Turns that a fallback channel has counted, and that the fuller one has yet to report. */
  provisionalEnds?: number;
  /** What a fallback channel counted with no id, by counter, and the fuller channel has yet to repeat. */
  countedAhead?: Record<string, number>;

  turn?: Turn;
  lastTurn?: Turn & { endedAt: number; outcome?: Outcome };
  activity?: { state: EventOf<'activity'>['state']; at: number };
  ended?: { at: number; outcome?: Outcome };
  /** When its process was first known to be gone. */
  goneAt?: number;
  dismissedAt?: number;

  tools: OpenTool[];
  parks: Park[];
  requests: InputRequest[];
  pulls: PullRequest[];

  context?: { used?: number; at: number; delayed?: boolean };
  window?: number;
  /** The largest prompt on the current model, which can disprove the table's window. */
  peakPrompt?: number;
  costUsd?: number;
  /** Some call came without the id by which a delayed report would be known for a repeat. */
  hasUnjoinedCalls?: boolean;

  /** The status at the last review, and when it began. */
  judged?: { status: Status; at: number };
  /** The silence that last crossed the hang timeout, and the excuses already logged for it. */
  crossing?: { quietAt: number; excuses: Excuse[] };
}

/** Every key is here from the start, so that all sessions have one shape, which V8 reads faster. */
export function newSession(agent: string, id: string, time: number): Session {
  return {
    agent,
    id,
    lastEventAt: time,
    lastSolidAt: time,
    tools: [],
    parks: [],
    requests: [],
    pulls: [],
    project: undefined,
    isProjectFixed: undefined,
    cwd: undefined,
    branch: undefined,
    mode: undefined,
    model: undefined,
    process: undefined,
    lockFile: undefined,
    lastHeartbeatAt: undefined,
    longestGap: undefined,
    lastOutputAt: undefined,
    progressAt: undefined,
    answeredAt: undefined,
    launchedAt: undefined,
    signalled: undefined,
    fullyReported: undefined,
    provisionalEnds: undefined,
    countedAhead: undefined,
    turn: undefined,
    lastTurn: undefined,
    activity: undefined,
    ended: undefined,
    goneAt: undefined,
    dismissedAt: undefined,
    context: undefined,
    window: undefined,
    peakPrompt: undefined,
    costUsd: undefined,
    hasUnjoinedCalls: undefined,
    judged: undefined,
    crossing: undefined,
  };
}

export function sessionKey(agent: string, id: string): string {
  return `${agent}\n${id}`;
}

export function later(time: number, other: number | undefined): number {
  return other === undefined || time > other ? time : other;
}
