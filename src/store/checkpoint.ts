// A snapshot followed by a log of what changed, in one file. Offsets, ids, totals and sessions are saved atomically.

import {
  existsSync,
  fdatasyncSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { reasonOf, UserError } from '../base/errors.ts';
import { OWNER_ONLY, withDescriptor } from '../base/paths.ts';
import {
  DamagedCheckpoint,
  FIRST_LINE,
  framed,
  headerAt,
  type Part,
  readFrames,
  readVersion,
  VERSION,
  writeAt,
} from './frames.ts';
import { applyRecord, encodeChanges, encodeEntry, hasChanges, markSaved, type Saved } from './records.ts';

/** The log may grow to the snapshot's size, so that rewriting costs no more than the changes that led to it. */
const MIN_LOG_BYTES = 4 * 1024 * 1024;
/** More than the unused end of a file's last block, which takes small writes even on a full disk. */
const ROOM_BYTES = 16 * 1024;

export class Checkpoint<Entry> {
  readonly path: string;
  /** An empty file, written with the first checkpoint, which tells a lost one from one that never existed. */
  private readonly marker: string;
  private snapshotEnd = 0;
  /** The end of the last whole frame, or zero while there is no file to add to. */
  private end = 0;
  private hasEntries = false;
  private isOlderFormat = false;
  /** The headers of the snapshot, and of a frame after `end` that a crash or a failed write of ours left. */
  private own: { snapshot?: Buffer; unfinished?: Buffer } = {};

  constructor(private readonly folder: string) {
    this.path = join(folder, 'checkpoint');
    this.marker = join(folder, 'started');
  }

  get exists(): boolean {
    return this.end > 0;
  }

  get isLost(): boolean {
    return !this.exists && (existsSync(this.marker) || existsSync(this.path));
  }

  /** Fills `saved`, and returns the journal entries that came after its last change. */
  load(saved: Saved): Entry[] {
    try {
      return withDescriptor(this.path, 'r', (fd) => this.read(fd, saved));
    } catch (error) {
      this.end = 0;
      if (error instanceof DamagedCheckpoint || error instanceof UserError) throw error;
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
      throw new UserError(`${this.path}: cannot read it: ${reasonOf(error)}. Fix that, or give another --state-dir.`);
    }
  }

  /** Saves what changed. If it throws, nothing is lost: the changes wait for the next call. */
  commit(saved: Saved, mayRewrite = true): void {
    if (this.exists && !this.hasEntries && !hasChanges(saved) && existsSync(this.path)) return;
    const isLogLong = this.end - this.snapshotEnd > Math.max(MIN_LOG_BYTES, this.snapshotEnd);
    if (isLogLong && mayRewrite && this.tryToRewrite(saved)) return;
    if (!this.append(() => encodeChanges(saved, false))) this.rewrite(saved);
    markSaved(saved);
    this.hasEntries = false;
  }

  /** Makes an entry durable before it is acted on. The next commit must hold its effects, and replaces it. */
  journal(entry: Entry, saved: Saved): void {
    const parts = encodeEntry(entry);
    if (!this.append(() => parts)) {
      this.rewrite(saved);
      if (!this.append(() => parts)) throw new Error('the checkpoint was changed by another program');
    }
    this.hasEntries = true;
  }

  /** Throws unless the file can grow. A crash half-way leaves zeros at its end, which a load ignores. */
  requireRoom(): void {
    withDescriptor(this.path, 'r+', (fd) => {
      this.requireSoleWriter(fd);
      try {
        writeAt(fd, this.end, [Buffer.alloc(ROOM_BYTES)]);
        fdatasyncSync(fd);
      } finally {
        ftruncateSync(fd, this.end);
      }
    });
  }

  /**
   * The folder's lock cannot be taken on every disk, and is not seen from another host. So before each write, this
   * throws if the file holds a frame that this process has neither read nor written, which the write would erase.
   */
  private requireSoleWriter(fd: number): void {
    const isForeign = (found?: Buffer, own?: Buffer): boolean => found !== undefined && !own?.equals(found);
    const next = this.exists ? headerAt(fd, this.end) : undefined;
    if (isForeign(headerAt(fd), this.own.snapshot) || isForeign(next, this.own.unfinished)) {
      throw new Error('another collector has written to it. Stop one of the two, and restart the other');
    }
  }

  /** Keeps a checkpoint that could not be loaded, under a new name. */
  private setAside(): void {
    writeFileSync(this.marker, '', { mode: OWNER_ONLY });
    renameSync(this.path, `${this.path}.damaged-${new Date().toISOString().replaceAll(':', '-')}`);
  }

  private read(fd: number, saved: Saved): Entry[] {
    this.own = { snapshot: headerAt(fd) };
    const version = readVersion(fd);
    if (version > VERSION) {
      throw new UserError(
        `${this.path} has format ${version}, from a newer release; this one reads format ${VERSION}. Upgrade, or give another --state-dir.`,
      );
    }
    this.isOlderFormat = version < VERSION;
    let entries: Entry[] = [];
    for (const { payload, end } of readFrames(fd)) {
      const entry = applyRecord(saved, payload);
      if (entry === undefined) entries = [];
      else entries.push(entry as Entry);
      this.snapshotEnd ||= end;
      this.end = end;
    }
    if (this.end === 0) throw new DamagedCheckpoint('its snapshot is cut short');
    this.own.unfinished = headerAt(fd, this.end);
    markSaved(saved);
    this.hasEntries = entries.length > 0;
    return entries;
  }

  /** Returns false if there is no file to add to, as when someone has deleted it. */
  private append(encode: () => Part[]): boolean {
    if (this.end === 0 || !existsSync(this.path)) return false;
    return withDescriptor(this.path, 'r+', (fd) => {
      const frame = framed(encode());
      this.requireSoleWriter(fd);
      const { size } = fstatSync(fd);
      if (size < this.end) return false;
      try {
        // What is added is in today's format, so an earlier release must refuse the file from here on.
        if (this.isOlderFormat) writeAt(fd, 0, [FIRST_LINE]);
        this.isOlderFormat = false;
        if (size > this.end) ftruncateSync(fd, this.end);
        this.own.unfinished = frame[0];
        const end = writeAt(fd, this.end, frame);
        fdatasyncSync(fd);
        this.end = end;
        this.own.unfinished = undefined;
        return true;
      } catch (error) {
        // The caller is told that this was not stored, so a restart must not find part or all of it.
        ftruncateSync(fd, this.end);
        throw error;
      }
    });
  }

  /** Returns false if it fails. A nearly full disk may have no room for a second snapshot, and still have room for the log. */
  tryToRewrite(saved: Saved): boolean {
    try {
      this.rewrite(saved);
      return true;
    } catch {
      this.snapshotEnd = this.end;
      return false;
    }
  }

  private rewrite(saved: Saved): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const requireOwnFile = (): void => {
      if (existsSync(this.path)) withDescriptor(this.path, 'r', (fd) => this.requireSoleWriter(fd));
    };
    requireOwnFile();
    if (this.end === 0 && existsSync(this.path)) this.setAside();
    const temporary = `${this.path}.new`;
    const snapshot = framed(encodeChanges(saved, true));
    try {
      const end = withDescriptor(temporary, 'w', (fd) => {
        const written = writeAt(fd, 0, [FIRST_LINE, ...snapshot]);
        fsyncSync(fd);
        return written;
      });
      requireOwnFile();
      renameSync(temporary, this.path);
      this.own = { snapshot: snapshot[0] };
      this.snapshotEnd = end;
      this.end = end;
    } finally {
      rmSync(temporary, { force: true });
    }
    markSaved(saved);
    this.hasEntries = false;
    writeFileSync(this.marker, '', { mode: OWNER_ONLY });
    if (process.platform !== 'win32') withDescriptor(this.folder, 'r', fsyncSync);
  }
}
