// Bodies posted to the collector. Each belongs to a stream, whose cursor remembers what came before.
import { RecordDecoder } from '../../ingest/decoder.ts';
import { LineSplitter } from '../../ingest/lines.ts';
import type { Batch, SavedCursors, StreamCursor } from './source.ts';

export interface PostOptions extends Pick<Batch, 'isFromElsewhere'> {
  /** Default: detected. */
  format?: string;
  /** Names one agent's output across several posts. It is also the session, for formats that carry none. */
  stream?: string;
  /** Where the body starts in the stream, in bytes. What was accepted before is not read again. */
  offset?: number;
  /** The session, for formats that carry none, if it is not the stream's name. */
  session?: string;
}

export function postedBatch(
  body: Buffer,
  { format, stream, offset, session, isFromElsewhere }: PostOptions,
  cursors: SavedCursors,
): Batch & Required<Pick<Batch, 'cursor'>> {
  const key = `${format ?? ''}\n${stream ?? ''}`;
  // A copy, since the saved cursor must not move unless the batch is stored.
  const cursor: StreamCursor = structuredClone(cursors.get(key)) ?? { offset: 0 };
  const decoder = new RecordDecoder({ session: session ?? stream ?? 'posted' }, format, cursor.detected);
  if (stream === undefined) decoder.redetect();
  const start = offset ?? cursor.offset;
  const splitter = new LineSplitter({ offset: 0, line: 0 }, decoder);
  splitter.push(body.subarray(Math.max(0, cursor.offset - start)));
  splitter.finish(true);
  decoder.flush();
  cursor.offset = Math.max(cursor.offset, start + body.length);
  cursor.detected = decoder.detected;
  return { decoded: decoder.take(), place: 'posted body', cursor: [key, cursor], isOnlyCopy: true, isFromElsewhere };
}
