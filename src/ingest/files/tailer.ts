// Finds every file below the roots, and says when each is looked at: by polling with `stat`, and by watching folders.

import type { KeyValueTable } from '../../fold/table.ts';
import { Cursors } from './cursors.ts';
import { Finder, type Root } from './finder.ts';
import { Follower } from './follower.ts';
import { FormerFiles } from './former-files.ts';
import type { Cursor } from './read-file.ts';
import { type FileRead, readFiles } from './read-loop.ts';
import { Rewrites } from './rewrites.ts';
import { type Followed, POLL_MS, ROUND_MS, Schedule } from './schedule.ts';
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

export class Tailer {
  private readonly watches = new Watches();
  private readonly schedule: Schedule;
  private readonly cursors: Cursors;
  private readonly rewrites: Rewrites;
  private readonly follower: Follower;
  private readonly finder: Finder;
  private readonly former = new FormerFiles();
  private reading?: Promise<void>;
  private slowPollAt = performance.now();

  constructor(private readonly options: TailerOptions) {
    this.schedule = new Schedule(options.liveSessions);
    this.cursors = new Cursors(options.cursors, options.clock);
    this.rewrites = new Rewrites(this.cursors.marks, options.clock);
    this.follower = new Follower(this.schedule, this.watches, this.cursors, this.rewrites, {
      onRevived: (path) => this.finder.watchFolderOf(path),
      onUnreadable: options.onUnreadable,
    });
    this.finder = new Finder(options.roots, {
      found: (path, root) => this.follower.follow(path, root),
      unreadable: (path, root, error) => {
        // A source's own path is watched as a folder too, and what is no folder may still be an unreadable file.
        if (!this.schedule.files.has(path)) this.follower.noteReadability(path, root, error);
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

  /** The root of each file or folder that cannot be read. */
  get unreadable(): ReadonlyMap<string, Root> {
    return this.follower.unreadable;
  }

  get unreadBytes(): number {
    return this.follower.unreadBytes;
  }

  /** Looks at everything, and resolves once what was there has been read. */
  catchUp(): Promise<void> {
    for (const file of this.files) this.follower.check(file, true);
    this.finder.checkAll();
    const { roots } = this;
    for (const path of this.cursors.paths()) {
      const root = this.schedule.files.has(path) ? undefined : this.former.place(path, roots);
      if (root) this.follower.follow(path, root);
    }
    this.expire(1);
    this.follower.queue.sortBacklog();
    return this.read();
  }

  /** To be called every `POLL_MS`. Resolves once what it found has been read. */
  tick(): Promise<void> {
    this.watches.drain((path) => {
      const file = this.schedule.files.get(path);
      if (file) this.follower.check(file);
    });
    this.pollOthers(false);
    for (const file of this.schedule.dueHotFiles()) this.follower.check(file);
    return this.read();
  }

  /** As `tick`, but looks at every hot file, since the event of a line written just now may still be on its way. */
  poll(isLookingForNew = false): Promise<void> {
    this.pollOthers(isLookingForNew);
    for (const file of this.schedule.hotFiles()) this.follower.check(file);
    return this.read();
  }

  /** From now on, nothing is watched and only urgent files are read. */
  stop(): void {
    this.follower.isStopping = true;
    this.watches.stop();
  }

  private pollOthers(isForced: boolean): void {
    const elapsed = performance.now() - this.slowPollAt;
    if (!isForced && elapsed <= SLOW_POLL_MS - POLL_MS / 2) return;
    this.slowPollAt += elapsed;
    this.watches.maintain(elapsed);
    this.finder.checkSome(elapsed / ROUND_MS);
    for (const file of this.schedule.otherFiles(elapsed)) this.follower.check(file);
    this.expire(elapsed / ROUND_MS);
  }

  /** Looks at this share of the paths that are no longer followed. */
  private expire(share: number): void {
    for (const path of this.former.takeDeleted(share)) if (!this.schedule.files.has(path)) this.cursors.setAside(path);
    this.cursors.expire();
    this.rewrites.dropIdle();
  }

  private read(): Promise<void> {
    if (this.follower.queue.size > 0) {
      this.reading ??= readFiles(this.follower, this.options.onRead).finally(() => {
        this.reading = undefined;
      });
    }
    return this.reading ?? Promise.resolve();
  }
}
