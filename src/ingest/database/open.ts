// Opens another program's SQLite database without writing to its folder. A plain read-only open would create a `-wal`
// and a `-shm` where there are none, which fails in a folder that is closed to us, and can lock the owner out of one
// that is not.
import {
  accessSync,
  closeSync,
  constants,
  openSync,
  readSync,
  realpathSync,
  rmSync,
  type Stats,
  statSync,
} from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { DatabaseSyncInstance } from '@photostructure/sqlite';
import { attempt } from '../../base/errors.ts';
import { statIfThere } from '../../base/paths.ts';

export type Engine = typeof import('@photostructure/sqlite');
export type Connection = DatabaseSyncInstance;

const MAGIC = 'SQLite format 3\0';
const WAL_HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;
const NO_LOCKS = process.platform === 'win32' ? 'win32-none' : 'unix-none';

/** It is an optional dependency, since it has binaries only for the usual systems. */
export async function loadEngine(): Promise<Engine> {
  try {
    return await import('@photostructure/sqlite');
  } catch {
    throw new Error('the SQLite engine, @photostructure/sqlite, is not installed or does not run on this system');
  }
}

/** A database's files at one moment. */
export interface Files {
  /** With links followed, since the log lies beside the real file. */
  path: string;
  main: Stats;
  hasLog: boolean;
  /** Both the log and its index are there, so SQLite's own locks keep a reading whole. */
  isShared: boolean;
  /** Differs after any write. */
  signature: string;
  modified: number;
}

export function filesOf(given: string): Files {
  const path = realpathSync.native(given);
  const main = statSync(path);
  const [log, index] = [statIfThere(`${path}-wal`), statIfThere(`${path}-shm`)];
  if (![main, log, index].every((stats) => stats?.isFile() ?? true)) throw new Error('it is not a plain file');
  const signature = [main, log].map((stats) => stats && `${stats.ino}:${stats.size}:${stats.mtimeMs}`).join();
  const modified = Math.max(main.mtimeMs, log?.mtimeMs ?? 0);
  return { path, main, hasLog: log !== undefined, isShared: Boolean(log && index), signature, modified };
}

/** False for a file that cannot be read, whose reader will say why. */
export function isSqlite(path: string): boolean {
  const start = Buffer.alloc(MAGIC.length);
  const file = attempt(() => openSync(path, 'r'));
  if (file === undefined) return false;
  attempt(() => readSync(file, start));
  closeSync(file);
  return start.toString('latin1') === MAGIC;
}

/**
 * If the writer exits between our look and our open, SQLite makes an empty log in place of the one that went. Left
 * with us as its owner, it would stop the database's owner from writing.
 */
export function removeOwnLog({ path, main }: Files): void {
  const log = statIfThere(`${path}-wal`);
  if (log?.size === 0 && log.uid === process.geteuid?.() && log.uid !== main.uid) rmSync(`${path}-wal`);
}

/** Whether a write-ahead log holds a whole transaction. See https://sqlite.org/fileformat.html#wal_file_format. */
function hasCommit(log: string): boolean {
  const file = openSync(log, 'r');
  try {
    const [header, frame] = [Buffer.alloc(WAL_HEADER_BYTES), Buffer.alloc(FRAME_HEADER_BYTES)];
    readSync(file, header, 0, WAL_HEADER_BYTES, 0);
    const frameBytes = FRAME_HEADER_BYTES + header.readUInt32BE(8);
    for (let at = WAL_HEADER_BYTES; readSync(file, frame, 0, 1, at + frameBytes - 1) === 1; at += frameBytes) {
      readSync(file, frame, 0, FRAME_HEADER_BYTES, at);
      if (!frame.subarray(8, 16).equals(header.subarray(16, 24))) return false;
      if (frame.readUInt32BE(4) > 0) return true;
    }
    return false;
  } finally {
    closeSync(file);
  }
}

/** Unless the files are `isShared`, this takes no lock, and what is read holds only if they have not changed since. */
export function openDatabase({ DatabaseSync }: Engine, { path, main, hasLog, isShared }: Files): Connection {
  // SQLite's own error would not say which file is closed to us, or why.
  for (const suffix of ['', ...(hasLog ? ['-wal'] : []), ...(isShared ? ['-shm'] : [])]) {
    accessSync(path + suffix, constants.R_OK);
  }
  const open = (query: string): Connection =>
    new DatabaseSync(new URL(`${pathToFileURL(path)}?${query}`), { readOnly: true, timeout: 0 });
  // SQLite deletes the log of an empty file.
  if (main.size > 0 && isShared) return open('readonly_shm=1');
  // With no locks, it would also delete a log that holds nothing, which a writer may have just made.
  if (main.size === 0 || !hasLog || !hasCommit(`${path}-wal`)) return open('immutable=1');
  // A log with no index, as in a copy. In this mode the index is built in memory.
  const connection = open(`vfs=${NO_LOCKS}`);
  connection.exec('PRAGMA locking_mode = EXCLUSIVE');
  return connection;
}
