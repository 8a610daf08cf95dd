// Tells whether a file is the one that a cursor was reading, whatever it is called now.

import { fstatSync, readSync, type Stats } from 'node:fs';
import { basename } from 'node:path';
import { crc32 } from 'node:zlib';
import { attempt } from '../../base/errors.ts';
import { statIfThere, withFile } from '../../base/paths.ts';

/** Checksums of the first line's start, and of the first and last bytes that were consumed. */
export interface Fingerprint {
  opening: number;
  ends: number;
}

const SAMPLE_BYTES = 512;
const sample = Buffer.allocUnsafe(SAMPLE_BYTES);

/** Inode numbers are reused at once, so the time of birth is part of it, where the file system keeps one. */
export function inodeOf({ ino, birthtimeMs }: Stats): string {
  return `${ino}:${Math.floor(birthtimeMs)}`;
}

export function inodeAt(path: string): string | undefined {
  const stats = attempt(() => statIfThere(path));
  return stats?.isFile() ? inodeOf(stats) : undefined;
}

/** The part of a name that rotation and compression keep. */
export function stemOf(path: string): string {
  return basename(path).replace(/(?<=.)\..*$/, '');
}

function readSample(fd: number, from: number, length: number): Buffer {
  return sample.subarray(0, readSync(fd, sample, 0, length, from));
}

export function openingOf(fd: number): number {
  const bytes = readSample(fd, 0, SAMPLE_BYTES);
  const lineEnd = bytes.findIndex((byte) => byte === 0x0a || byte === 0x0d);
  return crc32(lineEnd < 0 ? bytes : bytes.subarray(0, lineEnd));
}

export function endsOf(fd: number, offset: number): number {
  const length = Math.min(offset, SAMPLE_BYTES);
  return crc32(readSample(fd, offset - length, length), crc32(readSample(fd, 0, length)));
}

/** What a cursor would hold after consuming the whole file. */
export function fingerprintOfAll(path: string): Fingerprint & { offset: number } {
  return withFile(path, (fd) => {
    const { size } = fstatSync(fd);
    return { offset: size, opening: openingOf(fd), ends: endsOf(fd, size) };
  });
}

/** Whether the file at `path` holds the bytes that the cursor has consumed. */
export function holds(path: string, cursor: Fingerprint & { offset: number }): boolean {
  return attempt(() => withFile(path, (fd) => endsOf(fd, cursor.offset))) === cursor.ends;
}
