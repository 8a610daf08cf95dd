// One step in reading a database. It is opened and closed each time, so that between steps nothing of ours stands in
// the way of its writer's checkpoints or clean exit.
import { BadRecord } from '../../agents/kit/agent.ts';
import type { Database, Progress, Reading } from '../../agents/kit/database.ts';
import { addNeeded } from '../audit.ts';
import { type Decoded, MAX_PROBLEMS, nothingDecoded } from '../decoder.ts';
import { type Connection, type Engine, type Files, filesOf, openDatabase, removeOwnLog } from './open.ts';

const STEP_MS = 10;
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

const literalOf = (value: string | number | undefined): string =>
  typeof value === 'number' ? String(value) : `CAST(x'${Buffer.from(value ?? '').toString('hex')}' AS TEXT)`;

/**
 * The engine frees a prepared statement only when it is collected as garbage, and until then a closed connection keeps
 * its files and locks. `exec` leaves nothing behind, but returns no rows, so the query hands them to a function.
 */
function queryOf(connection: Connection): Reading['rows'] {
  let found: unknown[][] = [];
  connection.function('take_row', { varargs: true, directOnly: true }, (...values: unknown[]) => found.push(values));
  return (sql, ...values) => {
    const [, columns = '', rest = ''] = /^SELECT (.+?) (FROM .*)$/.exec(sql) ?? [];
    const names = columns.split(', ');
    found = [];
    connection.exec(`SELECT take_row(${columns}) ${rest.replaceAll('?', () => literalOf(values.shift()))}`);
    return found.map((row) => Object.fromEntries(names.map((name, i) => [name, row[i]])));
  };
}

function readingOf(connection: Connection, decoded: Decoded, now: number): Reading {
  const rows = queryOf(connection);
  const deadline = performance.now() + STEP_MS;
  return {
    now,
    emit: (event) => void decoded.events.push(event),
    rows,
    first: (sql, ...values) => rows(`${sql} LIMIT 1`, ...values)[0],
    isOutOfTime: () => performance.now() > deadline,
    expect(need, isFound) {
      decoded.needed ??= {};
      addNeeded(decoded.needed, need, 1, isFound ? 0 : 1);
    },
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
    if (files.hasLog && hasChanged()) removeOwnLog(files);
    throw hasChanged() ? new Disturbed((explained(error) as Error).message) : explained(error);
  } finally {
    connection?.close();
  }
  if (!files.isShared && hasChanged()) throw new Disturbed('it changed while being read');
  return { ...progress, decoded, cursor };
}
