// One unit of reading: a file and a cursor in, events and the next cursor out. No descriptor stays open.
import { fstatSync, readFileSync, readSync } from 'node:fs';
import { withFile, withSlashes } from '../../base/paths.ts';
import { type Decoded, isDocumentPath, RecordDecoder, type Scanned } from '../decoder.ts';
import { isJson, readBuffer } from '../json/parse.ts';
import { cleanDocument, LineSplitter, MAX_LINE_BYTES, NEWLINE, type Position } from '../lines.ts';
import { endsOf, type Fingerprint, inodeOf, openingOf } from './fingerprint.ts';
import { readCompressed } from './read-compressed.ts';

/** Saved in checkpoints, together with what its events did. */
export interface Cursor extends Position, Fingerprint {
  /** The session id for formats that carry none. */
  origin: string;
  /** A `Detected` as JSON, which takes a third of the memory: most cursors are of files that will never grow again. */
  detected?: string;
  inode?: string;
  /** The file's size and time when it was last read to its end. */
  size?: number;
  modified?: number;
  /** The key of the session that it last spoke of. */
  session?: string;
  missingSince?: number;
}

export interface ReadJob {
  path: string;
  format?: string;
  cursor: Cursor;
  /** Stops at the first line end past this many bytes, so that a huge file cannot starve the rest. Those on a short tape are free. */
  budget: number;
  /** Nothing more will be written, so a last half line is damage. */
  isFinal?: boolean;
}

export interface Batch extends Decoded {
  cursor: Cursor;
  modified: number;
  hasMore: boolean;
}

/** How long a document or a compressed file may stay unparsable before it counts as damaged and not as being written. */
const REWRITE_MS = 2000;
/** Small enough to be still in the processor's cache when it is scanned. */
const CHUNK_BYTES = 256 * 1024;

export function newCursor(origin: string): Cursor {
  return { offset: 0, line: 0, opening: 0, ends: 0, origin };
}

export function isDocument(path: string, format: string | undefined): boolean {
  return isDocumentPath(withSlashes(path), format);
}

export function decoderFor({ path, format, cursor }: Omit<ReadJob, 'budget'>): RecordDecoder {
  const origin = { path: withSlashes(path), session: cursor.origin };
  return new RecordDecoder(origin, format, cursor.detected && JSON.parse(cursor.detected));
}

/** A batch whose last lines may have been scanned but not yet decoded. */
export interface BegunBatch extends Batch {
  scanned?: Scanned;
}

/**
 * Leaves the job's cursor as it was, so a read that fails half-way can be made again.
 * Gives undefined if the file is not the one that the cursor was reading.
 */
export function readBatch(job: ReadJob): Batch | undefined {
  return read(job, false);
}

/** As `readBatch`, but leaves what it can to `finishBatch`, which may run on another thread. */
export function beginBatch(job: ReadJob): BegunBatch | undefined {
  return read(job, true);
}

/** Adds to the batch in place. */
export function finishBatch(job: ReadJob, batch: Batch, scanned: Scanned): void {
  const { cursor } = batch;
  const decoder = decoderFor({ path: job.path, format: job.format, cursor });
  decoder.follow(batch);
  decoder.decodeScanned(scanned);
  if (!batch.hasMore) decoder.flush();
  cursor.detected = JSON.stringify(decoder.detected);
}

function read(job: ReadJob, leavesTape: boolean): BegunBatch | undefined {
  return withFile(job.path, (fd) => {
    const stats = fstatSync(fd);
    const { offset, inode, ends } = job.cursor;
    if (offset > 0 && (inode !== inodeOf(stats) || ends !== endsOf(fd, offset))) return undefined;
    const cursor: Cursor = { ...job.cursor, inode: inodeOf(stats), missingSince: undefined };
    const isCompressed = job.path.endsWith('.zst');
    // A compressed file is read from its start each time, so what was remembered at its end would mislead.
    const decoder = decoderFor(isCompressed ? { ...job, cursor: newCursor(cursor.origin) } : job);
    decoder.leavesTape = leavesTape;
    const isAtRest = job.isFinal || Date.now() - stats.mtimeMs > REWRITE_MS;
    let isAtEnd = true;
    let isSettled = true;
    if (isDocument(job.path, job.format)) {
      isSettled = readDocument(fd, stats.size, decoder, isAtRest);
    } else if (isCompressed) {
      isSettled = readCompressed(fd, stats.size, decoder, isAtRest);
    } else {
      // Cursors come in many shapes, and the code that runs for every line is faster for meeting only one.
      const position = { offset, line: cursor.line, encoding: cursor.encoding, discarding: cursor.discarding };
      isAtEnd = readLines(fd, stats.size, position, decoder, job);
      Object.assign(cursor, position);
      if (job.cursor.offset === 0) cursor.opening = openingOf(fd);
      cursor.ends = endsOf(fd, cursor.offset);
    }
    const scanned = decoder.takeScanned();
    if (isAtEnd && !scanned) decoder.flush();
    cursor.size = isAtEnd && isSettled ? stats.size : undefined;
    cursor.modified = stats.mtimeMs;
    cursor.detected = JSON.stringify(decoder.detected);
    return { ...decoder.take(), cursor, modified: stats.mtimeMs, hasMore: !isAtEnd, scanned };
  });
}

/** Returns whether it reached the end of the file. */
function readLines(
  fd: number,
  size: number,
  position: Position,
  decoder: RecordDecoder,
  { budget, isFinal = false }: ReadJob,
): boolean {
  const splitter = new LineSplitter(position, decoder);
  const start = position.offset;
  const buffer = readBuffer();
  let filled = 0;
  for (let at = start; at < size; ) {
    if (position.offset - start - decoder.bytesOnShortTape >= budget) return false;
    const length = readSync(fd, buffer, filled, Math.min(CHUNK_BYTES, size - at), at);
    if (length === 0) break;
    at += length;
    const end = filled + length;
    // The start of a line stays in the buffer while there is room for its rest, which saves copying it out and back.
    const lineEnd = buffer.subarray(filled, end).lastIndexOf(NEWLINE);
    const ready = lineEnd >= 0 ? filled + lineEnd + 1 : end + CHUNK_BYTES > buffer.length ? end : 0;
    if (ready > 0) splitter.push(buffer.subarray(0, ready));
    if (ready > 0) buffer.copyWithin(0, ready, end);
    filled = end - ready;
  }
  if (filled > 0) splitter.push(buffer.subarray(0, filled));
  splitter.finish(isFinal);
  return true;
}

/** Returns false if it was caught half-written. */
function readDocument(fd: number, size: number, decoder: RecordDecoder, isAtRest: boolean): boolean {
  const start = { offset: 0, line: 0 };
  if (size > MAX_LINE_BYTES) {
    decoder.tooLong(start);
    return true;
  }
  const bytes = cleanDocument(readFileSync(fd));
  if (!isAtRest && !isJson(bytes)) return false;
  if (bytes.length > 0) decoder.line(bytes, start);
  return true;
}
