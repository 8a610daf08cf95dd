// A worker thread that reads. It scans the lines whose fields are known, and decodes the others.
import { parentPort } from 'node:worker_threads';
import type { Scanned } from '../decoder.ts';
import { beginBatch, type ReadJob } from './read-file.ts';

export interface Answer {
  /** The rest of the batch as JSON, which crosses threads faster than objects do. */
  json: string;
  scanned?: Scanned;
  /** The size of the file or the batch, if none of it was left on a tape. */
  decodedBytes: number;
}

function answerTo(job: ReadJob): Answer | undefined {
  try {
    const begun = beginBatch(job);
    if (!begun) return undefined;
    const { scanned, ...rest } = begun;
    const bytes = rest.cursor.offset - job.cursor.offset || (rest.cursor.size ?? 0);
    return { json: JSON.stringify(rest), scanned, decodedBytes: scanned ? 0 : bytes };
  } catch {
    // The caller reads it again itself, and meets the error with its code and cause intact.
    return undefined;
  }
}

parentPort?.on('message', (job: ReadJob) => {
  const answer = answerTo(job);
  parentPort?.postMessage(answer, answer?.scanned && [answer.scanned.tape.buffer as ArrayBuffer]);
});
