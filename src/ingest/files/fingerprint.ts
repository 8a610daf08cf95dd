// Tells whether a file is the one that a cursor was reading, whatever it is called now.

import { fstatSync, readSync, type Stats } from 'node:fs';
import { crc32 } from 'node:zlib';
import { attempt } from '../../base/errors.ts';
import { statIfThere, withFile } from '../../base/paths.ts';

/** Checksums of the first line's start, and of the first and last bytes that were consumed. */
export interface Fingerprint {
  opening: number;
  ends: number;
}

export type Consumed = Fingerprint & { offset: number };

const SAMPLE_BYTES = 512;
const sample = Buffer.allocUnsafe(SAMPLE_BYTES);
const lastSample = Buffer.allocUnsafe(SAMPLE_BYTES);

/** Inode numbers are reused at once, so the time of birth is part of it, where the file system keeps one. */
export function inodeOf({ ino, birthtimeMs }: Stats): string {
  return `${ino}:${Math.floor(birthtimeMs)}`;
}

export function inodeAt(path: string): string | undefined {
  const stats = attempt(() => statIfThere(path));
  return stats?.isFile() ? inodeOf(stats) : undefined;
}

function readSample(fd: number, from: number, length: number, into = sample): Buffer {
  return into.subarray(0, readSync(fd, into, 0, length, from));
}

/** Valid until the next sample is read. */
export function startOf(fd: number): Buffer {
  return readSample(fd, 0, SAMPLE_BYTES);
}

export function openingIn(start: Buffer): number {
  const bytes = start.subarray(0, SAMPLE_BYTES);
  const lineEnd = bytes.findIndex((byte) => byte === 0x0a || byte === 0x0d);
  return crc32(lineEnd < 0 ? bytes : bytes.subarray(0, lineEnd));
}

export function openingOf(fd: number): number {
  return openingIn(startOf(fd));
}

function checksumOfEnds(first: Buffer, last: Buffer): number {
  return crc32(last, crc32(first));
}

function areEnds(ends: number, first: Buffer, last: Buffer): boolean {
  // The first release's cursors have the first bytes in place of the last, until their files are next read.
  return [last, first].some((bytes) => checksumOfEnds(first, bytes) === ends);
}

function samplesAt(fd: number, offset: number): [first: Buffer, last: Buffer] {
  const length = Math.min(offset, SAMPLE_BYTES);
  return [readSample(fd, 0, length), readSample(fd, offset - length, length, lastSample)];
}

export function endsOf(fd: number, offset: number): number {
  return checksumOfEnds(...samplesAt(fd, offset));
}

export function hasEnds(fd: number, { offset, ends }: Consumed): boolean {
  const [first, last] = samplesAt(fd, offset);
  return last.length === Math.min(offset, SAMPLE_BYTES) && areEnds(ends, first, last);
}

/** The same checksums, of bytes that pass by once. */
export class StreamSamples {
  length = 0;
  private start = Buffer.alloc(0);
  /** The latest piece, and a sample's worth before it. */
  private recent = Buffer.alloc(0);

  get opening(): number {
    return openingIn(this.start);
  }

  add(piece: Buffer): void {
    if (this.length < SAMPLE_BYTES) this.start = Buffer.concat([this.start, piece.subarray(0, SAMPLE_BYTES)]);
    this.recent = Buffer.concat([this.recent.subarray(-SAMPLE_BYTES), piece]);
    this.length += piece.length;
  }

  /** These take an offset in the latest piece. */
  endsAt(offset: number): number {
    return checksumOfEnds(...this.samplesAt(offset));
  }

  hasEnds({ offset, ends }: Consumed): boolean {
    return areEnds(ends, ...this.samplesAt(offset));
  }

  private samplesAt(offset: number): [first: Buffer, last: Buffer] {
    const length = Math.min(offset, SAMPLE_BYTES);
    const end = this.recent.length - (this.length - offset);
    return [this.start.subarray(0, length), this.recent.subarray(end - length, end)];
  }
}

/** What a cursor would hold after consuming the whole file. */
export function fingerprintOfAll(path: string): Consumed {
  return withFile(path, (fd) => {
    const { size } = fstatSync(fd);
    return { offset: size, opening: openingOf(fd), ends: endsOf(fd, size) };
  });
}

/** Whether the file at `path` holds the bytes that the cursor has consumed. */
export function holds(path: string, cursor: Consumed): boolean {
  return attempt(() => withFile(path, (fd) => hasEnds(fd, cursor))) === true;
}
