// One step in reading a database. It is opened and closed each time, so that between steps nothing of ours stands in
// the way of its writer's checkpoints or clean exit.
import type { StatementSyncInstance } from '@photostructure/sqlite';
import { BadRecord } from '../../agents/kit/agent.ts';
import type { Database, Progress, Reading, Row } from '../../agents/kit/database.ts';
import { type Decoded, MAX_PROBLEMS, nothingDecoded } from '../decoder.ts';
import { type Connection, type Engine, type Files, filesOf, openDatabase } from './open.ts';

const STEP_MS = 20;
/** The primary result codes for a writer that holds a lock, is recovering its log, or has yet to set up its index. */
const PASSING: ReadonlySet<number> = new Set([5, 6, 8, 15]);
const UNKNOWN_SCHEMA = /no such (?:table|column)\b.*/;

/** A writer got in the way, and the step can be tried again. */
export class Disturbed extends Error {
  override readonly name = 'Disturbed';
}

export interface DatabaseStep extends Progress {
  decoded: Decoded;
  cursor: unknown;
}

function readingOf(connection: Connection, decoded: Decoded, now: number): Reading {
  const statements = new Map<string, StatementSyncInstance>();
  const prepared = (sql: string): StatementSyncInstance => {
    if (!statements.has(sql)) statements.set(sql, connection.prepare(sql));
    return statements.get(sql) as StatementSyncInstance;
  };
  const deadline = performance.now() + STEP_MS;
  return {
    now,
    emit: (event) => void decoded.events.push(event),
    first: (sql, ...values) => prepared(sql).get(...values) as Row | undefined,
    rows: (sql, ...values) => prepared(sql).iterate(...values) as Iterable<Row>,
    isOutOfTime: () => performance.now() > deadline,
    decode(isNew, rowid, work) {
      if (isNew) decoded.lines++;
      try {
        if (!work() && isNew) decoded.unknownRecords++;
      } catch (error) {
        if (!(error instanceof BadRecord)) throw error;
        if (!isNew || ++decoded.badLines > MAX_PROBLEMS) return;
        decoded.problems.push({ line: Number(rowid), offset: 0, cause: error.message });
      }
    },
  };
}

function explained(error: unknown): unknown {
  const { message, errcode = 0 } = error as Error & { errcode?: number };
  if (PASSING.has(errcode & 0xff)) return new Disturbed(message);
  const missing = UNKNOWN_SCHEMA.exec(message)?.[0];
  return missing ? new Error(`its schema is not one that this version knows (${missing})`) : error;
}

/** `from` is left as it is, so a step that fails has changed nothing. */
export function readStep(engine: Engine, database: Database, files: Files, from: unknown, now: number): DatabaseStep {
  const hasChanged = (): boolean => filesOf(files.path).signature !== files.signature;
  const cursor = structuredClone(from);
  const decoded = nothingDecoded();
  let connection: Connection | undefined;
  let progress: Progress;
  try {
    connection = openDatabase(engine, files);
    connection.exec('BEGIN');
    progress = database.read(readingOf(connection, decoded, now), cursor);
  } catch (error) {
    throw hasChanged() ? new Disturbed((explained(error) as Error).message) : explained(error);
  } finally {
    connection?.close();
  }
  if (!files.isShared && hasChanged()) throw new Disturbed('it changed while being read');
  return { ...progress, decoded, cursor };
}
