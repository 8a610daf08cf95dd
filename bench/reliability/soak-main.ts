// `npm run bench:soak`. Exits with 1 if anything but the id index grew in the second half, or a call was miscounted.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { wholeNumber } from '../support/options.ts';
import { table } from '../support/table.ts';
import { type Reading, soak } from './soak.ts';

const READINGS = 10;
const ALLOWED_GROWTH = 1.05;

const { sessions } = new Command('bench:soak')
  .option('--sessions <number>', 'the last bounded table is full after 200,000', wholeNumber, 1_000_000)
  .parse()
  .opts<{ sessions: number }>();

const home = mkdtempSync(join(tmpdir(), 'bench-soak-'));
const marks = Array.from({ length: READINGS }, (_, i) => (sessions * (i + 1)) / READINGS);
const readings: Reading[] = [];
try {
  for await (const reading of soak(home, marks)) {
    readings.push(reading);
    console.error(`${reading.sessions.toLocaleString('en')} sessions`);
  }
} finally {
  rmSync(home, { recursive: true });
}

const header = ['Sessions', 'Listed', 'Series', 'Heap MB', 'Tables MB', 'Typed arrays MB', 'Checkpoint MB'];
const rows = readings.map((at) => [
  ...[at.sessions, at.listed, at.series].map((count) => count.toLocaleString('en')),
  ...[at.heapBytes, at.tableBytes, at.arrayBytes, at.checkpointBytes].map((bytes) => (bytes / 1e6).toFixed(1)),
]);
console.log(table(header, rows));

/** The heap swings by a few megabytes between readings, so the least of three is compared. */
function leastUpTo(end: number, measure: keyof Reading): number {
  return Math.min(...readings.slice(end - 3, end).map((reading) => reading[measure]));
}

const faults = (['listed', 'series', 'heapBytes', 'tableBytes'] as const).flatMap((measure) => {
  const [middle, end] = [leastUpTo(READINGS / 2, measure), leastUpTo(READINGS, measure)];
  return end > middle * ALLOWED_GROWTH ? `${measure} grew from ${middle} to ${end}` : [];
});
const last = readings.at(-1) as Reading;
if (last.calls !== last.sessions) faults.push(`Counted ${last.calls} calls of ${last.sessions}`);
for (const fault of faults) console.error(fault);
if (faults.length > 0) process.exitCode = 1;
