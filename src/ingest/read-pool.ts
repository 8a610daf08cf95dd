// Worker threads for a catch-up. They only read ahead: what they decode is still folded in order, on the main thread.
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import type { Batch, ReadJob } from './read-file.ts';

/** Below this, starting the threads takes longer than the reading. */
export const WORTH_THREADS_BYTES = 24 * 1024 * 1024;
export const THREAD_BATCH_BYTES = 4 * 1024 * 1024;
/** More would only wait for the fold, and each costs memory. */
const THREADS = availableParallelism() > 1 ? Math.min(3, availableParallelism()) : 0;
/** How many files to keep in hand. */
export const READ_AHEAD = 4 * THREADS;
/** A thread needs compiled code, so it comes from the build even when this module does not. */
const SCRIPT = new URL('../../dist/ingest/read-worker.js', import.meta.url);
const HEAP = { maxYoungGenerationSizeMb: 8 };

interface Thread {
  worker: Worker;
  waiting: ((answer: string) => void)[];
}

export class ReadPool {
  private readonly threads = new Set<Thread>();

  constructor() {
    for (let i = 0; i < THREADS; i++) this.startThread();
  }

  /** Never rejects. Undefined means that the caller must read it itself, whatever went wrong. */
  async read(job: ReadJob): Promise<Batch | undefined> {
    const [thread] = [...this.threads].sort((a, b) => a.waiting.length - b.waiting.length);
    if (!thread) return undefined;
    thread.worker.postMessage(job);
    const answer = await new Promise<string>((resolve) => thread.waiting.push(resolve));
    return answer === '' ? undefined : JSON.parse(answer);
  }

  close(): void {
    for (const { worker } of this.threads) void worker.terminate();
  }

  private startThread(): void {
    const thread: Thread = { worker: new Worker(SCRIPT, { resourceLimits: HEAP, execArgv: [] }), waiting: [] };
    this.threads.add(thread);
    thread.worker.on('message', (answer: string) => thread.waiting.shift()?.(answer));
    // An error is followed by an exit.
    thread.worker.on('error', () => {});
    thread.worker.on('exit', () => {
      this.threads.delete(thread);
      for (const resolve of thread.waiting.splice(0)) resolve('');
    });
  }
}
