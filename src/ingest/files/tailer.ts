// Follows every file below the roots, by polling with `stat`, and hands on what is new in each.

import { lstatSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { attempt } from '../../base/errors.ts';
import { statIfThere, withSlashes } from '../../base/paths.ts';
import { shortHash } from '../../events/hash.ts';
import { sessionKey } from '../../fold/session.ts';
import type { KeyValueTable } from '../../fold/table.ts';
import { Cursors, wasTruncatedUnder } from './cursors.ts';
import { Finder, type Root } from './finder.ts';
import { inodeOf, stemOf } from './fingerprint.ts';
import { type Batch, type Cursor, decoderFor, isDocument, newCursor, type ReadJob, readBatch } from './read-file.ts';
import { type FileQueue, type FileRead, readFiles } from './read-loop.ts';
import type { Prefetched } from './read-pool.ts';
import { ReadQueue } from './read-queue.ts';
import { type Followed, newFollowed, POLL_MS, ROUND_MS, Schedule } from './schedule.ts';

export interface TailerOptions {
  roots: readonly Root[];
  cursors: KeyValueTable<Cursor>;
  liveSessions(): Iterable<string>;
  /** Called in the same step that moves the file's cursor, so no checkpoint holds one without the other. */
  onRead(file: Followed, read: FileRead): void;
  onUnreadable(path: string, error: unknown): void;
}

const BATCH_BYTES = 1024 * 1024;
const SLOW_POLL_MS = 1000;
const RETRY_MS = 10_000;
/** A process writes its last rows just as it deletes its registry entry, and those must be read first. */
const DOCUMENT_GRACE_MS = 1000;
/** Files written this recently go ahead of any backlog, unless they are large and only just found, as in a copy. */
const URGENT_MS = 60_000;
const URGENT_BYTES = 256 * 1024;

function unreadCursor({ path }: Followed): Cursor {
  return newCursor(`${stemOf(path)}~${shortHash(path)}`);
}

/** While a thread read the file, it may have grown or been replaced. */
function isUpToDate({ cursor }: Batch, path: string): boolean {
  const stats = statIfThere(path);
  if (!stats || inodeOf(stats) !== cursor.inode) return false;
  return stats.mtimeMs === cursor.modified && stats.size === (cursor.size ?? stats.size);
}

export class Tailer implements FileQueue<Followed> {
  /** The root of each file or folder that cannot be read. */
  readonly unreadable = new Map<string, Root>();
  /** From then on, only urgent files are read. */
  isStopping = false;
  private readonly schedule: Schedule;
  private readonly cursors: Cursors;
  private readonly finder: Finder;
  private readonly queue = new ReadQueue();
  private reading?: Promise<void>;
  private slowPollAt = performance.now();

  constructor(private readonly options: TailerOptions) {
    this.schedule = new Schedule(options.liveSessions);
    this.cursors = new Cursors(options.cursors);
    this.finder = new Finder(options.roots, {
      found: (path, root) => this.follow(path, root),
      unreadable: (path, root, error) => this.noteReadability(path, root, error),
    });
  }

  get files(): Iterable<Followed> {
    return this.schedule.files.values();
  }

  get roots(): Root[] {
    return this.finder.roots;
  }

  /** Of the files that wait to be read. */
  get unreadBytes(): number {
    const left = ({ path, size = 0 }: Followed): number => Math.max(0, size - (this.cursors.get(path)?.offset ?? 0));
    return this.queue.unread.reduce((sum, file) => sum + left(file), 0);
  }

  /** Looks at everything, and resolves once what was there has been read. */
  catchUp(): Promise<void> {
    for (const file of this.files) this.check(file, true);
    this.finder.checkAll();
    const { roots } = this;
    for (const path of this.cursors.paths()) if (!this.schedule.files.has(path)) this.followFormer(path, roots);
    this.queue.sortBacklog();
    return this.read();
  }

  /** To be called every `POLL_MS`. Resolves once what it found has been read. */
  poll(isLookingForNew = false): Promise<void> {
    const elapsed = performance.now() - this.slowPollAt;
    if (isLookingForNew || elapsed > SLOW_POLL_MS - POLL_MS / 2) {
      this.slowPollAt += elapsed;
      this.finder.checkSome(elapsed / ROUND_MS);
      for (const file of this.schedule.otherFiles(elapsed)) this.check(file);
    }
    for (const file of this.schedule.hotFiles()) this.check(file);
    return this.read();
  }

  next(): Followed | undefined {
    return this.queue.take(this.isStopping);
  }

  upcoming(count: number): Iterable<Followed> {
    return this.queue.upcoming(count);
  }

  jobFor(file: Followed): Omit<ReadJob, 'budget'> | undefined {
    const { path, root } = file;
    return file.isDocument
      ? undefined
      : { path, format: root.format, cursor: this.cursors.get(path) ?? unreadCursor(file) };
  }

  advance(file: Followed, prefetched?: Prefetched): FileRead | undefined {
    if (file.missingSince === undefined) return this.readSome(file, prefetched);
    return this.queue.departed.has(file) ? this.removeDocument(file) : undefined;
  }

  failed(file: Followed, error: unknown): void {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') this.noteMissing(file, false);
    else this.noteFailure(file, error);
  }

  private follow(path: string, root: Root): void {
    if (this.schedule.files.has(path)) return;
    const file = newFollowed(path, root, isDocument(path, root.format));
    this.schedule.files.set(path, file);
    this.schedule.link(file, this.cursors.get(path)?.session);
    this.check(file);
  }

  /** A file that an earlier run knew, and that may have been rotated or deleted since. */
  private followFormer(path: string, roots: Root[]): void {
    const covers = (root: Root): boolean =>
      path.startsWith(root.folder + sep) && root.accepts(withSlashes(relative(root.folder, path)));
    const root = roots.find(covers);
    if (root) this.follow(path, root);
  }

  private check(file: Followed, isCatchUp = false): void {
    if (file.retryAt !== undefined && !isCatchUp && Date.now() < file.retryAt) return;
    try {
      const stats = statIfThere(file.path);
      if (!stats?.isFile()) {
        this.noteMissing(file, isCatchUp || file.changed === undefined);
        return;
      }
      file.missingSince = undefined;
      this.queue.departed.delete(file);
      if (stats.size === file.size && stats.ctimeMs === file.changed) return;
      const hasGrown = file.changed !== undefined;
      if (hasGrown && stats.mtimeMs - file.activeAt > URGENT_MS) this.finder.watchFolderOf(file.path);
      file.size = stats.size;
      file.changed = stats.ctimeMs;
      this.schedule.noteActivity(file, stats.mtimeMs);
      const cursor = this.cursors.get(file.path);
      const isRead = cursor?.size === stats.size && cursor.modified === stats.mtimeMs;
      const isSmall = stats.size - (cursor?.offset ?? 0) < URGENT_BYTES;
      const isUrgent = Date.now() - stats.mtimeMs < URGENT_MS && (hasGrown || isSmall);
      if (isRead && cursor.inode === inodeOf(stats)) this.noteReadability(file.path, file.root);
      else this.queue.add(file, isUrgent);
    } catch (error) {
      this.noteFailure(file, error);
    }
  }

  private noteMissing(file: Followed, skipsGrace: boolean): void {
    file.missingSince ??= Date.now();
    file.size = undefined;
    if (file.isDocument) {
      if (skipsGrace || Date.now() - file.missingSince >= DOCUMENT_GRACE_MS) this.queue.departed.add(file);
      return;
    }
    // A link stays, because its folder will not change when its target comes back.
    if (attempt(() => lstatSync(file.path))?.isSymbolicLink()) this.unreadable.delete(file.path);
    else this.forget(file);
    this.displace(file);
  }

  private forget(file: Followed): void {
    this.schedule.remove(file);
    this.queue.remove(file);
    this.unreadable.delete(file.path);
  }

  private displace({ path, root }: Followed): void {
    const rotated = this.cursors.displace(path);
    if (rotated === undefined) return;
    // Urgent, so that the rotated file's last lines are read before the first of the file that took its name.
    this.follow(rotated, root);
    const file = this.schedule.files.get(rotated);
    if (file) this.queue.add(file, true);
  }

  private read(): Promise<void> {
    if (this.queue.size > 0) {
      this.reading ??= readFiles(this, this.options.onRead).finally(() => {
        this.reading = undefined;
      });
    }
    return this.reading ?? Promise.resolve();
  }

  private readSome(file: Followed, prefetched?: Prefetched): Batch | undefined {
    const { path, root } = file;
    const known = this.cursors.get(path);
    const ready = prefetched && isUpToDate(prefetched.batch, path) ? prefetched : undefined;
    const cursor = known?.offset ? known : this.firstCursor(file, known, ready?.batch.cursor);
    if (cursor === 'alias') {
      // Its lines are read under another name. It is checked again, since that file can go while this one stays.
      file.size = undefined;
      if (known) this.cursors.delete(path);
      return undefined;
    }
    // While a thread read the file, its cursor may have moved on or been replaced.
    const fits = ready && (cursor.offset === 0 ? ready.from.offset === 0 : isDeepStrictEqual(cursor, ready.from));
    const batch = fits ? ready.batch : readBatch({ path, format: root.format, cursor, budget: BATCH_BYTES });
    const isSameFile = batch && !wasTruncatedUnder(path, batch.cursor);
    if (isSameFile) this.saveCursor(file, batch);
    else this.displace(file);
    if (!isSameFile || batch.hasMore) this.queue.putBack(file);
    return isSameFile ? batch : undefined;
  }

  /** `seen` is what a thread has just found the file to be. */
  private firstCursor(file: Followed, unused: Cursor | undefined, seen: Cursor | undefined): Cursor | 'alias' {
    const former = file.isDocument ? undefined : this.cursors.claim(file.path, seen?.offset ? seen : undefined);
    return former ?? unused ?? unreadCursor(file);
  }

  private saveCursor(file: Followed, batch: Batch): void {
    const { cursor, format } = batch;
    const last = batch.events.at(-1);
    if (last && format) cursor.session = sessionKey(last.agent ?? format, last.session);
    // A document that was caught half-written is read again, even if it does not change.
    if (cursor.size === undefined && !batch.hasMore) file.size = undefined;
    this.cursors.set(file.path, cursor);
    this.schedule.link(file, cursor.session);
    file.retryAt = undefined;
    this.noteReadability(file.path, file.root);
  }

  private removeDocument(file: Followed): FileRead | undefined {
    const { path, root } = file;
    const cursor = this.cursors.get(path);
    this.forget(file);
    if (!cursor) return undefined;
    const decoder = decoderFor({ path, format: root.format, cursor });
    decoder.removed();
    this.cursors.delete(path);
    return { ...decoder.take(), modified: file.missingSince ?? Date.now() };
  }

  private noteFailure(file: Followed, error: unknown): void {
    file.size = undefined;
    file.retryAt = Date.now() + RETRY_MS;
    this.noteReadability(file.path, file.root, error);
  }

  private noteReadability(path: string, root: Root, error?: unknown): void {
    if (error === undefined) {
      this.unreadable.delete(path);
    } else if (!this.unreadable.has(path)) {
      this.unreadable.set(path, root);
      this.options.onUnreadable(path, error);
    }
  }
}
