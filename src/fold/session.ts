// A session as the fold keeps it: plain JSON, saved in checkpoints, with none of the agent's text.
// Every moment is in epoch milliseconds, and its name is `at` or ends in `At`.
import type { EventOf, Outcome, ParkKind } from '../events/event.ts';
import { memoize } from '../events/hash.ts';
import type { Turn } from './dedupe/handover.ts';
import type { TurnCountedSession } from './dedupe/unnamed-turns.ts';
import type { Job } from './jobs.ts';

export const STATUSES = ['needs_input', 'stalled', 'ready', 'working', 'idle'] as const;
export type Status = (typeof STATUSES)[number];
export type StallReason = 'died' | 'failed' | 'never_booted' | 'park_overdue' | 'hung' | 'looping' | 'unfinished_pr';
/** Why a silence past the hang timeout is not a stall. */
export type Excuse = 'parked' | 'tool_grace' | 'tool_output' | 'cpu';

export interface OpenTool {
  call: string;
  tool: string;
  startedAt: number;
  timeoutMs?: number;
  subagent?: string;
  /** A hash of the tool's name and input, where the input is known. */
  signature?: number;
  mayAsk?: boolean;
  expectsPrompt?: boolean;
  /** It is no call of its own, so it neither counts nor breaks a run of failures. */
  isPlaceholder?: boolean;
  /** When it last began to run or wrote output. */
  outputAt?: number;
}

/** A deliberate wait, such as a sleep, a poll or a scheduled wake-up. */
export interface Park {
  id?: string;
  kind: ParkKind;
  startedAt: number;
  allowedMs?: number;
  streamsOutput?: boolean;
  needsResume?: boolean;
  isAwaited?: boolean;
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
  /** `at` as it was before the clock was set back. macOS keeps a process's start by the clock of that day. */
  unshifted?: number;
}

export type { Turn };

export interface Session extends TurnCountedSession {
  id: string;
  project?: string;
  isProjectFixed?: boolean;
  /** Read it through `Owners`, which adds the config's. Empty for a user of a shared host who has no known name. */
  user?: string;
  cwd?: string;
  branch?: string;
  link?: string;
  /** From `run --link`. Unlike `link`, it was given for alerts, and so is shown without details. */
  jobUrl?: string;
  job?: Job;
  /** Its transcript, or the database that holds it, and the format that this was read as. */
  source?: { path: string; format: string };
  mode?: 'headless' | 'interactive';
  model?: string;
  process?: SessionProcess;
  lockFile?: string;
  /** The owner of its files. Only this user's processes are looked at for it. */
  uid?: number;
  /** When it was first described. */
  createdAt?: number;
  mayAsk?: boolean;
  showsPrompts?: boolean;
  hidesInterrupts?: boolean;

  /**
   * The latest event that shows work being done. Heartbeats, retries and tool output do not: a stuck agent can send
   * them for ever, so they put off a stall only until `max_silence` after this.
   */
  lastSolidAt: number;
  lastHeartbeatAt?: number;
  /** The longest silence since `lastSolidAt` that a heartbeat or a retry ended. */
  longestGap?: { fromAt: number; toAt: number };
  /** By an open tool or a park. */
  lastOutputAt?: number;
  /** The latest start of a turn, model call or answer from a person. */
  progressAt?: number;
  answeredAt?: number;
  /** Set while it has been given work and has shown no sign of life. */
  launchedAt?: number;
  /** It has shown a sign of life since its process started. */
  signalled?: boolean;

  lastTurn?: Turn & { endedAt: number; outcome?: Outcome };
  /** The open turn ended here, unless more work follows. */
  possibleEnd?: { at: number; outcome: Outcome };
  /** The open turn's latest calls, which all had one signature and failed. */
  failures?: { signature: number; count: number; at: number };
  /** Since when a notice has waited to start a turn. */
  wakeQueuedAt?: number;
  activity?: { state: EventOf<'activity'>['state']; at: number };
  ended?: { at: number; outcome?: Outcome };
  /** When its process was first known to be gone. */
  goneAt?: number;
  dismissedAt?: number;
  /** How many dismissals the next review has to report. */
  newDismissals?: number;

  tools: OpenTool[];
  parks: Park[];
  requests: InputRequest[];
  pulls: PullRequest[];

  window?: number;
  /** The largest prompt on the current model, which can disprove the table's window. */
  peakPrompt?: number;
  costUsd?: number;
  /** Calls that `costUsd` leaves out. */
  unpricedCalls?: number;

  /** The status at the last review, and when it, or its reason for a stall, began. */
  judged?: { status: Status; reason?: StallReason; at: number };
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
    user: undefined,
    cwd: undefined,
    branch: undefined,
    link: undefined,
    jobUrl: undefined,
    job: undefined,
    source: undefined,
    mode: undefined,
    model: undefined,
    process: undefined,
    lockFile: undefined,
    uid: undefined,
    createdAt: undefined,
    mayAsk: undefined,
    showsPrompts: undefined,
    hidesInterrupts: undefined,
    lastHeartbeatAt: undefined,
    longestGap: undefined,
    lastOutputAt: undefined,
    progressAt: undefined,
    answeredAt: undefined,
    launchedAt: undefined,
    signalled: undefined,
    lastTurn: undefined,
    unnamedTurns: undefined,
    possibleEnd: undefined,
    failures: undefined,
    wakeQueuedAt: undefined,
    activity: undefined,
    ended: undefined,
    goneAt: undefined,
    dismissedAt: undefined,
    newDismissals: undefined,
    window: undefined,
    peakPrompt: undefined,
    costUsd: undefined,
    unpricedCalls: undefined,
    judged: undefined,
    crossing: undefined,
    turn: undefined,
    context: undefined,
    fullyReported: undefined,
    provisionalEnds: undefined,
    fallbackEnds: undefined,
    countedAhead: undefined,
    hasUnjoinedCalls: undefined,
  };
}

export function sessionKey(agent: string, id: string): string {
  return `${agent}\n${id}`;
}

/** A cache of `sessionKey`, for code that every event passes: a key that is joined anew must be hashed anew. */
export function keyCache(): (agent: string) => (id: string) => string {
  return memoize((agent: string) => memoize((id: string) => sessionKey(agent, id)));
}

export function later(time: number, other: number | undefined): number {
  return other === undefined || time > other ? time : other;
}
