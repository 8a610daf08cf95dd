// One unit of reading: a file and a cursor in, events and the next cursor out. No descriptor stays open.
import { fstatSync, readFileSync, readSync, type Stats } from 'node:fs';
import { withFile, withSlashes } from '../../base/paths.ts';
import { type Decoded, isDocumentPath, nothingDecoded, RecordDecoder } from '../decoder.ts';
import { isJson, readBuffer, type UnparsedLines } from '../json/parse.ts';
import { cleanDocument, LineSplitter, MAX_LINE_BYTES, NEWLINE, type Position } from '../lines.ts';
import { endsOf, type Fingerprint, hasEnds, inodeOf, openingIn, startOf } from './fingerprint.ts';
import { livePath } from './names.ts';
import { compressionOf, UnknownCompression } from './unpack.ts';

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
  /** Stands in for the name of a deleted file: a checksum of that and of `opening`. */
  family?: number;
  /** The id of its list in `Marks`, or 0 while it needs none. */
  marks?: number;
  rewrite?: Rewrite;
  /** While `detected` is lost: how far the lines before `offset` have been decoded again, to make it anew. */
  replayed?: Cursor;
}

/** Set while a file may hold events that were counted before. */
export interface Rewrite {
  /** How it took the old file's place, if it did so directly. It is dropped once the old content has passed. */
  change?: 'cut' | 'replaced';
  /** The `opening` of a log that was rotated away. A successor that begins alike is most likely a second run. */
  rotatedOpening?: number;
  /** The numbers of the mark that is expected next, and of the first that is newer than this file. */
  next?: number;
  end?: number;
  since?: number;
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
  return { offset: 0, line: 0, opening: 0, ends: 0, origin, marks: 0 };
}

export function isQuiet({ isFinal }: Pick<ReadJob, 'isFinal'>, { mtimeMs }: Stats): boolean {
  return isFinal || Date.now() - mtimeMs > REWRITE_MS;
}

/** Why a path that is neither a file nor a folder is not read. Opening a pipe would take lines from its real reader. */
export function refusalOf(stats: Stats): Error | undefined {
  if (stats.isFile() || stats.isDirectory()) return undefined;
  if (!stats.isFIFO()) return new Error(`it is a ${stats.isSocket() ? 'socket' : 'device'}, not a file`);
  return new Error(
    'it is a named pipe, whose writer blocks until it is read: give it to standard input, as the path -',
  );
}

export function isDocument(path: string, format: string | undefined): boolean {
  return isDocumentPath(withSlashes(path), format);
}

export function decoderFor({ path, format, cursor }: Omit<ReadJob, 'budget'>): RecordDecoder {
  const origin = { path: withSlashes(livePath(path)), session: cursor.origin };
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
 * For a file that is not compressed. Leaves the job's cursor as it was, so a read that fails half-way can be made again. Gives undefined if the file is not
 * the one that the cursor was reading. `isPartial` is for a worker thread, and leaves what decoding it can to
 * `finishBatch`. There the budget only bounds memory, so lines that take almost none do not count against it.
 */
export function readBatch(job: ReadJob, isPartial = false): Batch | undefined {
  return withFile(job.path, (fd) => {
    const stats = fstatSync(fd);
    const { offset, inode } = job.cursor;
    if (offset > 0 && (inode !== inodeOf(stats) || !hasEnds(fd, job.cursor))) return undefined;
    // Not a spread: V8 makes a new hidden class for each key that is then added, for every file again.
    const cursor: Cursor = Object.assign({}, job.cursor, { inode: inodeOf(stats), missingSince: undefined });
    if (cursor.replayed && stats.size > offset) {
      replaySome(fd, job, cursor, cursor.replayed);
      return { ...nothingDecoded(), cursor, modified: stats.mtimeMs, uid: stats.uid, hasMore: true };
    }
    const decoder = decoderFor(job);
    let isAtEnd = true;
    let isComplete = true;
    if (isDocument(job.path, job.format)) {
      isComplete = readDocument(fd, stats.size, decoder, isQuiet(job, stats));
    } else {
      if (offset === 0) cursor.opening = plainOpening(fd);
      // A fresh object with fixed keys: V8 runs the per-line code faster than on cursors, whose keys vary.
      const position = { offset, line: cursor.line, encoding: cursor.encoding, discarding: cursor.discarding };
      isAtEnd = readLines(fd, stats.size, position, decoder, job, isPartial);
      Object.assign(cursor, position);
      cursor.ends = endsOf(fd, cursor.offset);
    }
    const unparsed = isPartial ? decoder.suspend() : undefined;
    if (isAtEnd && !unparsed) decoder.flush();
    const decoded = decoder.take();
    cursor.size = isAtEnd && isComplete ? stats.size : undefined;
    cursor.modified = stats.mtimeMs;
    cursor.detected = JSON.stringify(decoder.detected);
    return Object.assign(decoded, { cursor, modified: stats.mtimeMs, uid: stats.uid, hasMore: !isAtEnd, unparsed });
  });
}

function plainOpening(fd: number): number {
  const start = startOf(fd);
  const compression = compressionOf(start);
  if (compression) throw new UnknownCompression(`it is compressed with ${compression}, and its name does not say so`);
  return openingIn(start);
}

/** Decodes more of what the cursor has passed, for the decoder's state alone. Changes `cursor` in place. */
function replaySome(fd: number, job: ReadJob, cursor: Cursor, from: Cursor): void {
  const decoder = decoderFor({ ...job, cursor: from });
  const position = { offset: from.offset, line: from.line, encoding: from.encoding, discarding: from.discarding };
  const isDone = readLines(fd, cursor.offset, position, decoder, job, false);
  if (isDone) decoder.flush();
  decoder.take();
  const detected = JSON.stringify(decoder.detected);
  cursor.size = undefined;
  cursor.replayed = isDone ? undefined : { ...from, ...position, detected };
  if (isDone) cursor.detected = detected;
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
function readDocument(fd: number, size: number, decoder: RecordDecoder, isSettled: boolean): boolean {
  const start = { offset: 0, line: 0 };
  if (size > MAX_LINE_BYTES) {
    decoder.tooLong(start);
    return true;
  }
  const bytes = cleanDocument(readFileSync(fd));
  if (!isSettled && !isJson(bytes)) return false;
  if (bytes.length > 0) decoder.line(bytes, start);
  return true;
}
