// Reads the inputs of a replay in order, with threads working ahead when there is much to read.
import { createReadStream } from 'node:fs';
import { type Decoded, RecordDecoder } from '../../ingest/decoder.ts';
import { stemOf } from '../../ingest/files/fingerprint.ts';
import { type Batch, type Cursor, newCursor, type ReadJob, readBatch } from '../../ingest/files/read-file.ts';
import {
  READ_AHEAD,
  type ReadEarly,
  ReadPool,
  THREAD_BATCH_BYTES,
  WORTH_THREADS_BYTES,
} from '../../ingest/files/read-pool.ts';
import { readStream } from '../../ingest/read-stream.ts';
import { cannotRead, type ReplayInput } from '../replay/inputs.ts';

type Batches = AsyncIterable<Decoded | Batch>;

interface Begun {
  job: ReadJob;
  early?: Promise<ReadEarly>;
}

export const sizeOf = ({ stats }: ReplayInput): number => (stats?.isFile() ? stats.size : 0);

async function* readPipe({ path, stats }: ReplayInput, origin: string, format?: string): Batches {
  try {
    yield* readStream(
      stats ? createReadStream(path) : process.stdin,
      new RecordDecoder({ session: origin }, format),
      false,
    );
  } catch (error) {
    throw cannotRead(path, error);
  }
}

function readHere(job: ReadJob): Batch {
  try {
    const batch = readBatch(job);
    if (!batch) throw new Error('it was replaced while being read');
    return batch;
  } catch (error) {
    throw cannotRead(job.path, error);
  }
}

/** A pool starts on the file at once, and stays a batch ahead. An error waits until the batch is asked for. */
function readFile(path: string, origin: string, format?: string, pool?: ReadPool): Batches {
  const begin = (cursor: Cursor): Begun => {
    const job = { path, format, cursor, budget: THREAD_BATCH_BYTES, isFinal: true };
    return { job, early: pool?.read(job) };
  };
  let begun: Begun | undefined = begin(newCursor(origin));
  const next = async (): Promise<IteratorResult<Batch>> => {
    if (!begun) return { done: true, value: undefined };
    const value = (await begun.early)?.() ?? readHere(begun.job);
    begun = value.hasMore ? begin(value.cursor) : undefined;
    return { value };
  };
  return { [Symbol.asyncIterator]: () => ({ next }) };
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

/** `whileWaiting` is called if a thread has to start, once it has been given work. */
export function* readInputs(
  inputs: readonly ReplayInput[],
  format: string | undefined,
  whileWaiting: () => void,
): Generator<[ReplayInput, Batches]> {
  const originOf = originNamer();
  const isLarge = inputs.reduce((sum, input) => sum + sizeOf(input), 0) >= WORTH_THREADS_BYTES;
  const pool = isLarge && READ_AHEAD > 0 ? new ReadPool() : undefined;
  const begun: [ReplayInput, Batches][] = [];
  try {
    for (const input of inputs) {
      const origin = originOf(input);
      const isFile = input.stats?.isFile();
      begun.push([input, isFile ? readFile(input.path, origin, format, pool) : readPipe(input, origin, format)]);
      if (pool && input === inputs[Math.min(READ_AHEAD, inputs.length - 1)]) whileWaiting();
      if (begun.length > READ_AHEAD) yield* begun.splice(0, 1);
    }
    yield* begun;
  } finally {
    pool?.close();
  }
}
