// `npm run bench`. Times the built command against its targets, and exits with 1 if it misses any.
import { existsSync } from 'node:fs';
import { availableParallelism, cpus, release, totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import { Argument, Command } from 'commander';
import { table } from '../support/table.ts';
import { cold, large, restart } from './cold.ts';
import { database } from './database.ts';
import { type History, historyOf, readHistory } from './history.ts';
import { catchUp, latency, rest } from './live.ts';
import { probes } from './probes.ts';
import { hook, post, scrape } from './requests.ts';
import type { Result } from './result.ts';
import { backfill, usage } from './spend.ts';

const ROWS: Record<string, () => Promise<Result[]>> = {
  cold: async () => [...(await cold(history())), ...(flags.history ? [] : await cold(historyOf(1, 'codex')))],
  large,
  restart: () => restart(history()),
  rest,
  probes,
  latency,
  'catch-up': () => catchUp(history()),
  database,
  scrape,
  post,
  hook,
  usage: () => usage(history()),
  backfill,
};

const command = new Command('bench')
  .addArgument(new Argument('[row...]', 'what to measure (default: all but large)').choices(Object.keys(ROWS)))
  .option('--large', 'add the 10 GB row')
  .option('--history <dir>', 'fold this home folder, which holds .claude or .codex, and totals.json')
  .parse();
const flags = command.opts<{ large?: boolean; history?: string }>();
if (process.platform !== 'linux') command.error('error: the benchmark reads /proc, so it runs only on Linux.');
if (flags.history && !existsSync(join(flags.history, 'totals.json'))) {
  command.error(`error: --history: ${flags.history} holds no totals.json.`);
}

function history(): History {
  return flags.history ? readHistory(resolve(flags.history)) : historyOf(1);
}

const results: Result[] = [];
for (const [name, measure] of Object.entries(ROWS)) {
  const isImplied = name === 'large' ? flags.large : command.args.length === 0;
  if (!isImplied && !command.args.includes(name)) continue;
  console.error(`Measuring ${name}`);
  // One row's failure should not cost the figures of the others.
  const failed = (error: Error): Result[] => [
    { what: name, target: '', measured: `failed: ${error.message.replace(/\s+/g, ' ')}`, isMet: false },
  ];
  results.push(...(await measure().catch(failed)));
}

const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(
  `${cpus()[0]?.model}, ${availableParallelism()} cores, ${memory}, Linux ${release()}, Node ${process.version}\n`,
);
const rows = results.map(({ what, target, measured, isMet }) => [what, target, measured, isMet ? 'met' : 'missed']);
console.log(table(['What', 'Target', 'Measured', 'Result'], rows));
// A failed row may have left children, which are stopped on the way out.
process.exit(results.every(({ isMet }) => isMet) ? 0 : 1);
