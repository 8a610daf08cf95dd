// What a file's name says of it: whether it is compressed, and which log it is a rotation of.
import { basename } from 'node:path';

/** Also those that cannot be unpacked, so that such a file is reported and not passed over. */
const COMPRESSED = /\.(?:gz|zstd?|xz|lzma|lz4?|lzo|bz2|Z|br|zip)$/;
/** As in `events.jsonl.1`, and with logrotate's `dateext`, `events.jsonl-20260105`. */
const ROTATED = /(?:[._-]\d[\dT_.-]*|\.old)$/;
/** A date before the extension, as in `events-20260105.jsonl`. */
const DATED = /[_-]\d{4}-?\d\d-?\d\d[\dT_-]*$/;

export function isCompressed(path: string): boolean {
  return COMPRESSED.test(path);
}

export function unpackedPath(path: string): string {
  return path.replace(COMPRESSED, '');
}

/** The path that a rotated or compressed log was written under. */
export function livePath(path: string): string {
  return unpackedPath(path).replace(ROTATED, '');
}

export function isRotationOf(path: string, live: string): boolean {
  const unpacked = unpackedPath(path);
  return path !== live && unpacked.startsWith(live) && unpacked.slice(live.length).replace(ROTATED, '') === '';
}

/** A name up to its first dot. */
export function stemOf(path: string): string {
  return basename(path).replace(/(?<=.)\..*$/, '');
}

/** The part of a name that rotation and compression keep. */
export function logNameOf(path: string): string {
  return stemOf(path).replace(DATED, '');
}

export const isDatabaseName = (path: string): boolean => /\.(?:db|sqlite3?)$/i.test(path);

/** A database, or one of the files that SQLite keeps beside it. None of them holds lines. */
export const isDatabasePart = (path: string): boolean => isDatabaseName(path.replace(/-(?:wal|shm|journal)$/, ''));
