// The commands that read a history for its spend: `usage` against `replay`, and `backfill` as the months add up.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { race, replay } from './cold.ts';
import { DAY_MS, type History } from './history.ts';
import { Child, CLI, type Finished, runNode, scratchHome } from './processes.ts';
import { type Result, whole } from './result.ts';

const PROJECTS = 10;
const CALLS_A_DAY = 1000;

export async function usage(history: History): Promise<Result[]> {
  const report = ({ agent, folder }: History): Promise<Finished> =>
    runNode([CLI, 'usage', '--json', '--since', '2020-01-01'], { [agent]: folder });
  const [peer = [], ours = []] = await race(history, [replay, report]);
  const [peerSeconds = 0, seconds = 0] = [peer, ours].map((runs) => Math.min(...runs.map((run) => run.seconds)));
  const exact = ours.every(({ stdout }) => JSON.parse(stdout).total.output === history.totals.output);
  const ratio = seconds / peerSeconds;
  const measured = `${ratio.toFixed(2)} × (${seconds.toFixed(2)} s), ${exact ? 'exact' : 'WRONG TOTALS'}`;
  return [{ what: '`usage` of 1 GB', target: '≤ 1.1 × `replay`, exact', measured, isMet: ratio <= 1.1 && exact }];
}

function writeDays(path: string, days: number): void {
  for (let day = days; day > 0; day--) {
    const events = Array.from({ length: CALLS_A_DAY }, (_, i) => {
      const [session, time] = [`${day}-${i % PROJECTS}`, Date.now() - day * DAY_MS + i * 30_000];
      const call = { type: 'model_call', session, time, id: `${day}-${i}`, model: 'm', input: i, cost_usd: 0.01 };
      return i < PROJECTS ? [{ type: 'session_started', session, time, project: `p${i}` }, call] : [call];
    });
    appendFileSync(
      path,
      events
        .flat()
        .map((event) => `${JSON.stringify(event)}\n`)
        .join(''),
    );
  }
}

async function backfillDays(days: number): Promise<{ megabytes: number; text: string }> {
  const path = join(scratchHome(), 'events.jsonl');
  writeDays(path, days);
  const { peakMegabytes } = await runNode([CLI, 'replay', path]);
  const child = new Child(process.execPath, [CLI, 'backfill', path]);
  let [bytes, megabytes] = [0, 0];
  // The output is too long to keep.
  child.process.stdout.removeAllListeners('data').on('data', (text: string) => (bytes += text.length));
  const watch = setInterval(() => (megabytes = Math.max(megabytes, child.megabytes('VmHWM'))), 20);
  await child.closed.finally(() => clearInterval(watch));
  if (child.process.exitCode !== 0) throw new Error(`backfill failed: ${child.stderr}`);
  const text = `${days} days: ${whole(megabytes)} MB (\`replay\`: ${whole(peakMegabytes)}), and ${whole(bytes / 1e6)} MB written in ${child.seconds.toFixed(1)} s`;
  return { megabytes, text };
}

export async function backfill(): Promise<Result[]> {
  const [short, long] = [await backfillDays(30), await backfillDays(360)];
  const measured = `${short.text}. ${long.text}`;
  const isMet = long.megabytes <= 1.5 * short.megabytes;
  return [{ what: '`backfill` of 1 and 12 months', target: '≤ 1.5 × the memory', measured, isMet }];
}
