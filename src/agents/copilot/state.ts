// What the decoders remember of a session, and the parts of a record that they all read.
import type { Emit } from '../kit/agent.ts';
import { pushBounded, type Scope } from '../kit/decoding.ts';
import type { JsonObject } from '../kit/json.ts';

/** One model call and its tools, which Copilot's records call a turn. */
interface Step {
  /** The id of its first record. Both the file and the output have that, so it names the call. */
  id?: string | undefined;
  hasUsage?: boolean;
  /** A response with no tool call, or a task declared complete, ends the turn. */
  response?: 'answer' | 'tools';
  hasFailed?: boolean;
}

/** The main agent, or one subagent. Their records interleave. */
export interface Thread {
  subagent?: string | undefined;
  /** A subagent that gets a prompt with no start was idle, and has been given more work in the background. */
  isStarted?: boolean;
  step?: Step | undefined;
  /** After a notification, the CLI writes a response and a tool call of its own, which no model made. */
  injection?: 'due' | 'open' | undefined;
}

export interface Tokens {
  input: number;
  cache_read: number;
  cache_write: number;
  output: number;
}

export interface Total extends Tokens {
  model: string | undefined;
  calls: number;
}

export interface State {
  session: string;
  isInTurn?: boolean;
  isCompacting?: boolean;
  main: Thread;
  subagents: Thread[];
  parks: { park: string; repeatSeconds?: number | undefined }[];
  /** Subagents' open requests. A background one may go on waiting across the main agent's turns. */
  requests: { request: string; kind: 'permission' | 'question'; call?: string | undefined }[];
  window?: number;
  /** This process's calls, and whether it writes usage records. Older versions write none. */
  process: { calls: number; hasUsage?: boolean };
  /** What the last shutdown gave. */
  totals: Total[];
}

export interface Row {
  id: string | undefined;
  data: JsonObject;
  scope: Scope;
  state: State;
  thread: Thread;
  emit: Emit;
}

export const newState = (session: string): State => ({
  session,
  main: {},
  subagents: [],
  parks: [],
  requests: [],
  process: { calls: 0 },
  totals: [],
});

export function threadOf(state: State, subagent: string | undefined): Thread {
  if (subagent === undefined) return state.main;
  const known = state.subagents.find((thread) => thread.subagent === subagent);
  const thread = known ?? { subagent };
  if (!known) pushBounded(state.subagents, thread);
  return thread;
}
