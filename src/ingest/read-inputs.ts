// Reads the inputs of a replay in order, with threads working ahead when there is much to read.
import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { type Decoded, RecordDecoder } from './decoder.ts';
import { stemOf } from './fingerprint.ts';
import { type Batch, newCursor, readBatch } from './read-file.ts';
import { READ_AHEAD, ReadPool, THREAD_BATCH_BYTES, WORTH_THREADS_BYTES } from './read-pool.ts';
import { readStream } from './read-stream.ts';
import { cannotRead, type ReplayInput } from './replay-inputs.ts';

type Batches = AsyncIterable<Decoded | Batch>;

/** How far ahead of the fold one file may be read. */
const BATCHES_AHEAD = 8;

export const sizeOf = ({ stats }: ReplayInput): number => (stats?.isFile() ? stats.size : 0);

async function* read({ path, stats }: ReplayInput, origin: string, format?: string, pool?: ReadPool): Batches {
  try {
    if (!stats?.isFile()) {
      const pipe = stats ? createReadStream(path) : process.stdin;
      yield* readStream(pipe, new RecordDecoder({ session: origin }, format), false);
      return;
    }
    for (let cursor = newCursor(origin), hasMore = true; hasMore; ) {
      const job = { path, format, cursor, budget: THREAD_BATCH_BYTES, isFinal: true };
      const batch = (await pool?.read(job)) ?? readBatch(job);
      if (!batch) throw new Error('it was replaced while being read');
      ({ cursor, hasMore } = batch);
      yield batch;
    }
  } catch (error) {
    throw cannotRead(path, error);
  }
}

/** Starts at once and buffers. An error waits until the batches are asked for. */
function eagerly(batches: Batches): Readable {
  const buffered = Readable.from(batches, { highWaterMark: BATCHES_AHEAD }).on('error', () => {});
  buffered.read(0);
  return buffered;
}

/** Names the sessions of formats that carry no id after their files, numbering those that would clash. */
function originNamer(): (input: ReplayInput) => string {
  const uses = new Map<string, number>();
  return ({ path, stats }) => {
    const stem = stats ? stemOf(path) : 'stdin';
    const use = (uses.get(stem) ?? 0) + 1;
    uses.set(stem, use);
    return use === 1 ? stem : `${stem}~${use}`;
  };
}

export function* readInputs(inputs: readonly ReplayInput[], format?: string): Generator<[ReplayInput, Batches]> {
  const originOf = originNamer();
  const isLarge = inputs.reduce((sum, input) => sum + sizeOf(input), 0) >= WORTH_THREADS_BYTES;
  const pool = isLarge && READ_AHEAD > 0 ? new ReadPool() : undefined;
  const begun: [ReplayInput, Batches][] = [];
  try {
    for (const input of inputs) {
      const batches = read(input, originOf(input), format, pool);
      begun.push([input, pool && input.stats?.isFile() ? eagerly(batches) : batches]);
      if (begun.length > READ_AHEAD) yield* begun.splice(0, 1);
    }
    yield* begun;
  } finally {
    pool?.close();
  }
}
