// A worker thread that reads and decodes.
import { parentPort } from 'node:worker_threads';
import { EventPacker, type PackedEvents } from './event-packing.ts';
import { type Batch, type ReadJob, readBatch } from './read-file.ts';

/** Undefined if the caller must read it itself. */
export type Answer = (Omit<Batch, 'events'> & { events: PackedEvents }) | undefined;

const packer = new EventPacker();

function answerTo(job: ReadJob): Answer {
  let batch: Batch | undefined;
  try {
    batch = readBatch(job);
  } catch {
    // The caller reads it again itself, and meets the error with its code and cause intact.
  }
  return batch && { ...batch, events: packer.pack(batch.events) };
}

parentPort?.on('message', (job: ReadJob) => parentPort?.postMessage(answerTo(job)));
