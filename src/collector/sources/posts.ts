// Bodies posted to the collector. Each belongs to a stream, whose decoder remembers what came before.
import type { Table } from '../../fold/table.ts';
import { type Decoded, type Detected, RecordDecoder } from '../../ingest/decoder.ts';
import { LineSplitter } from '../../ingest/lines.ts';
import type { RunState } from './run.ts';

export interface PostOptions {
  /** Default: detected. */
  format?: string;
  /** Names one agent's output across several posts. It is also the session, for formats that carry none. */
  stream?: string;
  /** Where the body starts in the stream, in bytes. What was accepted before is not read again. */
  offset?: number;
  /** It came over the network, so its pids and lock files are not this host's. */
  isFromElsewhere?: boolean;
  /** The session, for formats that carry none, if it is not the stream's name. */
  session?: string;
}

/** Saved in checkpoints. */
export interface StreamCursor {
  offset: number;
  detected?: Detected;
  run?: RunState;
}

export const MAX_STREAMS = 2000;

export function decodePost(
  body: Buffer,
  { format, stream, offset, session }: PostOptions,
  streams: Table<StreamCursor>,
): { decoded: Decoded; key: string; cursor: StreamCursor } {
  const key = `${format ?? ''}\n${stream ?? ''}`;
  const before: StreamCursor = streams.get(key) ?? { offset: 0 };
  const decoder = new RecordDecoder(
    { session: session ?? stream ?? 'posted' },
    format,
    structuredClone(before.detected),
  );
  if (stream === undefined) decoder.redetect();
  const start = offset ?? before.offset;
  const splitter = new LineSplitter({ offset: 0, line: 0 }, decoder);
  splitter.push(body.subarray(Math.max(0, before.offset - start)));
  splitter.finish(true);
  decoder.flush();
  const end = Math.max(before.offset, start + body.length);
  const cursor = { offset: end, detected: decoder.detected, run: structuredClone(before.run) };
  return { decoded: decoder.take(), key, cursor };
}
