// Has threads read the tailer's backlog before its turn comes.
import { isDeepStrictEqual } from 'node:util';
import { statIfThere } from '../../base/paths.ts';
import { inodeOf } from './fingerprint.ts';
import type { Batch, Cursor } from './read-file.ts';
import { READ_AHEAD, type ReadEarly, ReadPool, THREAD_BATCH_BYTES } from './read-pool.ts';
import { RoundRobin } from './round-robin.ts';
import type { Followed } from './schedule.ts';

/** A batch, and the cursor that it was read from. */
export interface Early {
  from: Cursor;
  batch: Promise<ReadEarly>;
}

/** While a thread read, the file may have grown or been replaced. */
export function isStillAsRead({ cursor: after }: Batch, path: string): boolean {
  const stats = statIfThere(path);
  const isAsRead = stats?.mtimeMs === after.modified && stats?.size === (after.size ?? stats?.size);
  return stats !== undefined && isAsRead && inodeOf(stats) === after.inode;
}

/** While a thread read, the file's cursor may have moved on, or been replaced. */
export function startsAt({ from }: Early, cursor: Cursor): boolean {
  if (cursor.offset !== from.offset) return false;
  return cursor.offset === 0 || isDeepStrictEqual(cursor, from);
}

export class ReadAhead {
  private readonly pool = new ReadPool();
  private readonly early = new Map<Followed, Early>();

  private readonly turns: RoundRobin<Followed>;

  constructor(
    private readonly backlog: ReadonlySet<Followed>,
    private readonly cursorOf: (file: Followed) => Cursor,
  ) {
    this.turns = new RoundRobin(backlog);
  }

  /** Starts on the next few of the backlog, and returns what is in hand for `file`. */
  take(file: Followed): Early | undefined {
    const early = this.early.get(file);
    for (const other of this.early.keys()) if (!this.backlog.has(other)) this.early.delete(other);
    for (const next of this.turns.take(READ_AHEAD - this.early.size)) {
      if (next.isDocument || this.early.has(next)) continue;
      const { path, root } = next;
      const from = this.cursorOf(next);
      const batch = this.pool.read({ path, format: root.format, cursor: from, budget: THREAD_BATCH_BYTES });
      this.early.set(next, { from, batch });
    }
    return early;
  }

  close(): void {
    this.pool.close();
  }
}
