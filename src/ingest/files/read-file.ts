// One unit of reading: a file and a cursor in, events and the next cursor out. No descriptor stays open.
import { fstatSync, readFileSync, readSync } from 'node:fs';
import { withFile, withSlashes } from '../../base/paths.ts';
import { type Decoded, isDocumentPath, RecordDecoder } from '../decoder.ts';
import { isJson, readBuffer, type UnparsedLines } from '../json/parse.ts';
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
  /** The key of the session of its latest event. */
  session?: string;
  missingSince?: number;
}

export interface ReadJob {
  path: string;
  format?: string;
  cursor: Cursor;
  /** Stops at the first line end past this many bytes, so that a huge file cannot starve the rest. */
  budget: number;
  /** Nothing more will be written, so an incomplete last line is a bad one. */
  isFinal?: boolean;
}

export interface Batch extends Decoded {
  cursor: Cursor;
  modified: number;
  uid: number;
  hasMore: boolean;
  /** Only from a worker thread: the batch is complete once `finishBatch` has decoded these. */
  unparsed?: UnparsedLines;
}

/** How long a document or a compressed file may stay unparsable before it counts as damaged and not as being written. */
const REWRITE_MS = 2000;
/** Small enough to be still in the processor's cache when it is parsed. */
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

/** Decodes the lines that a worker thread left, and adds to the batch in place. */
export function finishBatch(job: ReadJob, batch: Batch, unparsed: UnparsedLines): void {
  const { cursor } = batch;
  const decoder = decoderFor({ path: job.path, format: job.format, cursor });
  decoder.resume(batch, unparsed);
  if (!batch.hasMore) decoder.flush();
  cursor.detected = JSON.stringify(decoder.detected);
}

/**
 * Leaves the job's cursor as it was, so a read that fails half-way can be made again. Gives undefined if the file is not
 * the one that the cursor was reading. `isPartial` is for a worker thread, and leaves what decoding it can to
 * `finishBatch`. There the budget only bounds memory, so lines that take almost none do not count against it.
 */
export function readBatch(job: ReadJob, isPartial = false): Batch | undefined {
  return withFile(job.path, (fd) => {
    const stats = fstatSync(fd);
    const { offset, inode, ends } = job.cursor;
    if (offset > 0 && (inode !== inodeOf(stats) || ends !== endsOf(fd, offset))) return undefined;
    const cursor: Cursor = { ...job.cursor, inode: inodeOf(stats), missingSince: undefined };
    const isCompressed = job.path.endsWith('.zst');
    // A compressed file is read from its start each time, so the channel's saved state does not apply.
    const decoder = decoderFor(isCompressed ? { ...job, cursor: newCursor(cursor.origin) } : job);
    const isQuiet = job.isFinal || Date.now() - stats.mtimeMs > REWRITE_MS;
    let isAtEnd = true;
    let isComplete = true;
    if (isDocument(job.path, job.format)) {
      isComplete = readDocument(fd, stats.size, decoder, isQuiet);
    } else if (isCompressed) {
      isComplete = readCompressed(fd, stats.size, decoder, isQuiet);
    } else {
      // A fresh object with fixed keys: V8 runs the per-line code faster than on cursors, whose keys vary.
      const position = { offset, line: cursor.line, encoding: cursor.encoding, discarding: cursor.discarding };
      isAtEnd = readLines(fd, stats.size, position, decoder, job, isPartial);
      Object.assign(cursor, position);
      if (job.cursor.offset === 0) cursor.opening = openingOf(fd);
      cursor.ends = endsOf(fd, cursor.offset);
    }
    const unparsed = isPartial ? decoder.suspend() : undefined;
    if (isAtEnd && !unparsed) decoder.flush();
    const decoded = decoder.take();
    cursor.size = isAtEnd && isComplete ? stats.size : undefined;
    cursor.modified = stats.mtimeMs;
    cursor.detected = JSON.stringify(decoder.detected);
    return { ...decoded, cursor, modified: stats.mtimeMs, uid: stats.uid, hasMore: !isAtEnd, unparsed };
  });
}

/** Returns whether it reached the end of the file. */
function readLines(
  fd: number,
  size: number,
  position: Position,
  decoder: RecordDecoder,
  { budget, isFinal = false }: ReadJob,
  isPartial: boolean,
): boolean {
  const splitter = new LineSplitter(position, decoder);
  const start = position.offset;
  const buffer = readBuffer();
  let filled = 0;
  for (let at = start; at < size; ) {
    const spent = position.offset - start - (isPartial ? decoder.compactedBytes : 0);
    if (spent >= budget) return false;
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
function readDocument(fd: number, size: number, decoder: RecordDecoder, isQuiet: boolean): boolean {
  const start = { offset: 0, line: 0 };
  if (size > MAX_LINE_BYTES) {
    decoder.tooLong(start);
    return true;
  }
  const bytes = cleanDocument(readFileSync(fd));
  if (!isQuiet && !isJson(bytes)) return false;
  if (bytes.length > 0) decoder.line(bytes, start);
  return true;
}
