// Keeps each cursor with its file through moves, rotation and truncation.
import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Table } from '../fold/table.ts';
import { holds, inodeOf, openingOf, statIfThere, stemOf, withFile } from './fingerprint.ts';
import type { Cursor } from './read-file.ts';

/** A file that is away for longer, and then comes back, is read again from its start. */
const REMEMBERED_MS = 30 * 86_400_000;
const MAX_STRAYS = 20_000;
/** Equal content proves a move only this soon after the original went. Later it is a file that begins alike. */
const MOVE_MS = 60_000;
const MAX_SIBLINGS = 1000;

function inodeAt(path: string): string | undefined {
  try {
    const stats = statIfThere(path);
    return stats?.isFile() ? inodeOf(stats) : undefined;
  } catch {
    return undefined;
  }
}

/** A cursor is kept under its file's path. A stray, whose file has gone, is kept under that path and its inode. */
export class Cursors {
  private readonly byInode = new Map<string | undefined, string>();
  private readonly byOpening = new Map<number, Set<string>>();
  private readonly strays = new Set<string>();

  constructor(private readonly table: Table<Cursor>) {
    for (const [key, cursor] of table) this.index(key, cursor);
  }

  get(path: string): Cursor | undefined {
    return this.table.get(path);
  }

  paths(): string[] {
    return [...this.table.keys()].filter((key) => !this.strays.has(key));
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

  /**
   * The file at `path` is gone, or is not the one that was being read. Returns the path beside it that the old
   * file has taken, if it was rotated, so that its last lines can still be read.
   */
  displace(path: string): string | undefined {
    const cursor = this.table.get(path);
    if (!cursor) return undefined;
    const inode = inodeAt(path);
    const isRecent = Date.now() - (cursor.modified ?? 0) < 86_400_000;
    const siblings = cursor.offset > 0 && (inode || isRecent) ? this.siblingsOf(path) : [];
    const renamed = siblings.find((sibling) => inodeAt(sibling) === cursor.inode && holds(sibling, cursor));
    if (!renamed && inode && holds(path, cursor)) {
      // Rewritten in place of itself, as editors and `rsync` do.
      this.set(path, { ...cursor, inode });
      return undefined;
    }
    const heir = renamed ?? siblings.find((sibling) => this.isCopy(sibling, path, cursor));
    if (heir) this.move(path, heir);
    else this.setAside(path);
    return heir;
  }

  /** For a file with no cursor: the one it had under another name, or `alias` if it is still read under that name. */
  claim(path: string, inode: string): Cursor | 'alias' | undefined {
    const namesake = this.byInode.get(inode);
    const known = namesake === undefined ? undefined : this.table.get(namesake);
    if (namesake !== undefined && known && holds(path, known)) {
      return !this.strays.has(namesake) && inodeAt(namesake) === inode ? 'alias' : this.move(namesake, path);
    }
    for (const key of this.byOpening.get(withFile(path, openingOf)) ?? []) {
      const cursor = this.table.get(key) as Cursor;
      const [former = key] = key.split('\0');
      if (former === path || stemOf(former) !== stemOf(path)) continue;
      const hasLeft = cursor.missingSince ? Date.now() - cursor.missingSince < MOVE_MS : !holds(former, cursor);
      if (hasLeft && holds(path, cursor)) return this.move(key, path);
    }
    return undefined;
  }

  private isCopy(sibling: string, path: string, cursor: Cursor): boolean {
    if (stemOf(sibling) !== stemOf(path)) return false;
    const own = this.table.get(sibling);
    return !(own && own.offset > 0 && holds(sibling, own)) && holds(sibling, cursor);
  }

  private siblingsOf(path: string): string[] {
    try {
      const all = readdirSync(dirname(path)).map((name) => join(dirname(path), name));
      const mayBeHeir = (other: string): boolean => !this.table.has(other) || stemOf(other) === stemOf(path);
      return all.filter((other) => other !== path && mayBeHeir(other)).slice(0, MAX_SIBLINGS);
    } catch {
      return [];
    }
  }

  private move(from: string, to: string): Cursor {
    const cursor = {
      ...(this.table.get(from) as Cursor),
      inode: inodeAt(to),
      size: undefined,
      missingSince: undefined,
    };
    this.delete(from);
    this.setAside(to);
    this.set(to, cursor);
    return cursor;
  }

  private setAside(path: string): void {
    const cursor = this.table.get(path);
    if (!cursor) return;
    this.delete(path);
    if (cursor.offset > 0) this.set(`${path}\0${cursor.inode}`, { ...cursor, missingSince: Date.now() });
    for (const key of this.strays) {
      const age = Date.now() - (this.table.get(key)?.missingSince ?? 0);
      if (this.strays.size <= MAX_STRAYS && age < REMEMBERED_MS) break;
      this.delete(key);
    }
  }

  private index(key: string, cursor: Cursor): void {
    if (cursor.missingSince !== undefined) this.strays.add(key);
    if (cursor.offset === 0) return;
    this.byInode.set(cursor.inode, key);
    this.byOpening.set(cursor.opening, (this.byOpening.get(cursor.opening) ?? new Set<string>()).add(key));
  }

  private unindex(key: string): void {
    const cursor = this.table.get(key);
    if (!cursor) return;
    this.strays.delete(key);
    if (this.byInode.get(cursor.inode) === key) this.byInode.delete(cursor.inode);
    const alike = this.byOpening.get(cursor.opening);
    if (alike?.delete(key) && alike.size === 0) this.byOpening.delete(cursor.opening);
  }
}
