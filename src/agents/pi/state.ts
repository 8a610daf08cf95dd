// What is remembered between the records of one session file or output stream.
import type { Outcome } from '../../events/event.ts';
import type { Scope } from '../kit/decoding.ts';

export interface Log extends Scope {
  /** The header, until the next record shows whether a session file or an output stream follows it. */
  header?: { cwd?: string; time?: number };
  isStream?: boolean;
  /** A fork's entries from before this time are copies of its parent's. */
  forkedAt?: number;
  /** The model of the last response, which also writes the summaries. */
  model?: string;
  /** When the last message or compaction was written. */
  lastAt?: number;
  isInTurn?: boolean;
  /** The last response, if it failed or was cut short, until it is known whether pi tries again. */
  setback?: Setback;
  /** How many responses in a row have failed. */
  failures?: number;
  /** The tools whose results may have ended the turn, or false if a result of the same response has not. */
  mayEndOn?: string[] | false;
  /** Extensions' tools after which the model has been called again. */
  continuing?: string[];
  /** The last turn ended on a usage limit that named its reset. */
  isAtLimit?: boolean;
}

interface Setback {
  id: string;
  time?: number;
  outcome: Outcome;
  /** By default, pi retries after an error of this kind. */
  expectsRetry: boolean;
}

/** Entry ids are short and the stream has none, so a message is known by its own time in milliseconds. */
export function idOf({ session }: Scope, stamp: unknown, name = ''): string {
  return `${session}:${typeof stamp === 'number' ? stamp : ''}:${name}`;
}
