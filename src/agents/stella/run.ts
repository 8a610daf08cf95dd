// What the stream, the journal and the server's frames all remember, since all three carry the same events.
import type { Outcome } from '../../events/event.ts';
import type { Emit, Origin } from '../kit/agent.ts';
import { pushBounded, type Scope } from '../kit/decoding.ts';
import { asName, type JsonObject } from '../kit/json.ts';

/** The main agent's lane. The journal keeps one lane of events for each agent. */
export const LEAD = 'lead';
const SESSION_FILE = /(?:^|\/)(?:sessions\/([^/]+)|(ses-[^/]+))\/(?:journal\.jsonl|stdout\.log)$/;

export interface Run {
  session: string;
  /** The session is Stella's own, and not a name that we gave to a stream. */
  isNamed: boolean;
  /** The session is one turn of a server. */
  isOneTurn?: boolean;
  /** Absent before the first turn. */
  turn?: 'open' | Outcome;
  isPaused?: boolean;
  /** The running subagents, which may run side by side. */
  children: string[];
  /** What this version of Stella marks with `sub_agent_id`. Calls came first, and then tools as well. */
  tags?: 'calls' | 'tools';
  /** The lead was the last to act, although subagents are running. Events that are never marked are then its own. */
  isLeadActing?: boolean;
  hasChildFailed?: boolean;
  /** Calls whose result has not come: tools, questions and reviews. */
  openCalls: string[];
  /** The lane whose scope is in review. No event answers that, so the lane's next piece of work does. */
  scopeReviewLane?: string;
  /** The lane or subagent whose latest model attempt failed. A park that follows is a rate limit. */
  failingLane?: string;
  calls: number;
  /** The numbers of the latest model call, and how many events of each type have followed it. */
  lastCall?: string;
  sinceCall: Record<string, number>;
  lastBeatAt?: number;
  heldBeatAt?: number;
}

/** What every reader of a record is given. */
export interface DecodeContext {
  run: Run;
  emit: Emit;
  time?: number;
  /** Set for a journal lane other than the lead's. */
  lane?: string;
  /** The event's `sub_agent_id`. */
  delegate?: string;
  /** Set for frames, whose calls the server's log reports too. */
  channel?: string;
}

export function newRun(session: string, isNamed: boolean): Run {
  return { session, isNamed, children: [], openCalls: [], calls: 0, sinceCall: {} };
}

export function startRun(origin: Origin): Run {
  const match = SESSION_FILE.exec(origin.path ?? '');
  const named = match?.[1] ?? match?.[2];
  return newRun(named ?? origin.session, named !== undefined);
}

export function scopeOf({ run, time, lane, delegate }: DecodeContext): Scope {
  const subagent = delegate ?? lane ?? (run.isLeadActing ? undefined : run.children.at(-1));
  return { session: run.session, time, subagent };
}

/** Who made a call or ran a tool, as far as the event itself says. */
export const actorOf = ({ lane, delegate }: DecodeContext): string => delegate ?? lane ?? LEAD;

/**
 * Notes who is acting. A call or tool with no `sub_agent_id` is the lead's in a version that would have marked it.
 * In an older one it is that of whichever subagent is running.
 */
export function noteActor(event: JsonObject, kind: 'calls' | 'tools', ctx: DecodeContext): void {
  const { run } = ctx;
  ctx.delegate = asName(event.sub_agent_id);
  // Calls got `turn_instance` after both marks came, and `max_output_tokens` between the two.
  if (kind === 'calls' ? 'turn_instance' in event : ctx.delegate !== undefined) run.tags = 'tools';
  else if (ctx.delegate !== undefined || 'max_output_tokens' in event) run.tags ??= 'calls';
  if (ctx.lane === undefined)
    run.isLeadActing = ctx.delegate === undefined && (run.tags === kind || run.tags === 'tools');
}

/**
 * Stella gives its events no ids, and providers reuse call ids, so an event is known by its place. In a session's
 * folder that is the call before it, on which the journal and stdout agree. Elsewhere it takes a timestamp to tell
 * a second reading from a second run.
 */
export function nextId({ run, time }: DecodeContext, type: string): string | undefined {
  const ordinal = (run.sinceCall[type] ?? 0) + 1;
  run.sinceCall[type] = ordinal;
  const mark = run.isNamed ? (run.lastCall ?? time ?? 'start') : time;
  return mark === undefined ? undefined : `${run.session}\n${mark}\n${run.calls}\n${ordinal}`;
}

export function addOnce(list: string[], item: string, limit?: number): void {
  if (!list.includes(item)) pushBounded(list, item, limit);
}

export function remove(list: string[], item: string): boolean {
  const index = list.indexOf(item);
  if (index >= 0) list.splice(index, 1);
  return index >= 0;
}
