import type { EventOf } from '../../events/event.ts';
import type { Emit } from '../kit/agent.ts';
import type { Scope } from '../kit/decoding.ts';
import type { JsonObject } from '../kit/json.ts';
import type { Tokens } from './tokens.ts';

export type Mode = EventOf<'session_info'>['mode'];
export type Role = NonNullable<EventOf<'model_call'>['role']>;

/** A completed response. */
export interface Call {
  id?: string;
  time?: number;
  model?: string;
  tier?: string;
  webSearches?: number;
  tokens: Tokens;
}

/** A turn of a version that writes no row for a turn's start or end. */
export interface UnmarkedTurn {
  /** When the model was last given a prompt or a tool's result. */
  inputAt?: number;
  /** Set while the model's latest output is text, which may be the turn's last. */
  text?: { at?: number; isRecorded?: boolean };
}

export interface OpenTool {
  call: string;
  tool?: string;
  parked?: boolean;
  failed?: boolean;
}

/** What is known while a file may still be repeating its parent's history. */
export interface Inheritance {
  /** The ordinal of the thread's first own row, where the file states it. */
  ownFrom?: number;
  /** When this thread was created. */
  bornAt?: number;
  copying: boolean;
  /** The copied turn is known to be older than the thread, so only a newer turn ends the copy. */
  inOlderTurn: boolean;
  lastRowAt?: number;
}

/** What the decoder remembers of one rollout file, which is one thread. */
export interface Thread {
  id: string;
  /** The root thread. */
  session: string;
  role: Role;
  /** The file's own `session_meta` has been read. */
  described: boolean;
  /** The file is named after the thread, so it holds no other. */
  ownsFile?: boolean;
  /** The Codex home that holds the file. */
  home?: string;
  facts: { cwd?: string; branch?: string; mode?: Mode; model?: string; lock_file?: string };
  inheritance?: Inheritance;
  turn?: string;
  /** The turn holds a command that the user ran with `!`. */
  isShell?: boolean;
  /** The file has `task_started` or `task_complete` rows. */
  marksTurns?: boolean;
  /** The latest of those rows is a `task_complete`. */
  isPastComplete?: boolean;
  unmarkedTurn?: UnmarkedTurn;
  /** The turn's policy lets it stop for an approval. */
  mayAsk?: boolean;
  /** Which calls a person may be asked about, if any. */
  asksAbout?: 'escalations' | 'any_command';
  /** The service tier in the thread's settings. */
  tier?: string;
  /** Searches that the response in flight has run. */
  webSearches?: number;
  window?: number;
  tools: OpenTool[];
  /** A command failed, and the wrapper that ran it has not yet returned. */
  innerFailure?: boolean;
  /** Questions that were asked without blocking the turn. */
  questions: string[];
  /** Subagents that have started and not finished. */
  children: string[];

  /** The running total of the latest `token_count` that was no repeat. */
  total?: Tokens;
  /** The sums of recent running totals, each with that of the call that led to it. */
  recentTotals?: [total: number, last: number][];
  /** Totals begin at a parent's, which this file does not state. */
  inheritsTotal?: boolean;
  /** This turn has written a `token_usage_record`, so `token_count` only repeats it. */
  recordsCalls?: boolean;
  /** The model has said or requested something since the last call completed. */
  answered?: boolean;
  /** There is a conversation to compact. */
  hasHistory?: boolean;
  /** A call that showed no output, which the next rows may reveal as a compaction. */
  heldCall?: Call;
  /** A stream ended with no usage, which later rows may reveal as a retry. */
  brokenStream?: { id?: string; time?: number };
  /** The next `token_count` estimates the compacted context. */
  awaitsEstimate?: boolean;

  /** When the quota windows that are used up reset. */
  quotaResetsAt?: number;
  /** The limit that those windows belong to. */
  quotaLimit?: string;
  waitsForQuota?: boolean;
}

/** One row being decoded. */
export interface Row {
  readonly payload: JsonObject;
  readonly thread: Thread;
  /** The commonest events name its fields one by one, since a spread takes several times as long. */
  readonly scope: Scope;
  /** Its ordinal, or else its time. */
  readonly position: number | undefined;
  readonly emit: Emit;
}

/** Names a row among all others, for events that have no id of their own. */
export function idOf({ thread, position }: Row): string | undefined {
  return position === undefined ? undefined : `${thread.id}:${position}`;
}

export function isChild(thread: Thread): boolean {
  return thread.id !== thread.session;
}

export function scopeOf(thread: Thread, time: number | undefined): Scope {
  return { session: thread.session, subagent: isChild(thread) ? thread.id : undefined, time };
}

export function heartbeat({ scope: { session, subagent, time }, emit }: Row): void {
  emit({ type: 'heartbeat', session, subagent, time });
}
