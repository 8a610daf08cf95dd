// Worker threads for a catch-up. They only read ahead: what they find is still folded in order, on the main thread.

import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { inPackage } from '../../base/package.ts';
import { type Batch, finishBatch, type ReadJob } from './read-file.ts';
import type { Answer } from './read-worker.ts';

/** Below this, starting the threads takes longer than the reading. */
export const WORTH_THREADS_BYTES = 24 * 1024 * 1024;
export const THREAD_BATCH_BYTES = 4 * 1024 * 1024;
/** More would only wait for the fold, and each costs memory. */
const MAX_THREADS = Math.min(3, availableParallelism());
/** How many files to keep in hand. With one core, a thread gains nothing. */
export const READ_AHEAD = MAX_THREADS > 1 ? 32 : 0;
/** One thread scans faster than the main one decodes. Others start once threads have had to decode this much. */
const DECODED_BYTES_PER_THREAD = 8 * 1024 * 1024;
/** A thread needs compiled code, so it comes from the build even when this module does not. */
const SCRIPT = inPackage('dist/cli/read-worker.js');
const HEAP = { maxYoungGenerationSizeMb: 24 };

/**
 * Finishes the batch, which is best left until it is folded: its events then die young.
 * Undefined means that the caller must read it itself, and so meet whatever went wrong.
 */
export type ReadEarly = (() => Batch) | undefined;

interface Thread {
  worker: Worker;
  waiting: { job: ReadJob; resolve(early: ReadEarly): void }[];
}

function finish(job: ReadJob, { json, scanned }: Answer): Batch {
  const batch: Batch = JSON.parse(json);
  if (!scanned) return batch;
  finishBatch(job, batch, scanned);
  // A tape has waited long enough to need a full collection. Handed to a new owner, it goes at the next quick one.
  const memory = scanned.tape.buffer as ArrayBuffer;
  structuredClone(memory, { transfer: [memory] });
  return batch;
}

export class ReadPool {
  private readonly threads = new Set<Thread>();
  private started = 0;
  private decodedBytes = 0;

  constructor() {
    this.startThread();
  }

  /** Never rejects. */
  read(job: ReadJob): Promise<ReadEarly> {
    const [thread] = [...this.threads].sort((a, b) => a.waiting.length - b.waiting.length);
    return new Promise((resolve) => {
      if (!thread) return resolve(undefined);
      thread.waiting.push({ job, resolve });
      thread.worker.postMessage(job);
    });
  }

  close(): void {
    this.started = MAX_THREADS;
    for (const { worker } of this.threads) void worker.terminate();
  }

  private startThread(): void {
    const thread: Thread = { worker: new Worker(SCRIPT, { resourceLimits: HEAP, execArgv: [] }), waiting: [] };
    this.threads.add(thread);
    this.started++;
    thread.worker.on('message', (answer: Answer | undefined) => this.take(thread, answer));
    // An error is followed by an exit.
    thread.worker.on('error', () => {});
    thread.worker.on('exit', () => {
      this.threads.delete(thread);
      for (const { resolve } of thread.waiting.splice(0)) resolve(undefined);
    });
  }

  private take(thread: Thread, answer: Answer | undefined): void {
    const asked = thread.waiting.shift();
    asked?.resolve(answer && (() => finish(asked.job, answer)));
    this.decodedBytes += answer?.decodedBytes ?? 0;
    if (this.started < MAX_THREADS && this.decodedBytes > this.started * DECODED_BYTES_PER_THREAD) this.startThread();
  }
}
