// Follows every file below the roots, by polling with `stat` and by watching folders, and hands on what is new in each.

import { lstatSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { statIfThere } from '../../base/paths.ts';
import type { KeyValueTable } from '../../fold/table.ts';
import { ALIAS, Claims } from './claims.ts';
import { Cursors, unreadCursor } from './cursors.ts';
import { FileReader } from './file-reader.ts';
import { Finder, type Root } from './finder.ts';
import { inodeOf } from './fingerprint.ts';
import { FormerFiles } from './former-files.ts';
import { isCompressed, livePath } from './names.ts';
import { type Batch, type Cursor, decoderFor, isDocument, type ReadJob, refusalOf } from './read-file.ts';
import { type FileQueue, type FileRead, readFiles } from './read-loop.ts';
import type { Prefetched } from './read-pool.ts';
import { ReadQueue } from './read-queue.ts';
import { Rewrites } from './rewrites.ts';
import { type Followed, isCovered, newFollowed, POLL_MS, ROUND_MS, Schedule } from './schedule.ts';
import { Watches } from './watches.ts';

export interface TailerOptions {
  roots: readonly Root[];
  cursors: KeyValueTable<Cursor>;
  clock(): number;
  liveSessions(): Iterable<string>;
  /** Called in the same step that moves the file's cursor, so no checkpoint holds one without the other. */
  onRead(file: Followed, read: FileRead): void;
  onUnreadable(path: string, error: unknown): void;
}

const SLOW_POLL_MS = 1000;
const RETRY_MS = 10_000;
/** A process writes its last rows just as it deletes its registry entry, and those must be read first. */
const DOCUMENT_GRACE_MS = 1000;
/** Files written this recently go ahead of any backlog, unless they are large and only just found, as in a copy. */
const URGENT_MS = 60_000;
const URGENT_BYTES = 256 * 1024;

export class Tailer implements FileQueue<Followed> {
  /** The root of each file or folder that cannot be read. */
  readonly unreadable = new Map<string, Root>();
  private isStopping = false;
  private readonly watches = new Watches();
  private readonly schedule: Schedule;
  private readonly cursors: Cursors;
  private readonly claims: Claims;
  private readonly rewrites: Rewrites;
  private readonly reader: FileReader;
  private readonly finder: Finder;
  private readonly former = new FormerFiles();
  private readonly queue = new ReadQueue();
  private reading?: Promise<void>;
  private slowPollAt = performance.now();

  constructor(private readonly options: TailerOptions) {
    this.schedule = new Schedule(options.liveSessions);
    this.cursors = new Cursors(options.cursors, options.clock);
    this.claims = new Claims(this.cursors);
    this.rewrites = new Rewrites(this.cursors.marks, options.clock);
    this.reader = new FileReader(this.cursors, this.claims, this.rewrites);
    this.finder = new Finder(options.roots, {
      found: (path, root) => this.follow(path, root),
      unreadable: (path, root, error) => {
        // A source's own path is watched as a folder too, and what is no folder may still be an unreadable file.
        if (!this.schedule.files.has(path)) this.noteReadability(path, root, error);
      },
    });
  }

  get files(): Iterable<Followed> {
    return this.schedule.files.values();
  }

  get filesByRoot(): ReadonlyMap<Root, number> {
    return this.schedule.counts;
  }

  /** The files whose latest event was of the session with this key. */
  filesOf(session: string): Followed[] {
    return this.schedule.filesOf(session).filter(({ path }) => this.cursors.get(path)?.session === session);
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
    for (const path of this.cursors.paths()) {
      const root = this.schedule.files.has(path) ? undefined : this.former.place(path, roots);
      if (root) this.follow(path, root);
    }
    this.expire(1);
    this.queue.sortBacklog();
    return this.read();
  }

  /** To be called every `POLL_MS`. Resolves once what it found has been read. */
  tick(): Promise<void> {
    this.watches.drain((path) => {
      const file = this.schedule.files.get(path);
      if (file) this.check(file);
    });
    this.pollOthers(false);
    for (const file of this.schedule.dueHotFiles()) this.check(file);
    return this.read();
  }

  /** As `tick`, but looks at every hot file, since the event of a line written just now may still be on its way. */
  poll(isLookingForNew = false): Promise<void> {
    this.pollOthers(isLookingForNew);
    for (const file of this.schedule.hotFiles()) this.check(file);
    return this.read();
  }

  /** From now on, nothing is watched and only urgent files are read. */
  stop(): void {
    this.isStopping = true;
    this.watches.stop();
  }

  next(): Followed | undefined {
    return this.queue.take(this.isStopping, this.reader.unpacking);
  }

  upcoming(count: number): Iterable<Followed> {
    return this.queue.upcoming(count);
  }

  jobFor(file: Followed): Omit<ReadJob, 'budget'> | undefined {
    const { path, root } = file;
    const cursor = this.cursors.get(path);
    if (file.isDocument || (cursor && isCompressed(path))) return undefined;
    return { path, format: root.format, cursor: cursor ?? unreadCursor(path) };
  }

  prepare(file: Followed, prefetched?: Prefetched): Promise<void> | undefined {
    return file.missingSince === undefined ? this.reader.prepare(file, prefetched) : undefined;
  }

  advance(file: Followed, prefetched?: Prefetched): FileRead | undefined {
    if (file.missingSince === undefined) return this.readSome(file, prefetched);
    return this.queue.departed.has(file) ? this.removeDocument(file) : undefined;
  }

  failed(file: Followed, error: unknown): void {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') this.noteMissing(file, false);
    else this.noteFailure(file, error);
  }

  private pollOthers(isForced: boolean): void {
    const elapsed = performance.now() - this.slowPollAt;
    if (!isForced && elapsed <= SLOW_POLL_MS - POLL_MS / 2) return;
    this.slowPollAt += elapsed;
    this.watches.maintain(elapsed);
    this.finder.checkSome(elapsed / ROUND_MS);
    for (const file of this.schedule.otherFiles(elapsed)) this.check(file);
    this.expire(elapsed / ROUND_MS);
  }

  private follow(path: string, root: Root): void {
    if (this.schedule.files.has(path)) return;
    const file = newFollowed(path, root, isDocument(path, root.format), this.watches.add(path));
    this.schedule.add(file);
    this.schedule.link(file, this.cursors.get(path)?.session);
    this.check(file);
  }

  /** Looks at this share of the paths that are no longer followed. */
  private expire(share: number): void {
    for (const path of this.former.takeDeleted(share)) if (!this.schedule.files.has(path)) this.cursors.setAside(path);
    this.cursors.expire();
    this.rewrites.dropIdle();
  }

  private check(file: Followed, isCatchUp = false): void {
    if (file.retryAt !== undefined && !isCatchUp && Date.now() < file.retryAt) return;
    try {
      const watch = isCovered(file) ? file.watch : undefined;
      const own = statIfThere(file.path, lstatSync);
      const stats = own?.isSymbolicLink() ? statIfThere(file.path) : own;
      file.watch = own && this.watches.covering(file.folder, own);
      const refusal = stats && refusalOf(stats);
      if (refusal) {
        this.refuse(file, refusal);
        return;
      }
      if (!stats?.isFile()) {
        this.noteMissing(file, isCatchUp || file.changed === undefined);
        return;
      }
      file.missingSince = undefined;
      this.queue.departed.delete(file);
      if (stats.size === file.size && stats.ctimeMs === file.changed) return;
      if (watch && watch === file.watch) this.watches.expectEvent(file.path, watch);
      const hasGrown = file.changed !== undefined;
      if (hasGrown && stats.mtimeMs - file.activeAt > URGENT_MS) this.finder.watchFolderOf(file.path);
      file.size = stats.size;
      file.changed = stats.ctimeMs;
      this.schedule.noteActivity(file, stats.mtimeMs);
      const cursor = this.cursors.get(file.path);
      const isRead = cursor?.size === stats.size && cursor.modified === stats.mtimeMs;
      const isSmall = stats.size - (cursor?.offset ?? 0) < URGENT_BYTES;
      const isUrgent = Date.now() - stats.mtimeMs < URGENT_MS && (hasGrown || isSmall) && !isCompressed(file.path);
      if (isRead && cursor.inode === inodeOf(stats)) this.noteReadability(file.path, file.root);
      else this.queue.add(file, isUrgent);
    } catch (error) {
      this.noteFailure(file, error);
    }
  }

  private refuse(file: Followed, refusal: Error): void {
    file.size = undefined;
    this.queue.remove(file);
    this.reader.abandon(file);
    if (!file.isDocument) this.displace(file);
    this.noteReadability(file.path, file.root, refusal);
  }

  private noteMissing(file: Followed, skipsGrace: boolean): void {
    this.reader.abandon(file);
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
    if (this.schedule.files.get(file.path) === file) {
      this.watches.remove(file.folder);
      this.schedule.remove(file);
    }
    this.queue.remove(file);
    this.unreadable.delete(file.path);
  }

  private displace(file: Followed): void {
    this.readFirst(this.claims.displace(file.path), file);
  }

  /** Follows a log's rotations, under a root or not, and has their lines read before those of the file that came after. */
  private readFirst(rotations: readonly string[], file: Followed): void {
    const files = rotations.flatMap((path) => {
      this.follow(path, file.root);
      const rotation = this.schedule.files.get(path);
      if (rotation) this.check(rotation);
      if (!rotation || rotation.missingSince !== undefined) return [];
      // Saved, so that it is followed after a crash too.
      if (!this.cursors.has(path)) this.cursors.set(path, unreadCursor(path));
      if (!isCompressed(path) && rotation.size !== undefined) this.queue.add(rotation, true);
      return rotation;
    });
    if (!this.schedule.files.has(file.path) || livePath(file.path) !== file.path) return;
    this.queue.putAfter(
      file,
      files.sort((a, b) => a.activeAt - b.activeAt),
    );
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
    const outcome = this.waitsForRotations(file) ? 'busy' : this.reader.read(file, prefetched);
    if (outcome === 'replaced') this.displace(file);
    if (outcome === 'replaced' || outcome === 'busy') {
      this.queue.putBack(file);
      return undefined;
    }
    this.queue.endWait(file);
    file.retryAt = undefined;
    this.noteReadability(file.path, file.root);
    // An alias is checked again, since the other file can go while this one stays.
    if (outcome === ALIAS) file.size = undefined;
    if (outcome === ALIAS || outcome === 'done') return undefined;
    if (outcome.hasMore) this.queue.putBack(file);
    // A file that was caught half-written is read again, even if it does not change.
    else if (outcome.cursor.size === undefined) file.size = undefined;
    this.schedule.link(file, outcome.cursor.session);
    return outcome;
  }

  /** A log that was empty at the last look may have been filled and rotated since, and nothing else would show that. */
  private waitsForRotations(file: Followed): boolean {
    const { path, root } = file;
    if (root.profile !== undefined || file.isDocument || isCompressed(path) || this.queue.hasWaited(file)) return false;
    const cursor = this.cursors.get(path);
    const rotations = cursor?.offset === 0 && livePath(path) === path ? this.claims.rotationsSince(path, cursor) : [];
    if (rotations.length > 0) this.readFirst(rotations, file);
    return this.queue.hasWaited(file);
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
