// Worker threads for a catch-up. They only read ahead: what they decode is still folded in order, on the main thread.
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { EventUnpacker } from './event-packing.ts';
import { type Batch, type ReadJob, readBatch } from './read-file.ts';
import type { Answer } from './read-worker.ts';

/** Below this, starting the threads takes longer than the reading. */
export const WORTH_THREADS_BYTES = 24 * 1024 * 1024;
export const THREAD_BATCH_BYTES = 4 * 1024 * 1024;
/** The main thread has a core too. More would only wait for the fold, and each costs memory. */
const THREADS = Math.min(3, availableParallelism() - 1);
/** Enough that a thread never waits for the main one to hand it more. */
const JOBS_PER_THREAD = 4;
/** How many files to keep in hand. */
export const READ_AHEAD = THREADS > 0 ? 2 * JOBS_PER_THREAD * (THREADS + 1) : 0;
/** A thread needs compiled code, so it comes from the build even when this module does not. */
const SCRIPT = new URL('../../dist/cli/read-worker.js', import.meta.url);
const HEAP = { maxYoungGenerationSizeMb: 24 };

interface Thread {
  worker: Worker;
  waiting: ((batch: Batch | undefined) => void)[];
}

export class ReadPool {
  private readonly threads = new Set<Thread>();
  private readonly queue: { job: ReadJob; resolve(batch: Batch | undefined): void }[] = [];
  private ownTurn?: NodeJS.Immediate;

  constructor() {
    for (let i = 0; i < THREADS; i++) this.startThread();
  }

  /** Never rejects. Undefined means that the caller must read it itself, and so meet whatever went wrong. */
  read(job: ReadJob): Promise<Batch | undefined> {
    return new Promise((resolve) => {
      this.queue.push({ job, resolve });
      this.shareOut();
    });
  }

  close(): void {
    for (const { resolve } of this.queue.splice(0)) resolve(undefined);
    for (const { worker } of this.threads) void worker.terminate();
  }

  private shareOut(): void {
    for (const { worker, waiting } of this.threads) {
      for (const { job, resolve } of this.queue.splice(0, JOBS_PER_THREAD - waiting.length)) {
        worker.postMessage(job);
        waiting.push(resolve);
      }
    }
    if (this.queue.length > 0) this.ownTurn ??= setImmediate(() => this.readOne());
  }

  /** With the threads full and nothing to fold, the main thread reads too. Its events need not cross over. */
  private readOne(): void {
    this.ownTurn = undefined;
    const next = this.queue.shift();
    try {
      next?.resolve(readBatch(next.job));
    } catch {
      next?.resolve(undefined);
    }
    this.shareOut();
  }

  private startThread(): void {
    const thread: Thread = { worker: new Worker(SCRIPT, { resourceLimits: HEAP, execArgv: [] }), waiting: [] };
    this.threads.add(thread);
    const unpacker = new EventUnpacker();
    thread.worker.on('message', (answer: Answer) => {
      thread.waiting.shift()?.(answer && { ...answer, events: unpacker.unpack(answer.events) });
      this.shareOut();
    });
    // An error is followed by an exit.
    thread.worker.on('error', () => {});
    thread.worker.on('exit', () => {
      this.threads.delete(thread);
      for (const resolve of thread.waiting.splice(0)) resolve(undefined);
    });
  }
}
