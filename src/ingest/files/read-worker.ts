// The script of a `ReadPool` thread: it answers each job with a partial batch.

import { parentPort } from 'node:worker_threads';
import { attempt } from '../../base/errors.ts';
import type { UnparsedLines } from '../json/parse.ts';
import { type ReadJob, readBatch } from './read-file.ts';

export interface Answer {
  /** The rest of the batch as JSON, which crosses threads faster than objects do. */
  json: string;
  unparsed?: UnparsedLines;
  /** The bytes read, if this thread had to decode them all. Otherwise 0. */
  decodedBytes: number;
}

function answerTo(job: ReadJob): Answer | undefined {
  const batch = readBatch(job, true);
  if (!batch) return undefined;
  const { unparsed, ...rest } = batch;
  const bytes = rest.cursor.offset - job.cursor.offset || (rest.cursor.size ?? 0);
  return { json: JSON.stringify(rest), unparsed, decodedBytes: unparsed ? 0 : bytes };
}

parentPort?.on('message', (job: ReadJob) => {
  // After a failure the caller reads the file itself, and gets the error with its code and cause intact.
  const answer = attempt(() => answerTo(job));
  parentPort?.postMessage(answer, answer?.unparsed && [answer.unparsed]);
});
