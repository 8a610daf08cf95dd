// Follows every file below the roots, by polling with `stat`, and hands on what is new in each.
import { lstatSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { statIfThere, withSlashes } from '../../base/paths.ts';
import { shortHash } from '../../events/hash.ts';
import { sessionKey } from '../../fold/session.ts';
import type { Table } from '../../fold/table.ts';
import type { Decoded } from '../decoder.ts';
import { Cursors, wasTruncatedUnder } from './cursors.ts';
import { Finder } from './finder.ts';
import { inodeOf, stemOf } from './fingerprint.ts';
import { type Early, isStillAsRead, ReadAhead, startsAt } from './prefetch.ts';
import { type Batch, type Cursor, decoderFor, isDocument, newCursor, readBatch } from './read-file.ts';
import { READ_AHEAD, WORTH_THREADS_BYTES } from './read-pool.ts';
import { ReadQueue } from './read-queue.ts';
import type { Root } from './roots.ts';
import { type Followed, newFollowed, POLL_MS, ROUND_MS, Schedule } from './schedule.ts';

export interface TailerOptions {
  roots: readonly Root[];
  cursors: Table<Cursor>;
  liveSessions(): Iterable<string>;
  /** Called in the same step that moves the file's cursor, so no checkpoint holds one without the other. */
  onRead(decoded: Decoded, from: { path: string; root: Root; modified: number }): void;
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
const MAX_BUSY_MS = 15;

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

function unreadCursor({ path }: Followed): Cursor {
  return newCursor(`${stemOf(path)}~${shortHash(path)}`);
}

export class Tailer {
  /** The root of each file or folder that cannot be read. */
  readonly unreadable = new Map<string, Root>();
  private readonly schedule: Schedule;
  private readonly cursors: Cursors;
  private readonly finder: Finder;
  private readonly queue = new ReadQueue();
  private reading?: Promise<void>;
  private slowPollAt = performance.now();
  private isStopped = false;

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

  /** Of the files that wait to be read. */
  get unreadBytes(): number {
    const left = ({ path, size = 0 }: Followed): number => Math.max(0, size - (this.cursors.get(path)?.offset ?? 0));
    return this.queue.unread.reduce((sum, file) => sum + left(file), 0);
  }

  /** Looks at everything, and resolves once what was there has been read. */
  catchUp(): Promise<void> {
    for (const file of this.files) this.check(file, true);
    this.finder.checkAll();
    for (const path of this.cursors.paths()) if (!this.schedule.files.has(path)) this.followFormer(path);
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

  /** Reads the live files once more, and leaves any backlog for the next start. */
  async stop(): Promise<void> {
    this.isStopped = true;
    await this.poll();
  }

  private follow(path: string, root: Root): void {
    if (this.schedule.files.has(path)) return;
    const file = newFollowed(path, root, isDocument(path, root.format));
    this.schedule.add(file);
    this.schedule.link(file, this.cursors.get(path)?.session);
    this.check(file);
  }

  /** A file that an earlier run knew, and that may have been rotated or deleted since. */
  private followFormer(path: string): void {
    const covers = (root: Root): boolean =>
      path.startsWith(root.folder + sep) && root.accepts(withSlashes(relative(root.folder, path)));
    const root = this.options.roots.find(covers);
    if (root) this.follow(path, root);
  }

  private check(file: Followed, isImpatient = false): void {
    if (file.retryAt !== undefined && !isImpatient && Date.now() < file.retryAt) return;
    try {
      const stats = statIfThere(file.path);
      if (!stats?.isFile()) {
        this.noteMissing(file, isImpatient || file.changed === undefined);
        return;
      }
      file.missingSince = undefined;
      this.queue.departed.delete(file);
      if (stats.size === file.size && stats.ctimeMs === file.changed) return;
      const hasGrown = file.changed !== undefined;
      if (hasGrown && stats.mtimeMs - file.activeAt > URGENT_MS) this.finder.expectNear(file.path);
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

  private noteMissing(file: Followed, isImpatient: boolean): void {
    file.missingSince ??= Date.now();
    file.size = undefined;
    if (file.isDocument) {
      if (isImpatient || Date.now() - file.missingSince >= DOCUMENT_GRACE_MS) this.queue.departed.add(file);
      return;
    }
    // A link stays, because its folder will not change when its target comes back.
    if (isLink(file.path)) this.unreadable.delete(file.path);
    else this.forget(file);
    this.displace(file);
  }

  private forget(file: Followed): void {
    this.schedule.remove(file);
    this.queue.remove(file);
    this.unreadable.delete(file.path);
  }

  private displace({ path, root }: Followed): void {
    const heir = this.cursors.displace(path);
    if (heir === undefined) return;
    this.follow(heir, root);
    const file = this.schedule.files.get(heir);
    if (!file) return;
    // The old file's last lines come before the new file's first.
    this.queue.add(file, true);
  }

  private read(): Promise<void> {
    if (this.queue.size > 0) {
      this.reading ??= this.readQueued().finally(() => {
        this.reading = undefined;
      });
    }
    return this.reading ?? Promise.resolve();
  }

  private async readQueued(): Promise<void> {
    const { queue, cursors } = this;
    const isLong = READ_AHEAD > 0 && this.unreadBytes >= WORTH_THREADS_BYTES;
    const ahead = isLong
      ? new ReadAhead(queue.backlog, (file) => cursors.get(file.path) ?? unreadCursor(file))
      : undefined;
    let restedAt = performance.now();
    for (let next = queue.take(this.isStopped); next; next = queue.take(this.isStopped)) {
      const { file, isUrgent } = next;
      const early = ahead?.take(file);
      const finish = early && (await early.batch);
      try {
        if (file.missingSince === undefined) this.readSome(file, isUrgent, early, finish?.());
        else if (queue.departed.has(file)) this.removeDocument(file);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ENOENT') this.noteMissing(file, false);
        else this.noteFailure(file, error);
      }
      if (performance.now() - restedAt < MAX_BUSY_MS) continue;
      await yieldToOthers();
      restedAt = performance.now();
    }
    ahead?.close();
  }

  private readSome(file: Followed, isUrgent: boolean, early?: Early, earlyBatch?: Batch): void {
    const { path, root } = file;
    const known = this.cursors.get(path);
    const current = earlyBatch && isStillAsRead(earlyBatch, path) ? earlyBatch : undefined;
    const cursor = known?.offset ? known : this.firstCursor(file, known, current?.cursor);
    if (cursor === 'alias') {
      // It is looked at again, since the other file can go while this one stays as it is.
      file.size = undefined;
      if (known) this.cursors.delete(path);
      return;
    }
    const isGood = early && current && startsAt(early, cursor);
    const batch = isGood ? current : readBatch({ path, format: root.format, cursor, budget: BATCH_BYTES });
    const isSound = batch && !wasTruncatedUnder(path, batch.cursor);
    if (isSound) this.accept(file, batch);
    else this.displace(file);
    if (!isSound || batch.hasMore) this.queue.add(file, isUrgent);
  }

  /** `seen` is what a thread has just found the file to be. */
  private firstCursor(file: Followed, unused: Cursor | undefined, seen: Cursor | undefined): Cursor | 'alias' {
    const former = file.isDocument ? undefined : this.cursors.claim(file.path, seen?.offset ? seen : undefined);
    return former ?? unused ?? unreadCursor(file);
  }

  private accept(file: Followed, batch: Batch): void {
    const { cursor, modified, format } = batch;
    const last = batch.events.at(-1);
    if (last && format) cursor.session = sessionKey(last.agent ?? format, last.session);
    // A document that was caught half-written is read again, even if it does not change.
    if (cursor.size === undefined && !batch.hasMore) file.size = undefined;
    this.cursors.set(file.path, cursor);
    this.schedule.link(file, cursor.session);
    file.retryAt = undefined;
    this.noteReadability(file.path, file.root);
    this.options.onRead(batch, { path: file.path, root: file.root, modified });
  }

  private removeDocument(file: Followed): void {
    const { path, root } = file;
    const cursor = this.cursors.get(path);
    this.forget(file);
    if (!cursor) return;
    const decoder = decoderFor({ path, format: root.format, cursor });
    decoder.removed();
    this.cursors.delete(path);
    this.options.onRead(decoder.take(), { path, root, modified: file.missingSince ?? Date.now() });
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
