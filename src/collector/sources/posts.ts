// Bodies posted to the collector. Each belongs to a stream, whose cursor remembers what came before.
import { withoutCredentials } from '../../events/credentials.ts';
import { RecordDecoder } from '../../ingest/decoder.ts';
import { LineSplitter } from '../../ingest/lines.ts';
import type { Batch, Gap, SavedCursors, StreamCursor } from './source.ts';

export interface PostOptions extends Pick<Batch, 'isFromElsewhere'> {
  /** Default: detected. */
  format?: string;
  /** Names one agent's output across several posts. It is also the session, for formats that carry none. */
  stream?: string;
  /** Where the body starts in the stream, in bytes. What was accepted before is not read again. */
  offset?: number;
  /** The session, for formats that carry none, if it is not the stream's name. */
  session?: string;
  /** The sender only passes an agent's output on, and will never send a bad line again put right. */
  isVerbatim?: boolean;
}

/** Posts may overtake each other, and `run` skips bytes when its backlog is full. Past this, the oldest gap is forgotten. */
const MAX_GAPS = 1024;
/** A gap no longer than this holds no record, only the line end that a sender left out. */
const LINE_END_BYTES = 2;

/** The post may or may not have been counted before, so neither counting it nor dropping it would be safe. */
export class OffsetForgotten extends Error {
  override readonly name = 'OffsetForgotten';
}

export function postedBatch(
  body: Buffer,
  { format, stream, offset, session, isFromElsewhere, isVerbatim }: PostOptions,
  cursors: SavedCursors,
): Batch & Required<Pick<Batch, 'cursor'>> {
  const key = `${format ?? ''}\n${withoutCredentials(stream ?? '', true)}`;
  // A copy, since the saved cursor must not move unless the batch is stored.
  const cursor: StreamCursor = structuredClone(cursors.get(key)) ?? { offset: 0 };
  const origin = { session: withoutCredentials(session ?? stream ?? 'posted', true) };
  const decoder = new RecordDecoder(origin, format, cursor.detected);
  if (stream === undefined) decoder.redetect();
  const start = offset ?? cursor.offset;
  if (start < (cursor.unsureBefore ?? 0)) {
    throw new OffsetForgotten(
      `the stream has had over ${MAX_GAPS} gaps, and what came before byte ${cursor.unsureBefore} is forgotten`,
    );
  }

  // What cannot be used stays missing, so that its sender can put it right and send it to the same offset.
  const mayBeMended = offset !== undefined && !isVerbatim;
  const missing: Gap[] = [];
  let writtenAt: number | undefined;
  for (const gap of [...(cursor.gaps ?? []), { from: cursor.offset, to: Number.POSITIVE_INFINITY }]) {
    const [from, to] = [Math.max(gap.from, start), Math.min(gap.to, start + body.length)];
    const taken = from < to ? decodeLines(body.subarray(from - start, to - start), decoder, mayBeMended) : 0;
    // Lines with no time were written before those that overtook them, or a turn's start would undo its end.
    if (taken > 0) writtenAt = gap.at === undefined ? undefined : gap.at - 1;
    if (taken > 0) missing.push({ from: gap.from, to: from, at: writtenAt }, { ...gap, from: from + taken });
    else missing.push(gap);
  }
  decoder.flush();
  cursor.detected = decoder.detected;
  const decoded = decoder.take();
  const isRefused = decoded.badLines > 0 && decoded.badLines + decoded.unknownRecords === decoded.lines;
  if (!mayBeMended || !isRefused) moveCursor(cursor, missing, offset !== undefined);
  return { decoded, place: 'posted body', cursor: [key, cursor], writtenAt, isOnlyCopy: true, isFromElsewhere };
}

/** Returns how many of the bytes count as received. Half a last line does not, if it `mayBeMended`. */
function decodeLines(bytes: Buffer, decoder: RecordDecoder, mayBeMended: boolean): number {
  const splitter = new LineSplitter({ offset: 0, line: 0 }, decoder);
  splitter.push(bytes);
  if (mayBeMended) splitter.finish(false);
  const taken = mayBeMended ? splitter.position.offset : bytes.length;
  splitter.finish(true);
  return taken;
}

/** The last of `missing` is the rest of the stream. */
function moveCursor(cursor: StreamCursor, missing: Gap[], isOffsetNamed: boolean): void {
  cursor.offset = (missing.pop() as Gap).from;
  if (!isOffsetNamed) return;
  cursor.gaps = missing.filter(({ from, to }) => to - from > LINE_END_BYTES);
  if (cursor.gaps.length > MAX_GAPS) cursor.unsureBefore = cursor.gaps.shift()?.to;
}
