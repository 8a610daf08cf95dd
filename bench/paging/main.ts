// `npm run bench:paging`. Exits with 1 on any mistake that limits.ts does not explain.
import { Command, InvalidArgumentError } from 'commander';
import { DEFAULT_SEED } from './generated.ts';
import { unexplained } from './limits.ts';
import { againstTimers, bySet, headline, knownLimits, silencesByKind, timelinesByKind } from './report.ts';
import { everyCaseOf, runBenchmark } from './run.ts';

function parseSeed(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number of up to nine digits.');
  return Number(text);
}

const { seed } = new Command('bench:paging')
  .option('--seed <number>', 'varies the generated timelines', parseSeed, DEFAULT_SEED)
  .parse()
  .opts<{ seed: number }>();

const run = await runBenchmark(seed);
console.log(`Seed ${seed}. With no file or stream to replay: ${run.skipped.join(', ') || 'none'}.`);
for (const part of [timelinesByKind, silencesByKind, knownLimits, againstTimers, bySet, headline]) {
  console.log(`\n${part(run)}`);
}

for (const mistake of unexplained(everyCaseOf(run))) {
  console.error(`Worse than expected: ${mistake}`);
  process.exitCode = 1;
}
