// Follows every file below the roots, by polling with `stat`, and hands on what is new in each.
import { lstatSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { shortHash } from '../fold/hash.ts';
import { sessionKey } from '../fold/session.ts';
import type { Table } from '../fold/table.ts';
import { Cursors } from './cursors.ts';
import type { Decoded } from './decoder.ts';
import { Finder } from './finder.ts';
import { inodeOf, statIfThere, stemOf } from './fingerprint.ts';
import { type Batch, type Cursor, decoderFor, isDocument, newCursor, readBatch, withSlashes } from './read-file.ts';
import type { Root } from './roots.ts';
import { type Followed, POLL_MS, ROUND_MS, Schedule } from './schedule.ts';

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
/** Files written this recently go ahead of any backlog. */
const URGENT_MS = 60_000;
const MAX_BUSY_MS = 15;

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

export class Tailer {
  /** The root of each file or folder that cannot be read. */
  readonly unreadable = new Map<string, Root>();
  private readonly schedule: Schedule;
  private readonly cursors: Cursors;
  private readonly finder: Finder;
  private readonly urgent = new Set<Followed>();
  private backlog = new Set<Followed>();
  /** Documents that are gone. They wait for every log, since a process writes its last rows before it leaves. */
  private readonly departed = new Set<Followed>();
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
    return [...this.urgent, ...this.backlog].reduce((sum, file) => sum + left(file), 0);
  }

  /** Looks at everything, and resolves once what was there has been read. */
  catchUp(): Promise<void> {
    for (const file of this.files) this.check(file, true);
    this.finder.checkAll();
    for (const path of this.cursors.paths()) if (!this.schedule.files.has(path)) this.followFormer(path);
    // Oldest first, so that a fork finds its history already counted in the original.
    this.backlog = new Set([...this.backlog].sort((a, b) => a.activeAt - b.activeAt));
    return this.read();
  }

  /** To be called every `POLL_MS`. Resolves once what it found has been read. */
  poll(isLookingForNew = false): Promise<void> {
    const elapsed = performance.now() - this.slowPollAt;
    if (isLookingForNew || elapsed > SLOW_POLL_MS - POLL_MS / 2) {
      this.slowPollAt += elapsed;
      this.finder.checkSome(elapsed / ROUND_MS);
      for (const file of this.schedule.otherFiles(elapsed / ROUND_MS)) this.check(file);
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
    const file: Followed = { path, root, isDocument: isDocument(path, root.format), activeAt: 0 };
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
      this.departed.delete(file);
      if (stats.size === file.size && stats.ctimeMs === file.changed) return;
      if (file.changed !== undefined && stats.mtimeMs - file.activeAt > URGENT_MS) this.finder.expectNear(file.path);
      file.size = stats.size;
      file.changed = stats.ctimeMs;
      this.schedule.noteActivity(file, stats.mtimeMs);
      const cursor = this.cursors.get(file.path);
      const isRead = cursor?.size === stats.size && cursor.modified === stats.mtimeMs;
      if (isRead && cursor.inode === inodeOf(stats)) this.noteReadability(file.path, file.root);
      else this.enqueue(file);
    } catch (error) {
      this.noteFailure(file, error);
    }
  }

  private enqueue(file: Followed): void {
    this.urgent.delete(file);
    this.backlog.delete(file);
    (Date.now() - file.activeAt < URGENT_MS ? this.urgent : this.backlog).add(file);
  }

  private noteMissing(file: Followed, isImpatient: boolean): void {
    file.missingSince ??= Date.now();
    file.size = undefined;
    if (file.isDocument) {
      if (isImpatient || Date.now() - file.missingSince >= DOCUMENT_GRACE_MS) this.departed.add(file);
      return;
    }
    // A link stays, because its folder will not change when its target comes back.
    if (isLink(file.path)) this.unreadable.delete(file.path);
    else this.forget(file);
    this.displace(file);
  }

  private forget(file: Followed): void {
    this.schedule.remove(file);
    this.urgent.delete(file);
    this.backlog.delete(file);
    this.departed.delete(file);
    this.unreadable.delete(file.path);
  }

  private displace({ path, root }: Followed): void {
    const heir = this.cursors.displace(path);
    if (heir === undefined) return;
    this.follow(heir, root);
    const file = this.schedule.files.get(heir);
    if (!file) return;
    // The old file's last lines come before the new file's first.
    this.backlog.delete(file);
    this.urgent.add(file);
  }

  private read(): Promise<void> {
    if (this.urgent.size + this.backlog.size + this.departed.size > 0) {
      this.reading ??= this.readQueued().finally(() => {
        this.reading = undefined;
      });
    }
    return this.reading ?? Promise.resolve();
  }

  private async readQueued(): Promise<void> {
    let restedAt = performance.now();
    for (let file = this.takeNext(); file; file = this.takeNext()) {
      try {
        if (file.missingSince === undefined) this.readSome(file);
        else if (this.departed.has(file)) this.removeDocument(file);
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'ENOENT') this.noteMissing(file, false);
        else this.noteFailure(file, error);
      }
      if (performance.now() - restedAt < MAX_BUSY_MS) continue;
      await yieldToOthers();
      restedAt = performance.now();
    }
  }

  /** Logs go before documents, which speak of the present. */
  private takeNext(): Followed | undefined {
    let next: Followed | undefined;
    for (const file of this.urgent) {
      next = file.isDocument ? (next ?? file) : file;
      if (!file.isDocument) break;
    }
    if (!this.isStopped) next ??= this.backlog.values().next().value ?? this.departed.values().next().value;
    if (next && !this.urgent.delete(next)) this.backlog.delete(next);
    return next;
  }

  private readSome(file: Followed): void {
    const known = this.cursors.get(file.path);
    const cursor = known?.offset ? known : this.firstCursor(file, known);
    if (cursor === 'alias') {
      // It is looked at again, since the other file can go while this one stays as it is.
      file.size = undefined;
      if (known) this.cursors.delete(file.path);
      return;
    }
    const batch = readBatch({ path: file.path, format: file.root.format, cursor, budget: BATCH_BYTES });
    if (batch) this.accept(file, batch);
    else this.displace(file);
    if (!batch || batch.hasMore) this.enqueue(file);
  }

  private firstCursor({ path, isDocument }: Followed, unused: Cursor | undefined): Cursor | 'alias' {
    const stats = statIfThere(path);
    const inode = stats ? inodeOf(stats) : '';
    const former = isDocument ? undefined : this.cursors.claim(path, inode);
    return former ?? unused ?? newCursor(`${stemOf(path)}~${shortHash(path)}`);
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
