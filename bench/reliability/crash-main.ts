// `npm run bench:crash`. Exits with 1 if anything was lost or counted twice, or a counter fell.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { wholeNumber } from '../support/options.ts';
import { table } from '../support/table.ts';
import { CrashTrial } from './crash.ts';

const { seed, rounds } = new Command('bench:crash')
  .option('--seed <number>', 'varies the load and the kills', wholeNumber, 1)
  .option('--rounds <number>', 'how many times to kill the collector', wholeNumber, 200)
  .parse()
  .opts<{ seed: number; rounds: number }>();

const home = mkdtempSync(join(tmpdir(), 'bench-crash-'));
const trial = new CrashTrial(home, seed);
await trial.run(rounds);

const { logs, senders, kills, scrapes, faults } = trial;
const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);
const figures: [string, number][] = [
  ...Object.entries(kills).map(([stage, count]): [string, number] => [`Kills while ${stage}`, count]),
  ['Lines written', sum(logs.map((log) => log.calls.count))],
  ['Rotations', sum(logs.map((log) => log.rotations))],
  ['Moves', sum(logs.map((log) => log.moves))],
  ['Posts acknowledged', sum(senders.map((sender) => sender.acknowledged))],
  ['Posts left unanswered', sum(senders.map((sender) => sender.unanswered))],
  ['Scrapes compared', scrapes],
  ['Faults', faults.length],
];
const rows = figures.map(([name, count]) => [name, count.toLocaleString('en')]);
console.log(table([`Seed ${seed}`, 'Count'], rows));

if (faults.length === 0) {
  rmSync(home, { recursive: true });
} else {
  console.error([...faults, `The logs and the state are kept in ${home}`].join('\n'));
  process.exitCode = 1;
}
