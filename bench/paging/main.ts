// `npm run bench:paging`. Exits with 1 if AgentStalled pages falsely or misses a stall, outside the known limits.
import { Command, InvalidArgumentError } from 'commander';
import { RECORDINGS } from '../../test/support/recordings.ts';
import { DEFAULT_SEED, generatedTimelines } from './generated.ts';
import { agentStalled } from './pagers.ts';
import { recordings } from './recorded.ts';
import { byKind, summary } from './report.ts';
import { score } from './score.ts';

function parseSeed(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number of up to nine digits.');
  return Number(text);
}

const { seed } = new Command('bench:paging')
  .option('--seed <number>', 'varies the generated timelines', parseSeed, DEFAULT_SEED)
  .parse()
  .opts<{ seed: number }>();

const recorded = recordings(RECORDINGS);
const generated = generatedTimelines(seed);
const all = [...recorded.timelines, ...generated];
const promised = all.filter(({ isKnownLimit }) => !isKnownLimit);
const limits = all.filter(({ isKnownLimit }) => isKnownLimit);

const sections = [
  `With no file or stream to replay: ${recorded.skipped.join(', ') || 'none'}.`,
  byKind('Case', promised),
  byKind('Known limit', limits),
  summary(
    'Recorded, without the known limits',
    recorded.timelines.filter(({ isKnownLimit, isWritten }) => !isKnownLimit && !isWritten),
  ),
  summary(
    "Written from the agents' formats",
    recorded.timelines.filter(({ isWritten }) => isWritten),
  ),
  summary(
    `Generated with seed ${seed}, without the known limits`,
    generated.filter(({ isKnownLimit }) => !isKnownLimit),
  ),
];
console.log(sections.join('\n\n'));

const { falsePages, missed } = score(agentStalled, promised);
for (const name of falsePages) console.error(`False page: ${name}`);
for (const name of missed) console.error(`Missed stall: ${name}`);
if (falsePages.length + missed.length > 0) process.exitCode = 1;
