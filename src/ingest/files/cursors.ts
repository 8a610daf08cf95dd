// The saved cursors, and the ways to look one up. `claims.ts` decides which file each belongs to.
import { hash64, shortHash } from '../../events/hash.ts';
import type { KeyValueTable } from '../../fold/table.ts';
import { ChecksumIndex, checksumOf } from './checksum-index.ts';
import { inodeAt } from './fingerprint.ts';
import { isMarkKey, Marks } from './marks.ts';
import { isCompressed, logNameOf, stemOf } from './names.ts';
import { type Cursor, newCursor } from './read-file.ts';

/** A file that is away for longer, and then comes back, is read again from its start. */
const REMEMBERED_MS = 30 * 86_400_000;
const MAX_ORPHANS = 20_000;
/** A file that has not turned up elsewhere this soon was deleted, and its cursor is left with nothing but numbers. */
export const MOVE_MS = 60_000;
/** Each new file is compared with the latest of those that have its name and first line. There may be thousands. */
const MAX_ALIKE = 16;

export function unreadCursor(path: string): Cursor {
  return newCursor(`${stemOf(path)}~${shortHash(path)}`);
}

/** Empty for the cursor of a deleted file. */
export function pathOf(key: string): string {
  return key.split('\0')[0] as string;
}

const hashOf = (path: string): string => hash64(path).join('-');

function pathHashOf(key: string): string {
  return key.startsWith('\0') ? (key.split('\0')[1] as string) : hashOf(pathOf(key));
}

/** Equal for files with the same name and first line, of which one may be a move or a copy of the other. */
function familyOf(path: string, opening: number): number {
  return checksumOf(logNameOf(path), opening);
}

/** The cursor's `origin`, with the part that was dropped when its file was deleted taken from the file at `path`. */
export function originAt(path: string, { origin, family }: Cursor): string {
  return family === undefined ? origin : stemOf(path) + origin;
}

/**
 * A cursor is kept under its file's path. An orphan, whose file has gone, is kept under that path and its inode, and
 * after `MOVE_MS` under a hash of the path.
 */
export class Cursors {
  readonly marks: Marks;
  private readonly byInode = new ChecksumIndex<string>(MAX_ALIKE);
  private readonly byFamily = new ChecksumIndex<string>(MAX_ALIKE);
  /** The latest orphan of each path. */
  private readonly byPathHash = new Map<string, string>();
  /** Orphans, oldest first, with the time since which each is one. */
  private readonly named = new Map<string, number>();
  private readonly nameless = new Map<string, number>();

  constructor(
    private readonly table: KeyValueTable<Cursor>,
    private readonly clock: () => number,
  ) {
    this.marks = new Marks(table);
    for (const key of table.keys()) {
      if (isMarkKey(key)) continue;
      const cursor = table.get(key) as Cursor;
      // A release saved no offset for a compressed file that it had read, and such a cursor would not follow a rename.
      if (cursor.offset === 0 && cursor.size && cursor.marks === undefined && isCompressed(key)) {
        cursor.offset = cursor.size;
        table.set(key, cursor);
      }
      this.index(key, cursor);
    }
  }

  get(key: string): Cursor | undefined {
    return this.table.get(key);
  }

  has(key: string): boolean {
    return this.table.has(key);
  }

  paths(): string[] {
    return [...this.table.keys()].filter((key) => !key.includes('\0'));
  }

  /** These three give keys. */
  withInode(inode: string): string | undefined {
    return this.byInode.get(checksumOf(inode)).findLast((key) => this.table.get(key)?.inode === inode);
  }

  alike(path: string, opening: number): string[] {
    return [...this.byFamily.get(familyOf(path, opening))];
  }

  orphanOf(path: string): string | undefined {
    return this.byPathHash.size > 0 ? this.byPathHash.get(hashOf(path)) : undefined;
  }

  set(key: string, cursor: Cursor): void {
    this.unindex(key);
    this.table.set(key, cursor);
    this.index(key, cursor);
  }

  delete(key: string): void {
    this.unindex(key);
    this.table.delete(key);
  }

  move(key: string, to: string): Cursor {
    const from = this.table.get(key) as Cursor;
    const origin = originAt(to, from);
    const cursor: Cursor = {
      ...from,
      origin,
      inode: inodeAt(to),
      size: undefined,
      missingSince: undefined,
      family: undefined,
      replayed: from.replayed ?? (from.detected === undefined ? newCursor(origin) : undefined),
    };
    this.delete(key);
    this.setAside(to);
    this.set(to, cursor);
    return cursor;
  }

  setAside(path: string): void {
    const cursor = this.table.get(path);
    if (!cursor) return;
    this.delete(path);
    if (cursor.offset > 0) this.setNewest(`${path}\0${cursor.inode}`, { ...cursor, missingSince: this.clock() });
  }

  /** Drops what has been kept long enough. It costs nothing while there is none. */
  expire(): void {
    const now = this.clock();
    for (const [key, since] of this.named) {
      if (Math.abs(now - since) < MOVE_MS) break;
      this.dropNames(key);
    }
    for (const [key, since] of this.nameless) {
      if (this.nameless.size <= MAX_ORPHANS && now - since < REMEMBERED_MS) break;
      this.delete(key);
    }
    this.marks.dropUnused();
  }

  /** Keeps only what recognises the file if it is restored. Its decoder's state can then be made again from its lines. */
  private dropNames(key: string): void {
    const cursor = this.table.get(key) as Cursor;
    const { offset, line, encoding, discarding, opening, ends, inode, size, modified, marks, missingSince } = cursor;
    const position = { offset, line, encoding, discarding, opening, ends };
    const origin = /~[0-9a-f]{8}$/.exec(cursor.origin)?.[0] ?? '';
    const family = familyOf(pathOf(key), opening);
    this.delete(key);
    const kept = { ...position, origin, family, inode, size, modified, marks, missingSince };
    this.setNewest(`\0${pathHashOf(key)}\0${inode}`, kept);
  }

  private setNewest(key: string, cursor: Cursor): void {
    this.delete(key);
    this.set(key, cursor);
  }

  private index(key: string, cursor: Cursor): void {
    const { missingSince, family, marks } = cursor;
    if (marks) this.marks.addUser(marks, 1);
    if (missingSince !== undefined) {
      (family === undefined ? this.named : this.nameless).set(key, missingSince);
      const other = this.byPathHash.get(pathHashOf(key));
      const isLatest = other === undefined || missingSince >= (this.table.get(other)?.missingSince ?? 0);
      if (isLatest) this.byPathHash.set(pathHashOf(key), key);
    }
    if (cursor.offset === 0) return;
    this.byInode.add(checksumOf(cursor.inode ?? ''), key);
    this.byFamily.add(family ?? familyOf(pathOf(key), cursor.opening), key);
  }

  private unindex(key: string): void {
    const cursor = this.table.get(key);
    if (!cursor) return;
    if (cursor.marks) this.marks.addUser(cursor.marks, -1);
    const isOrphan = this.named.delete(key) || this.nameless.delete(key);
    if (isOrphan && this.byPathHash.get(pathHashOf(key)) === key) this.byPathHash.delete(pathHashOf(key));
    this.byInode.remove(checksumOf(cursor.inode ?? ''), key);
    this.byFamily.remove(cursor.family ?? familyOf(pathOf(key), cursor.opening), key);
  }
}
