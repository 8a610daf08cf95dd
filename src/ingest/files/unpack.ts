// Compressed files as bytes, a little at a time. No descriptor is held between two pieces.
import { once } from 'node:events';
import { fstatSync, readSync } from 'node:fs';
import { constants, createGunzip, gunzipSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import { BadRecord, PastLimit } from '../../agents/kit/agent.ts';
import { attempt } from '../../base/errors.ts';
import { withFile } from '../../base/paths.ts';
import { MAX_LINE_BYTES } from '../lines.ts';
import { inodeOf, openingIn } from './fingerprint.ts';

const MAX_RATIO = 200;
const MAX_WINDOW_BYTES = 64 * 1024 * 1024;
/** Holds a whole zstd block, which is the least that can be unpacked. */
const CHUNK_BYTES = 256 * 1024;
/** How much is unpacked at once. At the format's highest ratio, each gives 8 MB. */
const SLICE_BYTES = { gzip: 8192, zstd: 256 };
const LONGEST_ZSTD_HEADER = 18;

/** The first bytes of each format, in hex. They decide, since logrotate names whatever it compresses `.gz`. */
const MAGIC = {
  gzip: /^1f8b/,
  zstd: /^(?:28b52ffd|5.2a4d18)/,
  xz: /^fd377a58/,
  bzip2: /^425a683/,
  lz4: /^04224d18/,
  lzip: /^4c5a4950/,
  lzop: /^894c5a4f/,
  compress: /^1f9d/,
  zip: /^504b0304/,
};
const MAGIC_BYTES = 4;

type Readable = keyof typeof SLICE_BYTES;

export class UnknownCompression extends Error {
  override readonly name = 'UnknownCompression';
}

/** A file that was replaced while it was being unpacked. */
export class Replaced extends Error {
  override readonly name = 'Replaced';
  override readonly message = 'it was replaced while being read';
}

export function compressionOf(start: Buffer): string | undefined {
  const hex = start.toString('hex', 0, MAGIC_BYTES);
  return Object.entries(MAGIC).find(([, magic]) => magic.test(hex))?.[0];
}

function readableFormat(start: Buffer): Readable {
  const format = compressionOf(start);
  if (format === 'gzip' || format === 'zstd') return format;
  if (start.length < MAGIC_BYTES) throw new BadRecord('the compressed data is cut short');
  throw new UnknownCompression(`only gzip and zstd can be unpacked, and this is ${format ?? 'neither'}`);
}

export function requireKnownCompression(path: string): void {
  const start = chunkAt(path, 0, undefined, MAGIC_BYTES);
  if (start.length >= MAGIC_BYTES) readableFormat(start);
}

/** The memory that the first frame asks for: https://www.rfc-editor.org/rfc/rfc8878#section-3.1.1.1 */
function windowOf(start: Buffer): number {
  const header = Buffer.concat([start], LONGEST_ZSTD_HEADER);
  if (header[0] !== 0x28) return 0;
  const flags = header.readUInt8(4);
  const isSingleSegment = (flags & 0x20) !== 0;
  if (!isSingleSegment) return 2 ** (10 + (header.readUInt8(5) >> 3)) * (1 + (header.readUInt8(5) & 7) / 8);
  const dictionaryIdBytes = (1 << (flags & 3)) >> 1;
  return header.readUIntLE(5 + dictionaryIdBytes, Math.min(6, 1 << (flags >> 6)));
}

/** Takes the next slice, or an empty one at the end, and adds what that unpacks to `pieces`. */
type Unpacker = (slice: Buffer) => Promise<unknown> | undefined;

function zstdUnpacker(start: Buffer, pieces: Buffer[]): Unpacker {
  if (windowOf(start) > MAX_WINDOW_BYTES) {
    throw new PastLimit('unpacked_size', `the zstd window is over the limit of ${MAX_WINDOW_BYTES / 2 ** 20} MB`);
  }
  const stream = new Decompress((bytes) => pieces.push(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)));
  return (slice) => void stream.push(slice, slice.length === 0);
}

function gzipUnpacker(pieces: Buffer[]): Unpacker {
  const stream = createGunzip({ chunkSize: CHUNK_BYTES }).on('data', (piece) => pieces.push(piece));
  const ended = once(stream, 'end');
  return (slice) => {
    const written = new Promise((done) => (slice.length > 0 ? stream.write(slice, done) : stream.end()));
    return Promise.race([ended, written]);
  };
}

function chunkAt(path: string, at: number, inode?: string, length = CHUNK_BYTES): Buffer {
  return withFile(path, (fd) => {
    const stats = fstatSync(fd);
    if (inode !== undefined && inodeOf(stats) !== inode) throw new Replaced();
    const chunk = Buffer.allocUnsafe(Math.max(0, Math.min(length, stats.size - at)));
    return chunk.subarray(0, readSync(fd, chunk, 0, chunk.length, at));
  });
}

function* slicesOf(path: string, inode: string, first: Buffer, length: number): Generator<Buffer> {
  let read = 0;
  for (let chunk = first; chunk.length > 0; chunk = chunkAt(path, read, inode)) {
    for (let at = 0; at < chunk.length; at += length) yield chunk.subarray(at, at + length);
    read += chunk.length;
  }
  yield Buffer.alloc(0);
}

/** Throws `BadRecord` for data that is damaged, cut short or past a limit, after what came before that. */
export async function* unpack(path: string, inode: string, size: number): AsyncGenerator<Buffer> {
  const start = chunkAt(path, 0, inode);
  const format = readableFormat(start);
  const pieces: Buffer[] = [];
  const push = format === 'gzip' ? gzipUnpacker(pieces) : zstdUnpacker(start, pieces);
  let room = MAX_LINE_BYTES + MAX_RATIO * size;
  for (const slice of slicesOf(path, inode, start, SLICE_BYTES[format])) {
    let isDamaged = false;
    try {
      const pending = push(slice);
      if (pending) await pending;
    } catch {
      isDamaged = true;
    }
    for (const piece of pieces.splice(0)) {
      room -= piece.length;
      if (room < 0) throw new PastLimit('unpacked_size', `it unpacks past the limit of ${MAX_RATIO} times its size`);
      yield piece;
    }
    if (isDamaged) throw new BadRecord(`the ${format} data is cut short or damaged`);
  }
}

function firstPiece(start: Buffer): Buffer | undefined {
  const format = readableFormat(start);
  const length = SLICE_BYTES[format];
  if (format === 'gzip') return gunzipSync(start.subarray(0, length), { finishFlush: constants.Z_SYNC_FLUSH });
  const pieces: Buffer[] = [];
  const push = zstdUnpacker(start, pieces);
  for (let at = 0; at < start.length && pieces.length === 0; at += length) push(start.subarray(at, at + length));
  return pieces[0];
}

/** The `opening` of what the file unpacks to. Undefined if that cannot be told, or not yet. */
export function unpackedOpening(path: string): number | undefined {
  const piece = attempt(() => firstPiece(chunkAt(path, 0)));
  return piece?.length ? openingIn(piece) : undefined;
}
