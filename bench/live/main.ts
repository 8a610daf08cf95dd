// `npm run bench:live`. Exits with 0 if every row is right, 1 if some are wrong, and 2 if some could not be run.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import Bottleneck from 'bottleneck';
import { Command } from 'commander';
import { wholeNumber } from '../support/options.ts';
import { table } from '../support/table.ts';
import { checkClis, installClis } from './clis.ts';
import { columnsOf, LISTS, type Row, readList } from './rows.ts';
import { Sandbox } from './sandbox.ts';

interface Flags {
  rows?: string;
  jobs: number;
  seconds: number;
  clis?: string;
  out?: string;
}

interface Outcome {
  row: Row;
  verdict: 'right' | 'wrong' | 'not run';
  got: string;
}

const command = new Command('bench:live')
  .argument('[list...]', `${LISTS.join(', ')}, or a file of rows`, LISTS)
  .option('--rows <regex>', 'only the rows that match, such as "codex tui (closed|killed)"')
  .option('--jobs <number>', 'how many rows to run at a time', wholeNumber, 2)
  .option('--seconds <number>', 'how long a situation lasts before its status is read', wholeNumber, 20)
  .option('--clis <dir>', 'an npm prefix that holds the agents (default: install them into .cache)')
  .option('--out <dir>', "where to keep each row's screen, metrics and logs (default: a new temp folder)")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .parse();

async function judge(sandbox: Sandbox, row: Row, seconds: number): Promise<Outcome> {
  try {
    const got = await sandbox.run({ ...row, seconds });
    return { row, verdict: row.right.includes(got) ? 'right' : 'wrong', got };
  } catch (error) {
    return { row, verdict: 'not run', got: (error as Error).message };
  }
}

async function main(lists: string[], flags: Flags): Promise<number> {
  const filter = new RegExp(flags.rows ?? '');
  const rows = lists.flatMap(readList).filter((row) => filter.test(columnsOf(row).join(' ')));
  if (rows.length === 0) throw new Error('No row matches.');
  if (process.platform !== 'linux' || process.getuid?.() !== 0) {
    throw new Error('It needs Linux, and root to make the namespaces that confine the agents.');
  }
  const agents = [...new Set(rows.map((row) => row.agent))];
  const clis = flags.clis ? resolve(flags.clis) : installClis();
  checkClis(clis, agents);
  const out = resolve(flags.out ?? mkdtempSync(join(tmpdir(), 'bench-live-')));
  const sandbox = await Sandbox.prepare(clis, out);

  const jobs = new Bottleneck({ maxConcurrent: flags.jobs });
  const outcomes = await Promise.all(
    rows.map(async (row) => {
      const outcome = await jobs.schedule(() => judge(sandbox, row, flags.seconds));
      console.error(`${outcome.verdict}: ${columnsOf(row).join(' ')}, got ${outcome.got}`);
      return outcome;
    }),
  );

  const count = (verdict: Outcome['verdict']): number => outcomes.filter((each) => each.verdict === verdict).length;
  const cells = outcomes.map(({ row, verdict, got }) =>
    [...columnsOf(row), got, verdict].map((cell) => cell.replaceAll('|', ' or ')),
  );
  const report = `${table(['Agent', 'Mode', 'Situation', 'Options', 'Right status', 'Got', 'Result'], cells)}

${count('right')} of ${rows.length} right, ${count('wrong')} wrong, ${count('not run')} not run.`;
  writeFileSync(join(out, 'results.md'), `${report}\n`);
  console.log(`${report} Details are in ${out}`);
  if (count('not run') > 0) return 2;
  return count('wrong') > 0 ? 1 : 0;
}

process.exitCode = await main(command.processedArgs[0], command.opts<Flags>()).catch((error: Error) =>
  command.error(`error: ${error.message}`),
);
