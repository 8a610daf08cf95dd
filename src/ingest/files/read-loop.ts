// The one loop that reads files, for `serve`, `replay` and `doctor` alike. They differ only in their queue.
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Decoded } from '../decoder.ts';
import type { ReadJob } from './read-file.ts';
import {
  type FinishBatch,
  type Prefetched,
  READ_AHEAD,
  ReadPool,
  THREAD_BATCH_BYTES,
  WORTH_THREADS_BYTES,
} from './read-pool.ts';

/** What one step read of a file. `modified` is when that was written, and `uid` owns the file. */
export type FileRead = Decoded & { modified: number; uid?: number };

/** Says which file to read next, and keeps each file's cursor. */
export interface FileQueue<File> {
  readonly unreadBytes: number;
  /** Memory matters more than speed, so no thread reads ahead. */
  readonly savesMemory?: boolean;
  next(): File | undefined;
  /** Up to `count` files that `next` will give soon. */
  upcoming(count: number): Iterable<File>;
  /** How a thread can read on from the file's cursor. Undefined if that is not worth a thread. */
  jobFor(file: File): Omit<ReadJob, 'budget'> | undefined;
  /** Does the part of a step that has to wait, if it has one. It moves no cursor past a line. */
  prepare(file: File, prefetched?: Prefetched): Promise<void> | undefined;
  /** Reads some of the file, or uses what was prefetched, and moves the file's cursor past that. */
  advance(file: File, prefetched?: Prefetched): FileRead | undefined;
  failed(file: File, error: unknown): void;
}

/** Requests and timers get a turn this often. */
const MAX_BUSY_MS = 15;

/** Reads until the queue is empty. `onRead` is called in the same synchronous step that moves the cursor. */
export async function readFiles<File>(
  queue: FileQueue<File>,
  onRead: (file: File, read: FileRead) => void,
): Promise<void> {
  const usesThreads = READ_AHEAD > 0 && !queue.savesMemory && queue.unreadBytes >= WORTH_THREADS_BYTES;
  const prefetch = usesThreads ? new Prefetch(queue) : undefined;
  let yieldedAt = performance.now();
  try {
    prefetch?.refill();
    for (let file = queue.next(); file; file = queue.next()) {
      const pending = prefetch?.take(file);
      const finish = pending && (await pending);
      try {
        const prefetched = finish?.();
        const preparing = queue.prepare(file, prefetched);
        if (preparing) await preparing;
        const read = queue.advance(file, prefetched);
        prefetch?.refill();
        if (read) onRead(file, read);
      } catch (error) {
        queue.failed(file, error);
      }
      if (performance.now() - yieldedAt < MAX_BUSY_MS) continue;
      await yieldToOthers();
      yieldedAt = performance.now();
    }
  } finally {
    prefetch?.close();
  }
}

/** Keeps threads reading the upcoming files while the main thread folds. */
class Prefetch<File> {
  private readonly pool = new ReadPool();
  private readonly pending = new Map<File, Promise<FinishBatch>>();

  constructor(private readonly queue: FileQueue<File>) {}

  take(file: File): Promise<FinishBatch> | undefined {
    const pending = this.pending.get(file);
    this.pending.delete(file);
    return pending;
  }

  refill(): void {
    // Waking a thread costs as much as a small file does, so it gets several jobs at a time.
    const [next] = this.queue.upcoming(1);
    if (next && this.pending.has(next) && this.pending.size > READ_AHEAD / 2) return;
    const upcoming = new Set(this.queue.upcoming(READ_AHEAD));
    for (const file of this.pending.keys()) if (!upcoming.delete(file)) this.pending.delete(file);
    for (const file of upcoming) {
      const job = this.queue.jobFor(file);
      if (job) this.pending.set(file, this.pool.read({ ...job, budget: THREAD_BATCH_BYTES }));
    }
  }

  close(): void {
    this.pool.close();
  }
}
