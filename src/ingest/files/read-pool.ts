// Worker threads for a catch-up. They only read ahead: what they find is still folded in order, on the main thread.
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { inPackage } from '../../base/package.ts';
import { type Batch, type Cursor, finishBatch, type ReadJob } from './read-file.ts';
import type { Answer } from './read-worker.ts';

/** Below this, starting the threads takes longer than the reading. */
export const WORTH_THREADS_BYTES = 24 * 1024 * 1024;
export const THREAD_BATCH_BYTES = 4 * 1024 * 1024;
/** More would only wait for the fold, and each costs memory. */
const MAX_THREADS = Math.min(3, availableParallelism());
/** How many files to read ahead. With one core, a thread gains nothing. */
export const READ_AHEAD = MAX_THREADS > 1 ? 32 : 0;
/** One thread is enough while the main one does the decoding. Another starts each time threads have decoded this much. */
const DECODED_BYTES_PER_THREAD = 8 * 1024 * 1024;
/** Node 20 cannot start a thread on TypeScript, so this is the built script, also when tests run the source. */
const SCRIPT = inPackage('dist/cli/read-worker.js');
const HEAP = { maxYoungGenerationSizeMb: 24 };

/** A batch that a thread read before its turn, and the cursor that it started from. */
export interface Prefetched {
  from: Cursor;
  batch: Batch;
}

/**
 * Finishes the batch. Call it once, just before the fold, so that its events are short-lived and cheap to collect.
 * Undefined means that the thread failed: the caller reads the file itself, and gets the error if there is one.
 */
export type FinishBatch = (() => Prefetched) | undefined;

interface Thread {
  worker: Worker;
  waiting: { job: ReadJob; resolve(finish: FinishBatch): void }[];
}

function finish(job: ReadJob, { json, unparsed }: Answer): Prefetched {
  const batch: Batch = JSON.parse(json);
  if (unparsed) finishBatch(job, batch, unparsed);
  return { from: job.cursor, batch };
}

export class ReadPool {
  private readonly threads = new Set<Thread>();
  private started = 0;
  private decodedBytes = 0;

  constructor() {
    this.startThread();
  }

  /** Never rejects. */
  read(job: ReadJob): Promise<FinishBatch> {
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
