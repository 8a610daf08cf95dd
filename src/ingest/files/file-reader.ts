// One step of reading a followed file: finds its cursor, reads on from there, and saves where that ended.
import { statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { statIfThere } from '../../base/paths.ts';
import { sessionKey } from '../../fold/session.ts';
import { ALIAS, type Claims, wasTruncatedUnder } from './claims.ts';
import { type Cursors, unreadCursor } from './cursors.ts';
import { inodeOf } from './fingerprint.ts';
import { isCompressed } from './names.ts';
import { readCompressed, type Steps } from './read-compressed.ts';
import { type Batch, type Cursor, readBatch } from './read-file.ts';
import type { Prefetched } from './read-pool.ts';
import type { Rewrites } from './rewrites.ts';
import type { Followed } from './schedule.ts';
import { Replaced } from './unpack.ts';

const BATCH_BYTES = 1024 * 1024;
/** Less, since a step also has to unpack it. */
const UNPACKED_BATCH_BYTES = 256 * 1024;

/** `replaced`: it is not the file that its cursor was reading. `busy`: the step gave nothing yet. `done`: it has nothing new. */
export type Outcome = Batch | typeof ALIAS | 'replaced' | 'busy' | 'done';

interface Unpacking {
  file: Followed;
  steps?: Steps<Outcome>;
  /** What the latest step gave, and the cursor that it began from. */
  outcome?: Outcome;
  from?: Cursor;
}

/** While a thread read the file, it may have grown or been replaced. */
function isUpToDate({ cursor }: Batch, path: string): boolean {
  const stats = statIfThere(path);
  if (!stats || inodeOf(stats) !== cursor.inode) return false;
  return stats.mtimeMs === cursor.modified && stats.size === (cursor.size ?? stats.size);
}

/** While a thread read the file, its cursor may have moved on or been replaced. */
function isSameStart(cursor: Cursor, from: Cursor): boolean {
  const isBlank = ({ offset, marks }: Cursor): boolean => offset === 0 && !marks;
  return (isBlank(cursor) && isBlank(from)) || isDeepStrictEqual(cursor, from);
}

export class FileReader {
  private current?: Unpacking;

  constructor(
    private readonly cursors: Cursors,
    private readonly claims: Claims,
    private readonly rewrites: Rewrites,
  ) {}

  /** The compressed file that is half read. */
  get unpacking(): Followed | undefined {
    return this.current?.file;
  }

  /** To be awaited before `read`. */
  prepare(file: Followed, prefetched?: Prefetched): Promise<void> | undefined {
    if (!isCompressed(file.path)) return undefined;
    if (this.current?.file !== file) {
      const { batch, from } = prefetched ?? {};
      const isRead = batch && isUpToDate(batch, file.path) && this.claims.isNew(file.path, batch.cursor);
      if (isRead && from?.offset === 0) {
        this.current = { file, outcome: batch, from };
        return undefined;
      }
      const unpacking: Unpacking = { file };
      this.current = Object.assign(unpacking, { steps: this.unpack(unpacking) });
    }
    return this.step(this.current);
  }

  read(file: Followed, prefetched?: Prefetched): Outcome {
    if (!isCompressed(file.path)) return this.readPlain(file, prefetched);
    return this.current?.file === file ? this.takeUnpacked(this.current) : 'busy';
  }

  /** Gives up a half-read compressed file. Its cursor says where to go on. */
  abandon(file: Followed): void {
    if (this.current?.file === file) this.current = undefined;
  }

  private readPlain({ path, root, isDocument }: Followed, prefetched?: Prefetched): Outcome {
    const known = this.cursors.get(path);
    const ready = prefetched && isUpToDate(prefetched.batch, path) ? prefetched : undefined;
    const seen = ready?.batch.cursor.offset ? ready.batch.cursor : undefined;
    const cursor = known?.offset || isDocument ? (known ?? unreadCursor(path)) : this.claims.claim(path, seen);
    if (cursor === ALIAS) {
      if (known) this.cursors.delete(path);
      return ALIAS;
    }
    const fits = ready && isSameStart(cursor, ready.from);
    const batch = fits ? ready.batch : readBatch({ path, format: root.format, cursor, budget: BATCH_BYTES });
    if (!batch || wasTruncatedUnder(path, batch.cursor)) return 'replaced';
    // A document's decoder knows which of its parts it has told of.
    if (!isDocument) this.rewrites.sift(path, cursor, batch);
    return this.save(path, batch);
  }

  private async *unpack(unpacking: Unpacking): Steps<Outcome> {
    const { path, root } = unpacking.file;
    const stats = statSync(path);
    const cursor = yield* this.claims.claimCompressed(path, stats);
    if (cursor === ALIAS) return ALIAS;
    const isRead = cursor.size === stats.size && cursor.modified === stats.mtimeMs;
    unpacking.from = isRead ? cursor : { ...cursor, inode: inodeOf(stats), size: undefined };
    this.cursors.set(path, unpacking.from);
    if (isRead) return 'done';
    yield* readCompressed({ path, format: root.format, cursor, budget: UNPACKED_BATCH_BYTES }, stats);
    return 'busy';
  }

  private async step(unpacking: Unpacking): Promise<void> {
    try {
      unpacking.outcome = (await unpacking.steps?.next())?.value ?? 'busy';
    } catch (error) {
      this.abandon(unpacking.file);
      if (!(error instanceof Replaced)) throw error;
      this.current = { file: unpacking.file, outcome: 'replaced' };
    }
  }

  private takeUnpacked(unpacking: Unpacking): Outcome {
    const { file, outcome = 'busy', from, steps } = unpacking;
    if (outcome !== 'busy' && (typeof outcome === 'string' || !outcome.hasMore)) this.abandon(file);
    if (typeof outcome === 'string') return outcome;
    const known = this.cursors.get(file.path);
    if (!from || (steps && (known?.inode !== from.inode || known?.offset !== from.offset))) {
      // Its cursor has gone with it to another name, or to a file that was unpacked from it.
      this.abandon(file);
      return 'busy';
    }
    Object.assign(outcome.cursor, { marks: from.marks, rewrite: from.rewrite, session: from.session });
    this.rewrites.sift(file.path, from, outcome);
    unpacking.from = outcome.cursor;
    return this.save(file.path, outcome);
  }

  private save(path: string, batch: Batch): Batch {
    const { cursor, format } = batch;
    const last = batch.events.at(-1);
    if (last && format) cursor.session = sessionKey(last.agent ?? format, last.session);
    this.cursors.set(path, cursor);
    return batch;
  }
}
