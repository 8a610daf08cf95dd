// Has threads read the tailer's backlog before its turn comes.
import { inodeOf, statIfThere } from './fingerprint.ts';
import type { Batch, Cursor } from './read-file.ts';
import { READ_AHEAD, type ReadEarly, ReadPool, THREAD_BATCH_BYTES } from './read-pool.ts';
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

/** And its cursor may have been moved. */
export function startsAt({ from }: Early, cursor: Cursor): boolean {
  return cursor === from || cursor.offset + from.offset === 0;
}

export class ReadAhead {
  private readonly pool = new ReadPool();
  private readonly early = new Map<Followed, Early>();

  constructor(private readonly cursorOf: (file: Followed) => Cursor) {}

  /** Starts on the first few of `backlog`, and returns what is in hand for `file`. */
  take(file: Followed, backlog: ReadonlySet<Followed>): Early | undefined {
    const early = this.early.get(file);
    for (const other of this.early.keys()) if (!backlog.has(other)) this.early.delete(other);
    let ahead = 0;
    for (const next of backlog) {
      if (ahead++ >= READ_AHEAD) break;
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
