// Agents' SQLite databases: followed as they change by `serve`, or read once to their end by `replay` and `doctor`.
import { setTimeout as delay, setImmediate as yieldToOthers } from 'node:timers/promises';
import { agentNamed } from '../../agents/index.ts';
import type { Database } from '../../agents/kit/database.ts';
import { reasonOf } from '../../base/errors.ts';
import type { Runtime } from '../../config/runtime.ts';
import { type Files, filesOf, loadEngine } from '../../ingest/database/open.ts';
import { type DatabaseStep, Disturbed, readStep } from '../../ingest/database/read.ts';
import { databaseRoots } from '../../ingest/database/roots.ts';
import { Finder, type Root } from '../../ingest/files/finder.ts';
import type { SourceHealth } from '../../metrics/snapshot.ts';
import type { Batch, FollowedSource, SavedCursors, Source, Take } from './source.ts';

/** A file's time is coarse, and a commit shows only some time after it is written. */
const SETTLED_MS = 2000;
const RETRY_MS = 50;
const MAX_ATTEMPTS = 10;

interface DatabaseOptions {
  /** Default: the start. */
  cursor?: unknown;
  /** Default: none, and what would come due later has. */
  clock?(): number;
  isStopping?(): boolean;
}

/** Each `read` takes what is new since the last, and throws if some of it cannot be read. */
export class DatabaseFile implements Source {
  private readonly database: Database;
  private cursor: unknown;
  /** The last reading that reached the end, if the files were still by then. */
  private settled?: Pick<Files, 'signature'> & Pick<DatabaseStep, 'dueAt' | 'fault'>;

  constructor(
    private readonly path: string,
    private readonly format: string,
    private readonly options: DatabaseOptions = {},
  ) {
    this.database = agentNamed(format)?.database as Database;
    this.cursor = options.cursor ?? this.database.start();
  }

  /** The name of its cursor. Checkpoints hold it. */
  static keyOf(path: string, format: string): string {
    return `database ${format}\n${path}`;
  }

  async read(take: Take): Promise<void> {
    const { settled } = this;
    const isDue = settled?.dueAt !== undefined && this.now >= settled.dueAt;
    const isStill = !isDue && settled?.signature === filesOf(this.path).signature;
    const fault = isStill ? settled.fault : await this.readToEnd(take);
    if (fault !== undefined) throw new Error(fault);
  }

  private get now(): number {
    return this.options.clock?.() ?? Number.POSITIVE_INFINITY;
  }

  private async readToEnd(take: Take): Promise<string | undefined> {
    const engine = await loadEngine();
    for (let attempts = 1; !this.options.isStopping?.(); ) {
      const files = filesOf(this.path);
      const isSettled = Math.abs(Date.now() - files.modified) >= SETTLED_MS;
      let step: DatabaseStep;
      try {
        step = readStep(engine, this.database, files, this.cursor, this.now);
      } catch (error) {
        if (!(error instanceof Disturbed) || ++attempts > MAX_ATTEMPTS) throw error;
        await delay(RETRY_MS);
        continue;
      }
      attempts = 1;
      this.deliver(step, files, take);
      const { hasMore, dueAt, fault } = step;
      this.settled = isSettled && !hasMore ? { signature: files.signature, dueAt, fault } : undefined;
      if (!hasMore) return fault;
      await yieldToOthers();
    }
    return undefined;
  }

  private deliver({ decoded, cursor: state }: DatabaseStep, { main, modified }: Files, take: Take): void {
    const { path, format } = this;
    // Rows that are read again give events that were given before.
    const hasMoved = JSON.stringify(state) !== JSON.stringify(this.cursor);
    if (!hasMoved && decoded.events.length === 0) return;
    this.cursor = state;
    const detected = { format, channel: 'database', state };
    const cursor: Batch['cursor'] = hasMoved ? [DatabaseFile.keyOf(path, format), { offset: 0, detected }] : undefined;
    take({
      decoded: { ...decoded, format },
      place: path,
      isDatabase: true,
      writtenAt: modified,
      uid: main.uid,
      cursor,
    });
  }
}

export class FollowedDatabases implements FollowedSource {
  private readonly finder: Finder;
  private readonly found = new Map<string, { format: string; place: string; file: DatabaseFile }>();
  /** Of databases and of folders, by path. */
  private readonly faults = new Map<string, { format?: string; cause: string }>();
  private reading?: Promise<void>;
  private isStopping = false;
  private take?: Take;

  constructor(
    private readonly runtime: Runtime,
    private readonly cursors: SavedCursors,
  ) {
    this.finder = new Finder(databaseRoots(runtime.config, runtime.home, runtime.env), {
      found: (path, root) => this.add(path, root),
      unreadable: (path, { format }, error) => this.noteFault(path, format, error),
    });
  }

  async read(take: Take): Promise<void> {
    this.take = take;
    await this.reading;
    await this.poll();
  }

  poll(): Promise<void> {
    this.reading ??= this.readAll().finally(() => {
      this.reading = undefined;
    });
    return this.reading;
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    await this.reading;
  }

  /** Each database, by its agent and the name of the place where it was found. */
  get places(): { format: string; place: string }[] {
    return [...this.found.values()];
  }

  health(): SourceHealth[] {
    return [
      ...[...this.found.values()].map(({ format }) => ({ format, files: 1, unreadable: 0 })),
      ...[...this.faults.values()].flatMap(({ format }) => (format ? { format, files: 0, unreadable: 1 } : [])),
    ];
  }

  private add(path: string, { format = '', name: place }: Root): void {
    if (this.found.has(path)) return;
    const cursor = this.cursors.get(DatabaseFile.keyOf(path, format))?.detected?.state;
    const options = { cursor, clock: this.runtime.clock, isStopping: () => this.isStopping };
    this.found.set(path, { format, place, file: new DatabaseFile(path, format, options) });
  }

  private async readAll(): Promise<void> {
    const { take } = this;
    if (!take) return;
    this.finder.checkAll();
    for (const [path, { format, file }] of this.found) {
      const error = await file.read(take).catch((thrown: NodeJS.ErrnoException) => thrown);
      const isGone = error?.code === 'ENOENT';
      if (isGone) this.found.delete(path);
      this.noteFault(path, format, isGone ? undefined : error);
    }
  }

  private noteFault(file: string, format: string | undefined, error: unknown): void {
    if (error === undefined) return void this.faults.delete(file);
    const cause = reasonOf(error);
    if (cause !== this.faults.get(file)?.cause) this.runtime.log.warn({ file, cause }, 'Cannot read a source');
    this.faults.set(file, { format, cause });
  }
}
