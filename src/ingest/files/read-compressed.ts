// A .zst file. It is read in one step, so what it may unpack to is bounded.
import { readSync } from 'node:fs';
import { Decompress } from 'fzstd';
import { BadRecord, PastLimit } from '../../agents/kit/agent.ts';
import type { RecordDecoder } from '../decoder.ts';
import { LineSplitter, MAX_LINE_BYTES } from '../lines.ts';

const MAX_RATIO = 200;
const MAX_LINES = 500_000;
const MAX_WINDOW_BYTES = 64 * 1024 * 1024;
const CHUNK_BYTES = 1024 * 1024;
const MAGIC = 0xfd2fb528;
const LONGEST_HEADER = 18;

/** The memory that the first frame asks for: https://www.rfc-editor.org/rfc/rfc8878#section-3.1.1.1 */
function windowOf(fd: number): number {
  const header = Buffer.alloc(LONGEST_HEADER);
  readSync(fd, header, 0, header.length, 0);
  if (header.readUInt32LE(0) !== MAGIC) return 0;
  const flags = header.readUInt8(4);
  const isSingleSegment = (flags & 0x20) !== 0;
  if (!isSingleSegment) return 2 ** (10 + (header.readUInt8(5) >> 3)) * (1 + (header.readUInt8(5) & 7) / 8);
  const dictionaryIdBytes = (1 << (flags & 3)) >> 1;
  return header.readUIntLE(5 + dictionaryIdBytes, Math.min(6, 1 << (flags >> 6)));
}

/**
 * Returns false if the file is still being written. `isQuiet` says that it is not, so broken data is an error.
 * Events that were already read from the uncompressed file are dropped later, by their ids.
 */
export function readCompressed(fd: number, size: number, decoder: RecordDecoder, isQuiet: boolean): boolean {
  const splitter = new LineSplitter({ offset: 0, line: 0 }, decoder);
  const { position } = splitter;
  if (windowOf(fd) > MAX_WINDOW_BYTES) {
    const cause = `the zstd window is over the limit of ${MAX_WINDOW_BYTES / 2 ** 20} MB`;
    decoder.broken(position, new PastLimit('unpacked_size', cause));
    return true;
  }
  let room = MAX_LINE_BYTES + MAX_RATIO * size;
  const unpacker = new Decompress((bytes) => {
    room -= bytes.length;
    if (room < 0) throw new PastLimit('unpacked_size', `it unpacks past the limit of ${MAX_RATIO} times its size`);
    if (position.line > MAX_LINES) throw new PastLimit('records', `it unpacks past the limit of ${MAX_LINES} lines`);
    splitter.push(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  });
  for (let isLast = false; !isLast; ) {
    const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size + 1));
    const length = readSync(fd, chunk);
    isLast = length === 0;
    try {
      unpacker.push(chunk.subarray(0, length), isLast);
    } catch (error) {
      if (error instanceof PastLimit) decoder.broken(position, error);
      else if (isQuiet) decoder.broken(position, new BadRecord('the zstd data is cut short or damaged'));
      else decoder.take();
      return isQuiet || error instanceof PastLimit;
    }
  }
  splitter.finish(true);
  return true;
}
