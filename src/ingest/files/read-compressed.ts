// A compressed file, in steps that leave the event loop free. Its cursor counts unpacked bytes, so it compares with
// the cursor of the file that it was made from.
import { type Stats, statSync } from 'node:fs';
import { BadRecord, PastLimit } from '../../agents/kit/agent.ts';
import { LineSplitter } from '../lines.ts';
import { type Consumed, inodeOf, StreamSamples } from './fingerprint.ts';
import { type Batch, type Cursor, decoderFor, isQuiet, newCursor, type ReadJob } from './read-file.ts';
import { unpack } from './unpack.ts';

/** A real line takes some bytes even when it is compressed. Millions that take none are there to waste time. */
const FREE_LINES = 1_000_000;
const MAX_LINES_PER_BYTE = 10;
/** Short lines take longer to decode and fold than their bytes suggest. */
const LEAST_BYTES_PER_LINE = 128;

/** Undefined is a step that has nothing to hand over. */
export type Steps<Result = void> = AsyncGenerator<Batch | undefined, Result>;

/** What a file unpacks to, as far as it can be unpacked. */
export interface Survey {
  /** What a cursor would hold at its end. */
  all: Consumed;
  isWhole: boolean;
  /** Those of the given cursors whose consumed bytes it starts with. */
  held: Consumed[];
}

export async function* survey(path: string, stats: Stats, cursors: readonly Consumed[]): Steps<Survey> {
  const samples = new StreamSamples();
  const held: Consumed[] = [];
  let isWhole = true;
  try {
    for await (const piece of unpack(path, inodeOf(stats), stats.size)) {
      const start = samples.length;
      samples.add(piece);
      held.push(
        ...cursors.filter((each) => each.offset > start && each.offset <= samples.length && samples.hasEnds(each)),
      );
      yield;
    }
  } catch (error) {
    if (!(error instanceof BadRecord)) throw error;
    isWhole = error instanceof PastLimit;
  }
  const { length: offset, opening } = samples;
  return { all: { offset, opening, ends: samples.endsAt(offset) }, isWhole, held };
}

/**
 * Unpacking can only begin at the start. The lines before the job's cursor are decoded for the channel's state, and
 * their events are dropped. The last batch has no `size` if the file is still being written.
 */
export async function* readCompressed(job: ReadJob, stats = statSync(job.path)): Steps {
  const { path, cursor: from, budget } = job;
  const inode = inodeOf(stats);
  const decoder = decoderFor({ ...job, cursor: newCursor(from.origin) });
  const splitter = new LineSplitter({ offset: 0, line: 0 }, decoder);
  const { position } = splitter;
  const samples = new StreamSamples();
  const maxLines = FREE_LINES + MAX_LINES_PER_BYTE * stats.size;
  let { ends } = from;
  let handed = { offset: from.offset, line: from.line };

  const push = (bytes: Buffer): void => {
    const { offset } = position;
    samples.add(bytes);
    splitter.push(bytes);
    if (position.offset > offset) ends = samples.endsAt(position.offset);
    if (position.line > maxLines) throw new PastLimit('records', `it unpacks past the limit of ${maxLines} lines`);
  };
  const batch = (hasMore: boolean, size?: number): Batch => {
    const { mtimeMs: modified, uid } = stats;
    const detected = JSON.stringify(decoder.detected);
    const moved = position.offset > from.offset && { ...position, opening: samples.opening, ends, detected };
    const cursor: Cursor = { ...from, ...moved, inode, size, modified, missingSince: undefined, replayed: undefined };
    handed = cursor;
    return { ...decoder.take(), cursor, modified, uid, hasMore };
  };

  try {
    for await (const piece of unpack(path, inode, stats.size)) {
      const counted = piece.subarray(0, Math.max(0, from.offset - samples.length));
      if (counted.length > 0) {
        push(counted);
        if (samples.length === from.offset) {
          splitter.finish(false);
          decoder.flush();
        }
        decoder.take();
      }
      push(piece.subarray(counted.length));
      const spent = Math.max(position.offset - handed.offset, (position.line - handed.line) * LEAST_BYTES_PER_LINE);
      yield spent >= budget ? batch(true) : undefined;
    }
    if (samples.length > Math.max(from.offset, position.offset)) {
      splitter.finish(true);
      ends = samples.endsAt(position.offset);
    }
  } catch (error) {
    if (!(error instanceof BadRecord)) throw error;
    if (!(error instanceof PastLimit || isQuiet(job, statSync(path)))) return yield batch(false);
    decoder.broken(position, error);
  }
  decoder.flush();
  yield batch(false, stats.size);
}

/** For a thread, which keeps nothing between jobs. Undefined if the file takes more than one batch. */
export async function readSmallCompressed(job: ReadJob): Promise<Batch | undefined> {
  for await (const batch of readCompressed(job)) if (batch) return batch.hasMore ? undefined : batch;
  return undefined;
}
