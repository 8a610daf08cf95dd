import { RECORDINGS } from '../../test/support/recordings.ts';
import { generatedTimelines } from './generated.ts';
import { realSilences } from './real-silences.ts';
import { recordings } from './recorded.ts';
import { type Result, scoreSilence, scoreTimeline } from './score.ts';

export interface Run {
  recorded: Result[];
  written: Result[];
  generated: Result[];
  /** The real silences, by whether files alone can decide them. */
  decidable: Result[];
  undecidable: Result[];
  /** Recordings with no log or stream to replay. */
  skipped: string[];
}

export const timelinesOf = (run: Run): Result[] => [...run.recorded, ...run.written, ...run.generated];
export const silencesOf = (run: Run): Result[] => [...run.decidable, ...run.undecidable];
export const everyCaseOf = (run: Run): Result[] => [...timelinesOf(run), ...silencesOf(run)];

export async function runBenchmark(seed: number): Promise<Run> {
  const { timelines, skipped } = recordings(RECORDINGS);
  const run: Run = {
    recorded: timelines.filter(({ isWritten }) => !isWritten).map(scoreTimeline),
    written: timelines.filter(({ isWritten }) => isWritten).map(scoreTimeline),
    generated: generatedTimelines(seed).map(scoreTimeline),
    decidable: [],
    undecidable: [],
    skipped,
  };
  for (const silence of realSilences()) {
    (silence.decidable ? run.decidable : run.undecidable).push(await scoreSilence(silence));
  }
  return run;
}
