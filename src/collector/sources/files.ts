// Agents' files: followed as they grow by `serve`, or read once to their end by `replay` and `doctor`.

import { reasonOf } from '../../base/errors.ts';
import type { Runtime } from '../../config/runtime.ts';
import { UNKNOWN } from '../../fold/labels.ts';
import type { Root } from '../../ingest/files/finder.ts';
import { isCompressed } from '../../ingest/files/names.ts';
import { readCompressed, type Steps } from '../../ingest/files/read-compressed.ts';
import { type Batch, type Cursor, newCursor, type ReadJob, readBatch } from '../../ingest/files/read-file.ts';
import { type FileQueue, type FileRead, readFiles } from '../../ingest/files/read-loop.ts';
import type { Prefetched } from '../../ingest/files/read-pool.ts';
import { configuredRoots } from '../../ingest/files/roots.ts';
import { Tailer, type TailerOptions } from '../../ingest/files/tailer.ts';
import type { SourceHealth } from '../../metrics/snapshot.ts';
import type { FollowedSource, Source, Take } from './source.ts';

export class FollowedFiles implements FollowedSource {
  readonly tailer: Tailer;
  private take?: Take;

  constructor({ config, home, env, log, clock }: Runtime, state: Pick<TailerOptions, 'cursors' | 'liveSessions'>) {
    this.tailer = new Tailer({
      ...state,
      clock,
      roots: configuredRoots(config, home, env),
      onRead: ({ path, root }, decoded) =>
        this.take?.({ decoded, place: path, writtenAt: decoded.modified, uid: decoded.uid, profile: root.profile }),
      onUnreadable: (file, error) => log.warn({ file, cause: reasonOf(error) }, 'Cannot read a source'),
    });
  }

  get roots(): Root[] {
    return this.tailer.roots;
  }

  read(take: Take): Promise<void> {
    this.take = take;
    return this.tailer.catchUp();
  }

  async tick(): Promise<void> {
    if (this.take) await this.tailer.tick();
  }

  async poll(isLookingForNew: boolean): Promise<void> {
    if (this.take) await this.tailer.poll(isLookingForNew);
  }

  /** Reads the live files once more, and leaves any backlog for the next start. */
  stop(): Promise<void> {
    this.tailer.stop();
    return this.poll(false);
  }

  health(): SourceHealth[] {
    const byFormat = new Map<string, SourceHealth>();
    const healthOf = ({ format = UNKNOWN }: Root): SourceHealth => {
      if (!byFormat.has(format)) byFormat.set(format, { format, files: 0, unreadable: 0 });
      return byFormat.get(format) as SourceHealth;
    };
    for (const root of this.roots) healthOf(root);
    for (const [root, count] of this.tailer.filesByRoot) healthOf(root).files += count;
    for (const root of this.tailer.unreadable.values()) healthOf(root).unreadable++;
    return [...byFormat.values()];
  }
}

export interface ListedFile {
  path: string;
  size: number;
  /** Default: detected. */
  format?: string;
  /** The session id, for formats that carry none. */
  origin: string;
}

export interface FileListOptions {
  /** Nothing writes to the files any more, so half a last line or a file that is replaced is a fault. */
  isFinal: boolean;
  /** The list goes on with the next file, unless this throws. */
  onUnreadable(path: string, error: unknown): void;
  /** Hears how many more bytes of the files are done. */
  onProgress(bytes: number): void;
  /** Reads in small batches and with no threads, which is slower. */
  savesMemory?: boolean;
}

const BATCH_BYTES = 4 * 1024 * 1024;
/** The events of so small a batch are collected young, so the heap does not grow. */
const SMALL_BATCH_BYTES = 128 * 1024;

/** Reads each file from its start to its end, in the order given. */
export class FileList implements Source, FileQueue<ListedFile> {
  private index = 0;
  /** In the file at `index`, once it has been begun. */
  private cursor?: Cursor;
  /** For a compressed file at `index`: its steps, and what the latest gave. */
  private unpacking?: { steps: Steps; batch?: Batch };

  constructor(
    private readonly files: readonly ListedFile[],
    private readonly options: FileListOptions,
  ) {}

  read(take: Take): Promise<void> {
    return readFiles(this, ({ path }, decoded) =>
      take({ decoded, place: path, writtenAt: decoded.modified, uid: decoded.uid }),
    );
  }

  get unreadBytes(): number {
    return this.files.slice(this.index).reduce((sum, { size }) => sum + size, 0);
  }

  get savesMemory(): boolean | undefined {
    return this.options.savesMemory;
  }

  next(): ListedFile | undefined {
    return this.files[this.index];
  }

  upcoming(count: number): ListedFile[] {
    return this.files.slice(this.index, this.index + count);
  }

  jobFor(file: ListedFile): ReadJob | undefined {
    return this.unpacking && file === this.next() ? undefined : this.startOf(file);
  }

  private startOf(file: ListedFile): ReadJob {
    const cursor = (file === this.next() && this.cursor) || newCursor(file.origin);
    const budget = this.savesMemory ? SMALL_BATCH_BYTES : BATCH_BYTES;
    return { path: file.path, format: file.format, cursor, budget, isFinal: this.options.isFinal };
  }

  prepare(file: ListedFile, prefetched?: Prefetched): Promise<void> | undefined {
    if (prefetched || !isCompressed(file.path)) return undefined;
    this.unpacking ??= { steps: readCompressed(this.startOf(file)) };
    const { unpacking } = this;
    return unpacking.steps.next().then(({ value }) => {
      unpacking.batch = value ?? undefined;
    });
  }

  advance(file: ListedFile, prefetched?: Prefetched): FileRead | undefined {
    if (this.unpacking && !this.unpacking.batch) return undefined;
    const batch = this.unpacking?.batch ?? prefetched?.batch ?? readBatch(this.startOf(file));
    if (!batch && this.options.isFinal) throw new Error('it was replaced while being read');
    this.moveTo(file, batch?.hasMore ? batch.cursor : undefined);
    return batch;
  }

  failed(file: ListedFile, error: unknown): void {
    this.options.onUnreadable(file.path, error);
    if (file === this.next()) this.moveTo(file, undefined);
  }

  /** With no cursor, the file is done. */
  private moveTo({ size }: ListedFile, cursor: Cursor | undefined): void {
    this.options.onProgress(Math.min(size, cursor?.offset ?? size) - Math.min(size, this.cursor?.offset ?? 0));
    this.cursor = cursor;
    if (cursor) return;
    this.unpacking = undefined;
    this.index++;
  }
}
