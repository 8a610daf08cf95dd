// Keeps each cursor with its file through moves, rotation, compression, truncation and restoring.
import { type Stats, statSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { statIfThere, withFile } from '../../base/paths.ts';
import { type Cursors, MOVE_MS, originAt, pathOf, unreadCursor } from './cursors.ts';
import { type Consumed, fingerprintOfAll, holds, inodeAt, inodeOf, openingOf } from './fingerprint.ts';
import { isCompressed, isRotationOf, livePath, logNameOf, unpackedPath } from './names.ts';
import { type Steps, type Survey, survey } from './read-compressed.ts';
import { type Cursor, isQuiet, type Rewrite } from './read-file.ts';
import { LONG_RUN } from './rewrites.ts';
import { Siblings } from './siblings.ts';
import { unpackedOpening } from './unpack.ts';

/** Its lines are read under another name, or it is too early to tell. It is to be looked at again. */
export const ALIAS = 'alias';

/** As `events.jsonl.1` is to `events.jsonl`, when it was copied from it. */
function isYoungerSibling(path: string, original: string): boolean {
  const born = (file: string): number => statIfThere(file)?.birthtimeMs ?? 0;
  return original !== '' && path.startsWith(original) && born(path) >= born(original);
}

/** `sed -i.bak` and editors keep the old file too, under a name that no rotation has. */
const isRotationName = (moved: string, path: string): boolean => !moved.startsWith(path) || isRotationOf(moved, path);

/** Compressing, restoring and `cp -p` keep a file's time, though some keep only whole seconds. */
function isSameTime(time: number, original: number): boolean {
  return Math.abs(time - original) < 1 || time === Math.floor(original / 1000) * 1000;
}

const timeOf = (path: string): number => attempt(() => statSync(path).mtimeMs) ?? Number.NaN;
const hasTimeOf = (path: string, { modified = 0 }: Cursor): boolean => isSameTime(timeOf(path), modified);
const isAsLate = (path: string, cursor: Cursor): boolean =>
  timeOf(path) > (cursor.modified ?? 0) || hasTimeOf(path, cursor);

function hasLeft(key: string, cursor: Cursor): boolean {
  if (cursor.missingSince !== undefined) return true;
  return isCompressed(key) ? inodeAt(key) !== cursor.inode : !holds(key, cursor);
}

/**
 * A cursor's checksums are taken after its lines are read. If the file was copied and truncated in between, they match
 * nothing, and the copy would be read from its start. Only a file that is being written is worth the look.
 */
export function wasTruncatedUnder(path: string, { inode, offset, modified = 0 }: Cursor): boolean {
  const stats = Date.now() - modified < MOVE_MS ? statIfThere(path) : undefined;
  return stats !== undefined && stats.size < offset && inodeOf(stats) === inode;
}

export class Claims {
  private readonly siblings = new Siblings((path) => this.cursors.has(path));

  constructor(private readonly cursors: Cursors) {}

  /**
   * The file at `path` is gone, or is not the one that was being read. Returns the files beside it that may hold its
   * last lines, or lines that were written after those and rotated too.
   */
  displace(path: string): string[] {
    const { cursors } = this;
    const cursor = cursors.get(path);
    if (!cursor) return [];
    if (isCompressed(path)) return this.displaceCompressed(path, cursor);
    const inode = inodeAt(path);
    const isWorthALook = inode !== undefined || Date.now() - (cursor.modified ?? 0) < 86_400_000;
    const siblings = isWorthALook && cursor.offset > 0 ? this.siblings.of(path, cursor.inode) : [];
    const rotations = isWorthALook ? this.rotationsSince(path, cursor) : [];
    const later = [
      ...new Set([...rotations, ...siblings.filter((sibling) => this.isPackedSince(sibling, path, cursor))]),
    ];
    const renamed = siblings.find((sibling) => inodeAt(sibling) === cursor.inode && holds(sibling, cursor));
    const isPacked = later.some((sibling) => this.mayBePackedCopy(sibling, cursor));
    if (!renamed && !isPacked && inode && holds(path, cursor)) {
      // Rewritten in place of itself, as editors and `rsync` do.
      cursors.set(path, { ...cursor, inode });
      return [];
    }
    const moved = renamed ?? siblings.find((sibling) => this.isCopy(sibling, path, cursor));
    if (moved) cursors.move(path, moved);
    else cursors.setAside(path);
    this.succeed(path, cursor, moved ? isRotationName(moved, path) : isPacked);
    return moved ? [moved, ...later.filter((sibling) => sibling !== moved)] : later;
  }

  /** The rotations of the log at `path` that were written no earlier than what its cursor has read. */
  rotationsSince(path: string, cursor: Cursor): string[] {
    if (cursor.modified === undefined) return [];
    const live = livePath(path);
    return this.siblings.of(path).filter((sibling) => isRotationOf(sibling, live) && isAsLate(sibling, cursor));
  }

  /**
   * For a plain file of which nothing has been read: the cursor that it had under another name, or `ALIAS` if it is a
   * link or a backup of a file that is being read. `seen` has its inode and first line, where those are already known.
   */
  claim(path: string, seen?: Cursor): Cursor | typeof ALIAS {
    const { cursors } = this;
    const inode = seen?.inode ?? inodeAt(path) ?? '';
    // A file that was seen empty is being filled, however like an earlier one it may turn out.
    const mayHaveMoved = cursors.get(path)?.inode === undefined;
    const sameInode = cursors.withInode(inode);
    const known = sameInode === undefined ? undefined : cursors.get(sameInode);
    if (sameInode !== undefined && known && holds(path, known)) {
      if (known.missingSince === undefined && inodeAt(sameInode) === inode) return ALIAS;
      if (mayHaveMoved) return this.take(sameInode, path);
    }
    const opening = seen?.opening ?? withFile(path, openingOf);
    for (const key of cursors.alike(path, opening)) {
      const cursor = cursors.get(key) as Cursor;
      const former = pathOf(key);
      if (former === path) continue;
      if (former === '' || isCompressed(former) || isRotationOf(former, path)) {
        // Long after a deletion, or in a log that was rotated, equal content alone is a file that begins alike.
        const isFree = unpackedPath(former) === path || hasLeft(key, cursor);
        if (isFree && hasTimeOf(path, cursor) && holds(path, cursor)) return cursors.move(key, path);
        continue;
      }
      const isBackup = isYoungerSibling(path, former) && inodeAt(former) === cursor.inode;
      if (!hasLeft(key, cursor)) {
        if (isBackup && holds(former, fingerprintOfAll(path))) return ALIAS;
      } else if (holds(path, cursor)) {
        if (mayHaveMoved || isBackup) return this.take(key, path);
      } else if (isBackup) {
        // The original was read further than this copy goes, between the copying and the truncation.
        const whole = fingerprintOfAll(path);
        if (whole.offset < cursor.offset) return { ...cursor, ...whole, inode };
      }
    }
    return (mayHaveMoved && this.restore(path)) || this.start(path, opening);
  }

  /** As `claim`, for a compressed file, of which some may have been read. Comparing it takes unpacking it. */
  async *claimCompressed(path: string, stats: Stats): Steps<Cursor | typeof ALIAS> {
    const { cursors } = this;
    const inode = inodeOf(stats);
    if ((cursors.get(path)?.inode ?? inode) !== inode) this.displace(path);
    const sameInode = cursors.withInode(inode) ?? path;
    const known = cursors.get(sameInode);
    if (known?.offset && known.modified === stats.mtimeMs) {
      if (sameInode === path) return known;
      return hasLeft(sameInode, known) ? { ...cursors.move(sameInode, path), size: known.size } : ALIAS;
    }
    const opening = unpackedOpening(path);
    if (opening === undefined) return this.start(path, opening);
    const twin = cursors.get(unpackedPath(path));
    const isBeingPacked = twin?.opening === opening && !hasLeft(unpackedPath(path), twin) && !isQuiet({}, stats);
    if (isBeingPacked) return ALIAS;
    const compared = this.originalsOf(path, opening).map(([, cursor]) => cursor);
    if (compared.length === 0) return this.start(path, opening);
    const found = yield* survey(path, stats, compared);
    return found.isWhole || isQuiet({}, stats) ? this.adopt(path, stats, compared, found) : ALIAS;
  }

  /** Whether a compressed file that a thread has read from its start is like none that was read before. */
  isNew(path: string, { inode = '', opening }: Cursor): boolean {
    const { cursors } = this;
    const isKnown = cursors.has(path) || cursors.orphanOf(path) || cursors.withInode(inode);
    return !isKnown && cursors.alike(path, opening).length === 0;
  }

  /** A file's new name may be found before its old one is looked at. What now has the old name still needs its marks. */
  private take(key: string, path: string): Cursor {
    const cursor = this.cursors.get(key) as Cursor;
    const moved = this.cursors.move(key, path);
    if (cursor.missingSince === undefined && !isCompressed(key)) this.succeed(key, cursor, isRotationName(path, key));
    return moved;
  }

  /** Gives a cursor to the file, if any, that has taken the place of the one that `cursor` was reading. */
  private succeed(path: string, cursor: Cursor, isRotated: boolean): void {
    const inode = inodeAt(path);
    if (inode && isRotated) {
      this.cursors.set(path, this.successor(path, cursor, { rotatedOpening: cursor.opening }));
    } else if (inode) {
      const change = inode === cursor.inode ? 'cut' : 'replaced';
      this.cursors.set(path, { ...this.successor(path, cursor, { change }), origin: cursor.origin });
    }
  }

  /** Under its new name, the file finds its cursor by itself. */
  private displaceCompressed(path: string, cursor: Cursor): string[] {
    const hasInode = (sibling: string): boolean => inodeAt(sibling) === cursor.inode;
    const isTaken = cursor.offset > 0 && inodeAt(path) !== undefined;
    const renamed = isTaken ? this.siblings.of(path).filter(hasInode) : [];
    this.cursors.setAside(path);
    const rewrite = renamed.length > 0 ? { rotatedOpening: cursor.opening } : {};
    if (isTaken) this.cursors.set(path, this.successor(path, cursor, rewrite));
    return renamed;
  }

  /** The cursors of the files that a compressed one may have been made from, and its own. */
  private originalsOf(path: string, opening: number): [key: string, cursor: Cursor][] {
    const { cursors } = this;
    const orphans = [path, unpackedPath(path), livePath(path)].map((former) => cursors.orphanOf(former));
    return cursors.alike(path, opening).flatMap((key) => {
      const cursor = cursors.get(key) as Cursor;
      const isLikely = pathOf(key) ? path.startsWith(key) || hasLeft(key, cursor) : orphans.includes(key);
      return isLikely || (!pathOf(key) && hasTimeOf(path, cursor)) ? [[key, cursor]] : [];
    });
  }

  private adopt(path: string, stats: Stats, compared: Cursor[], { all, held }: Survey): Cursor | typeof ALIAS {
    const { offset: length, opening } = all;
    const isAmong = (list: Consumed[], { offset, ends }: Cursor): boolean =>
      list.some((each) => each.offset === offset && each.ends === ends);
    const originals = this.originalsOf(path, opening);
    const free = originals.filter(([key, cursor]) => key === path || hasLeft(key, cursor));
    // A file was read further, and then left, while this one was being unpacked.
    if (free.some(([, cursor]) => !isAmong(compared, cursor))) return ALIAS;
    const isSameAge = (cursor: Cursor): number => Number(hasTimeOf(path, cursor));
    const [best] = free
      .filter(([, cursor]) => isAmong(held, cursor))
      .sort(([, a], [key, b]) => isSameAge(b) - isSameAge(a) || b.offset - a.offset || (key === path ? 1 : -1));
    if (best) return this.take(best[0], path);

    const [, copied] = originals.find(([key, cursor]) => !hasLeft(key, cursor) && holds(key, all)) ?? [];
    if (!copied) {
      if (this.cursors.get(path)?.offset) this.displace(path);
      return this.start(path, opening);
    }
    if ((copied.size ?? copied.offset) < length) return ALIAS;
    return { ...unreadCursor(path), ...all, inode: inodeOf(stats), size: stats.size, modified: stats.mtimeMs };
  }

  /** The cursor that the path had, if its file is back. A few equal lines could also be those of a second run. */
  private restore(path: string): Cursor | undefined {
    const key = this.cursors.orphanOf(path);
    const cursor = key === undefined ? undefined : this.cursors.get(key);
    if (key === undefined || !cursor || !holds(path, cursor)) return undefined;
    return !cursor.marks || cursor.line >= LONG_RUN || hasTimeOf(path, cursor)
      ? this.cursors.move(key, path)
      : undefined;
  }

  /** A cursor at the file's start. It has the marks of the file that this one may be an edit or a part of. */
  private start(path: string, opening: number | undefined): Cursor {
    const { cursors } = this;
    const own = cursors.get(path);
    if (own?.marks || own?.offset) return own;
    const orphan = cursors.get(cursors.orphanOf(path) ?? '');
    if (orphan) return { ...this.successor(path, orphan, {}), origin: originAt(path, orphan) };
    const related = this.relatives(path, opening).findLast((key) => cursors.get(key)?.marks);
    return related ? this.successor(path, cursors.get(related) as Cursor, {}) : (own ?? unreadCursor(path));
  }

  /** The keys of the files that a new one may be an edit or a part of. The likeliest is last. */
  private relatives(path: string, opening: number | undefined): string[] {
    const isRelated = (key: string): boolean => key.includes('\0') || unpackedPath(key) === path;
    const alike = opening === undefined ? [] : this.cursors.alike(path, opening).filter(isRelated);
    const live = livePath(path);
    // A log may have been edited just before it was rotated, and `events.jsonl.new` may be about to replace `events.jsonl`.
    const original = live === path ? path.replace(/(?:\.[^./\\]+|~)$/, '') : this.cursors.orphanOf(live);
    return original === undefined ? alike : [...alike, original];
  }

  private successor(path: string, { marks, modified = 0 }: Cursor, rewrite: Rewrite): Cursor {
    if (marks === 0) return unreadCursor(path);
    // A release that kept no marks had read every event up to the file's time.
    const isUnmarked = marks === undefined && rewrite.rotatedOpening === undefined;
    const list = isUnmarked ? this.cursors.marks.create(modified) : marks;
    return list ? { ...unreadCursor(path), marks: list, rewrite } : unreadCursor(path);
  }

  private isCopy(sibling: string, path: string, cursor: Cursor): boolean {
    if (logNameOf(sibling) !== logNameOf(path) || isRotationOf(path, sibling)) return false;
    const own = this.cursors.get(sibling);
    return !(own && own.offset > 0 && holds(sibling, own)) && holds(sibling, cursor);
  }

  /** Some rotators put the date or number before the extension. Another log may be named so too, but begins otherwise. */
  private isPackedSince(sibling: string, path: string, cursor: Cursor): boolean {
    return logNameOf(sibling) === logNameOf(path) && isAsLate(sibling, cursor) && this.mayBePackedCopy(sibling, cursor);
  }

  private mayBePackedCopy(sibling: string, { opening }: Cursor): boolean {
    if (!isCompressed(sibling) || this.cursors.withInode(inodeAt(sibling) ?? '')) return false;
    return (unpackedOpening(sibling) ?? opening) === opening;
  }
}
