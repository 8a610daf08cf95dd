// The checkpoint file: one line that names its version, then checksummed frames.
import { fstatSync, readSync, writeSync } from 'node:fs';
import { crc32 } from 'node:zlib';

/** Format 2 has counters by user and team. A reader of format 1 would serve those as duplicate series. */
export const VERSION = 2;
const SIGNATURE = 'agent-state-metrics checkpoint';
export const FIRST_LINE = Buffer.from(`${SIGNATURE} ${VERSION}\n`);

/** The payload's length and checksum, then a checksum of those two. */
const HEADER_BYTES = 12;

export class DamagedCheckpoint extends Error {
  override readonly name = 'DamagedCheckpoint';
}

/** Text is written as UTF-8. */
export type Part = Uint8Array | string;

/** Reused for encoding text, since many large short-lived buffers fragment the C heap, which then never shrinks. */
let scratch: Buffer | undefined;

/** Valid until the next call. */
export function bytesOf(part: Part): Uint8Array {
  if (typeof part !== 'string') return part;
  scratch ??= Buffer.allocUnsafeSlow(256 * 1024);
  return Buffer.byteLength(part) <= scratch.length ? scratch.subarray(0, scratch.write(part)) : Buffer.from(part);
}

export function framed(parts: readonly Part[]): [header: Buffer, ...Part[]] {
  const header = Buffer.alloc(HEADER_BYTES);
  let length = 0;
  let checksum = 0;
  for (const part of parts) {
    const bytes = bytesOf(part);
    length += bytes.length;
    if (bytes.length > 0) checksum = crc32(bytes, checksum);
  }
  header.writeUInt32LE(length, 0);
  header.writeUInt32LE(checksum, 4);
  header.writeUInt32LE(crc32(header.subarray(0, 8)), 8);
  return [header, ...parts];
}

/** Returns the offset after the last byte written. */
export function writeAt(fd: number, offset: number, parts: readonly Part[]): number {
  let at = offset;
  for (const part of parts) {
    const bytes = bytesOf(part);
    for (let done = 0; done < bytes.length; ) done += writeSync(fd, bytes, done, bytes.length - done, at + done);
    at += bytes.length;
  }
  return at;
}

function readAt(fd: number, offset: number, length: number): Buffer {
  // A buffer of its own, so that typed arrays can be laid over it.
  const bytes = Buffer.allocUnsafeSlow(length);
  let done = 0;
  for (let count = 1; done < length && count > 0; done += count) {
    count = readSync(fd, bytes, done, length - done, offset + done);
  }
  return bytes.subarray(0, done);
}

export function readVersion(fd: number): number {
  const version = new RegExp(`^${SIGNATURE} (\\d+)\\n`).exec(readAt(fd, 0, 64).toString('latin1'))?.[1];
  if (version === undefined) throw new DamagedCheckpoint('its first line is not that of a checkpoint');
  return Number(version);
}

/** The header of the frame at `at`, or undefined if what is there is none. It tells one frame from any other. */
export function headerAt(fd: number, at = FIRST_LINE.length): Buffer | undefined {
  const header = readAt(fd, at, HEADER_BYTES);
  return header.length === HEADER_BYTES && header.readUInt32LE(8) === crc32(header.subarray(0, 8)) ? header : undefined;
}

/** Stops quietly at a last frame that a crash cut short, since nothing in it was acknowledged. */
export function* readFrames(fd: number): Generator<{ payload: Buffer; end: number }> {
  const { size } = fstatSync(fd);
  for (let at = FIRST_LINE.length; at + HEADER_BYTES <= size; ) {
    const header = headerAt(fd, at);
    if (!header) {
      // After a power cut, a file can be longer than what reached the disk.
      if (readAt(fd, at, size - at).every((byte) => byte === 0)) return;
      throw new DamagedCheckpoint(`bad frame header at byte ${at}`);
    }
    const end = at + HEADER_BYTES + header.readUInt32LE(0);
    if (end > size) return;
    const payload = readAt(fd, at + HEADER_BYTES, end - at - HEADER_BYTES);
    if (crc32(payload) !== header.readUInt32LE(4)) {
      if (end === size && payload.subarray(-16).every((byte) => byte === 0)) return;
      throw new DamagedCheckpoint(`bad checksum in the frame at byte ${at}`);
    }
    yield { payload, end };
    at = end;
  }
}
