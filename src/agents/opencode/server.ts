// What is remembered of a server between its events.
import type { Outcome } from '../../events/event.ts';
import { parseTime } from '../../events/time.ts';
import type { Scope } from '../kit/decoding.ts';
import { asText } from '../kit/json.ts';

export interface TrackedSession {
  id: string;
  parent?: string;
  directory?: string;
  created?: number;
  /** It has been described, or the server has been asked about it. */
  isKnown?: boolean;
  isBusy?: boolean;
  /** The turn is a command that the user ran with `!`. */
  isShell?: boolean;
  /** The latest user message, until a turn takes its id. */
  prompt?: string;
  promptedAt?: number;
  /** The open turn's id, if it is that of its prompt, by which the database knows it too. */
  turn?: string;
  /** The server went away in mid-turn. */
  isLost?: boolean;
  /** How the turn has gone wrong. The error comes before the end. */
  outcome?: Outcome;
  /** When the attempt that it waits for is due. */
  retryAt?: number;
  isParked?: boolean;
  /** The latest assistant message. */
  reply?: { id: string; created?: number; model?: string; isSummary: boolean };
  /** The call that wrote the latest summary. Its id names the compaction on both channels. */
  summaryCall?: string;
  /** The message that a fork is copying. */
  copy?: string;
  requests: string[];
}

export interface Server {
  /** In the order in which they were first seen. */
  sessions: TrackedSession[];
  /** The time of the latest event. */
  time?: number;
}

const MAX_SESSIONS = 200;
const MAX_DEPTH = 16;
/** An event's id begins with its time in milliseconds, cut to 36 bits. */
const ID_TIME = /^evt_([0-9a-f]{9})/;
const ID_TIME_SPAN = 2 ** 36;
const MAX_DRIFT_MS = 30 * 86_400_000;

export function isOpen(tracked: TrackedSession): boolean {
  return tracked.isBusy === true || tracked.requests.length > 0;
}

export function sessionOf({ sessions }: Server, id: string): TrackedSession {
  const known = sessions.findLast((tracked) => tracked.id === id);
  if (known) return known;
  if (sessions.length >= MAX_SESSIONS) {
    const idle = sessions.findIndex((tracked) => !isOpen(tracked));
    sessions.splice(Math.max(0, idle), 1);
  }
  const tracked: TrackedSession = { id, requests: [] };
  sessions.push(tracked);
  return tracked;
}

/** A subagent's events belong to the session at the top. */
export function scopeOf({ sessions, time }: Server, tracked: TrackedSession): Scope {
  let session = tracked.id;
  let { parent } = tracked;
  for (let depth = 0; parent !== undefined && depth < MAX_DEPTH; depth++) {
    session = parent;
    parent = sessions.find((each) => each.id === session)?.parent;
  }
  return { session, subagent: session === tracked.id ? undefined : tracked.id, time };
}

/** Most events have no time of their own. A full time from this or an earlier one supplies what the id leaves out. */
export function timeOf(eventId: unknown, near: number | undefined): number | undefined {
  const digits = ID_TIME.exec(asText(eventId) ?? '')?.[1];
  if (digits === undefined || near === undefined) return undefined;
  const cut = Number.parseInt(digits, 16);
  const time = cut + Math.round((near - cut) / ID_TIME_SPAN) * ID_TIME_SPAN;
  return Math.abs(time - near) <= MAX_DRIFT_MS ? parseTime(time) : undefined;
}
