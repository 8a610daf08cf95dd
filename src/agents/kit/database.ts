// For an agent that keeps its sessions in SQLite. It writes the queries, and never opens the file itself.
import type { Emit, Environment } from './agent.ts';

export type Row = Readonly<Record<string, unknown>>;

/** One short read-only transaction. A query throws if it names a table or column that is not there. */
export interface Reading {
  /** In epoch milliseconds. Infinite when nothing will be read later. */
  readonly now: number;
  readonly emit: Emit;
  /** Takes `SELECT a, b FROM ...`, with `?` for each value. Rows come as the engine meets them, before any sorting. */
  rows(sql: string, ...values: (string | number)[]): Row[];
  /** The same, for a query with no `LIMIT`. */
  first(sql: string, ...values: (string | number)[]): Row | undefined;
  /** Decodes one row, which counts as a line if it `isNew`. `work` returns and throws as a channel's `decode` does. */
  decode(isNew: boolean, rowid: unknown, work: () => boolean): void;
  /** Counts something that the rows should have shown, for the alert about a blind collector. */
  expect(need: 'usage' | 'turns', isFound: boolean): void;
  /** The transaction should end, since it holds up the agent's checkpoints and our scrapes. */
  isOutOfTime(): boolean;
}

export interface Progress {
  hasMore: boolean;
  /** When to read again even if nothing has been written. */
  dueAt?: number;
  /** Why some of the database cannot be read. */
  fault?: string;
}

/** `Cursor` is saved in checkpoints, so it must be small plain JSON and hold none of the agent's text. */
export interface Database<Cursor = unknown> {
  /** The names of its databases within a folder. Nothing else there is ever opened. */
  readonly names: RegExp;
  /** The folders to look in, and databases of any name, given a user's home and environment. They need not exist. */
  places(userHome: string, env: Environment): { folders: string[]; files: string[] };
  start(): Cursor;
  /** Emits what lies past the cursor, and moves it. */
  read(reading: Reading, cursor: Cursor): Progress;
  /** The agent's own name for a session. */
  titleOf(reading: Reading, session: string): string | undefined;
}
