// What becomes of each followed file: it is checked for a change, queued, read, and given up once it has gone.

import { lstatSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { statIfThere } from '../../base/paths.ts';
import { ALIAS, Claims } from './claims.ts';
import { type Cursors, unreadCursor } from './cursors.ts';
import { FileReader } from './file-reader.ts';
import type { Root } from './finder.ts';
import { inodeOf } from './fingerprint.ts';
import { isCompressed, livePath } from './names.ts';
import { type Batch, decoderFor, isDocument, type ReadJob, refusalOf } from './read-file.ts';
import type { FileQueue, FileRead } from './read-loop.ts';
import type { Prefetched } from './read-pool.ts';
import { ReadQueue } from './read-queue.ts';
import type { Rewrites } from './rewrites.ts';
import { type Followed, isCovered, newFollowed, type Schedule } from './schedule.ts';
import type { Watches } from './watches.ts';

export interface FollowerEvents {
  /** A file that had long been still has grown. */
  onRevived(path: string): void;
  onUnreadable(path: string, error: unknown): void;
}

const RETRY_MS = 10_000;
/** A process writes its last rows just as it deletes its registry entry, and those must be read first. */
const DOCUMENT_GRACE_MS = 1000;
/** Files written this recently go ahead of any backlog, unless they are large and only just found, as in a copy. */
const URGENT_MS = 60_000;
const URGENT_BYTES = 256 * 1024;

export class Follower implements FileQueue<Followed> {
  /** The root of each file or folder that cannot be read. */
  readonly unreadable = new Map<string, Root>();
  readonly queue = new ReadQueue();
  /** Only urgent files are read. */
  isStopping = false;
  private readonly claims: Claims;
  private readonly reader: FileReader;

  constructor(
    private readonly schedule: Schedule,
    private readonly watches: Watches,
    private readonly cursors: Cursors,
    rewrites: Rewrites,
    private readonly events: FollowerEvents,
  ) {
    this.claims = new Claims(cursors);
    this.reader = new FileReader(cursors, this.claims, rewrites);
  }

  /** Of the files that wait to be read. */
  get unreadBytes(): number {
    const left = ({ path, size = 0 }: Followed): number => Math.max(0, size - (this.cursors.get(path)?.offset ?? 0));
    return this.queue.unread.reduce((sum, file) => sum + left(file), 0);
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

  follow(path: string, root: Root): void {
    if (this.schedule.files.has(path)) return;
    const file = newFollowed(path, root, isDocument(path, root.format), this.watches.add(path));
    this.schedule.add(file);
    this.schedule.link(file, this.cursors.get(path)?.session);
    this.check(file);
  }

  check(file: Followed, isCatchUp = false): void {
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
      if (hasGrown && stats.mtimeMs - file.activeAt > URGENT_MS) this.events.onRevived(file.path);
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

  noteReadability(path: string, root: Root, error?: unknown): void {
    if (error === undefined) {
      this.unreadable.delete(path);
    } else if (!this.unreadable.has(path)) {
      this.unreadable.set(path, root);
      this.events.onUnreadable(path, error);
    }
  }
}
