// Keeps each cursor with its file through moves, rotation and truncation.
import { statIfThere, withFile } from '../../base/paths.ts';
import type { KeyValueTable } from '../../fold/table.ts';
import { ChecksumIndex, checksumOf } from './checksum-index.ts';
import { fingerprintOfAll, holds, inodeAt, inodeOf, openingOf, stemOf } from './fingerprint.ts';
import type { Cursor } from './read-file.ts';
import { Siblings } from './siblings.ts';

/** A file that is away for longer, and then comes back, is read again from its start. */
const REMEMBERED_MS = 30 * 86_400_000;
const MAX_ORPHANS = 20_000;
/** Equal content proves a move only this soon after the original went. Later it is a file that begins alike. */
const MOVE_MS = 60_000;
/** Each new file is compared with the latest of those that have its name and first line. There may be thousands. */
const MAX_ALIKE = 16;

/** As `events.jsonl.1` is to `events.jsonl`, when it was copied from it. */
function isYoungerSibling(path: string, original: string): boolean {
  const born = (file: string): number => statIfThere(file)?.birthtimeMs ?? 0;
  return path.startsWith(original) && born(path) >= born(original);
}

/**
 * A cursor's checksums are taken after its lines are read. If the file was copied and truncated in between, they match
 * nothing, and the copy would be read from its start. Only a file that is being written is worth the look.
 */
export function wasTruncatedUnder(path: string, { inode, offset, modified = 0 }: Cursor): boolean {
  const stats = Date.now() - modified < MOVE_MS ? statIfThere(path) : undefined;
  return stats !== undefined && stats.size < offset && inodeOf(stats) === inode;
}

function pathOf(key: string): string {
  return key.split('\0')[0] as string;
}

/** Equal for files with the same stem and first line, of which one may be a move or a copy of the other. */
function openingKey(key: string, opening: number): number {
  return checksumOf(stemOf(pathOf(key)), opening);
}

/** A cursor is kept under its file's path. An orphan, whose file has gone, is kept under that path and its inode. */
export class Cursors {
  private readonly byInode = new ChecksumIndex<string>(MAX_ALIKE);
  private readonly byOpening = new ChecksumIndex<string>(MAX_ALIKE);
  private readonly orphans = new Set<string>();
  private readonly siblings = new Siblings((path) => this.table.has(path));

  constructor(private readonly table: KeyValueTable<Cursor>) {
    for (const [key, cursor] of table) this.index(key, cursor);
  }

  get(path: string): Cursor | undefined {
    return this.table.get(path);
  }

  paths(): string[] {
    return [...this.table.keys()].filter((key) => !this.orphans.has(key));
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
    const siblings = cursor.offset > 0 && (inode || isRecent) ? this.siblings.of(path, cursor.inode) : [];
    const renamed = siblings.find((sibling) => inodeAt(sibling) === cursor.inode && holds(sibling, cursor));
    if (!renamed && inode && holds(path, cursor)) {
      // Rewritten in place of itself, as editors and `rsync` do.
      this.set(path, { ...cursor, inode });
      return undefined;
    }
    const rotated = renamed ?? siblings.find((sibling) => this.isCopy(sibling, path, cursor));
    if (rotated) this.move(path, rotated);
    else this.setAside(path);
    return rotated;
  }

  /**
   * For a file of which nothing has been read: the cursor that it had under another name, or `alias` if it is a link or
   * a backup of a file that is being read. `seen` has its inode and first line, where those are already known.
   */
  claim(path: string, seen?: Cursor): Cursor | 'alias' | undefined {
    const inode = seen?.inode ?? inodeAt(path) ?? '';
    // A file that was seen empty is being filled, however like an earlier one it may turn out.
    const mayHaveMoved = !this.table.has(path);
    const sameInode = this.byInode.get(checksumOf(inode)).findLast((key) => this.table.get(key)?.inode === inode);
    const known = sameInode === undefined ? undefined : this.table.get(sameInode);
    if (sameInode !== undefined && known && holds(path, known)) {
      if (!this.orphans.has(sameInode) && inodeAt(sameInode) === inode) return 'alias';
      if (mayHaveMoved) return this.move(sameInode, path);
    }
    for (const key of this.byOpening.get(openingKey(path, seen?.opening ?? withFile(path, openingOf)))) {
      const cursor = this.table.get(key) as Cursor;
      const former = pathOf(key);
      if (former === path || (cursor.missingSince && Date.now() - cursor.missingSince >= MOVE_MS)) continue;
      const hasLeft = cursor.missingSince !== undefined || !holds(former, cursor);
      const isBackup = isYoungerSibling(path, former) && inodeAt(former) === cursor.inode;
      if (!hasLeft) {
        if (isBackup && holds(former, fingerprintOfAll(path))) return 'alias';
      } else if (holds(path, cursor)) {
        if (mayHaveMoved || isBackup) return this.move(key, path);
      } else if (isBackup) {
        // The original was read further than this copy goes, between the copying and the truncation.
        const whole = fingerprintOfAll(path);
        if (whole.offset < cursor.offset) return { ...cursor, ...whole, inode };
      }
    }
    return undefined;
  }

  private isCopy(sibling: string, path: string, cursor: Cursor): boolean {
    if (stemOf(sibling) !== stemOf(path)) return false;
    const own = this.table.get(sibling);
    return !(own && own.offset > 0 && holds(sibling, own)) && holds(sibling, cursor);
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
    for (const key of this.orphans) {
      const age = Date.now() - (this.table.get(key)?.missingSince ?? 0);
      if (this.orphans.size <= MAX_ORPHANS && age < REMEMBERED_MS) break;
      this.delete(key);
    }
  }

  private index(key: string, cursor: Cursor): void {
    if (cursor.missingSince !== undefined) this.orphans.add(key);
    if (cursor.offset === 0) return;
    this.byInode.add(checksumOf(cursor.inode ?? ''), key);
    this.byOpening.add(openingKey(key, cursor.opening), key);
  }

  private unindex(key: string): void {
    const cursor = this.table.get(key);
    if (!cursor) return;
    this.orphans.delete(key);
    this.byInode.remove(checksumOf(cursor.inode ?? ''), key);
    this.byOpening.remove(openingKey(key, cursor.opening), key);
  }
}
