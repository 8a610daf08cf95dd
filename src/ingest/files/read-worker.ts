// The script of a `ReadPool` thread: it answers each job with a partial batch.

import { parentPort } from 'node:worker_threads';
import type { UnparsedLines } from '../json/parse.ts';
import { isCompressed } from './names.ts';
import { readSmallCompressed } from './read-compressed.ts';
import { type ReadJob, readBatch } from './read-file.ts';

export interface Answer {
  /** The rest of the batch as JSON, which crosses threads faster than objects do. */
  json: string;
  unparsed?: UnparsedLines;
  /** The bytes read, if this thread had to decode them all. Otherwise 0. */
  decodedBytes: number;
}

/** Most of a compressed transcript is text that no event holds, so a batch of it can be larger. */
const UNPACKED_BUDGETS = 4;

async function answerTo(job: ReadJob): Promise<Answer | undefined> {
  const batch = isCompressed(job.path)
    ? await readSmallCompressed({ ...job, budget: UNPACKED_BUDGETS * job.budget })
    : readBatch(job, true);
  if (!batch) return undefined;
  const { unparsed, ...rest } = batch;
  const bytes = rest.cursor.offset - job.cursor.offset || (rest.cursor.size ?? 0);
  return { json: JSON.stringify(rest), unparsed, decodedBytes: unparsed ? 0 : bytes };
}

/** Answers go in the order of their jobs. */
let previous = Promise.resolve();

parentPort?.on('message', (job: ReadJob) => {
  previous = previous.then(async () => {
    // After a failure the caller reads the file itself, and gets the error with its code and cause intact.
    const answer = await answerTo(job).catch(() => undefined);
    parentPort?.postMessage(answer, answer?.unparsed && [answer.unparsed]);
  });
});
