// A worker thread that reads and decodes. Its answers are JSON text, which crosses threads faster than objects do.
import { parentPort } from 'node:worker_threads';
import { type ReadJob, readBatch } from './read-file.ts';

parentPort?.on('message', (job: ReadJob) => {
  let answer = '';
  try {
    answer = JSON.stringify(readBatch(job)) ?? '';
  } catch {
    // The caller reads it again itself, and meets the error with its code and cause intact.
  }
  parentPort?.postMessage(answer);
});
